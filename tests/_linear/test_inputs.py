import numpy as np
import pytest
import scipy.sparse as sp

import lowdim
from tests.datasets import normal

NAMES = ["PCA", "ProbabilisticPCA", "TruncatedSVD", "LinearDiscriminantAnalysis", "FastICA", "PLSRegression"]


@pytest.mark.parametrize("name", NAMES)
def test_values_whose_squares_vanish_are_refused(name):
    with pytest.raises(ValueError, match="X is too small"):
        getattr(lowdim, name)().fit(normal(40, 3) * 1e-200, np.arange(40) % 2)


def test_so_are_sparse_values_and_targets():
    X = normal(40, 3)
    with pytest.raises(ValueError, match="X is too small"):
        lowdim.PCA().fit(sp.csr_array(X * 1e-200))
    with pytest.raises(ValueError, match="y is too small"):
        lowdim.CCA().fit(X, X * 1e-200)


@pytest.mark.parametrize("shape", [(60, 6), (30, 300)])
@pytest.mark.parametrize(
    "model",
    [
        lowdim.LinearDiscriminantAnalysis(tol=1e300),
        lowdim.LinearDiscriminantAnalysis(tol=np.float32(3e38)),
        lowdim.LinearDiscriminantAnalysis("eigen", shrinkage=1e-300),
        lowdim.DirectLDA(tol=1e300),
        lowdim.CCA(np.int8(1), ridge=1.7e308),
        lowdim.PLSSVD(np.int8(1)),
        lowdim.FastICA(np.int8(1), tol=1e300, random_state=0),
    ],
    ids=repr,
)
def test_extreme_parameters_give_finite_scores(model, shape):
    X = normal(*shape)
    assert np.isfinite(model.fit(X, np.arange(len(X)) % 3).transform(X)).all()
