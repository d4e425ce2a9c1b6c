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
