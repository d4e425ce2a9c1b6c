import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from lowdim._routines.nmf.start import starting_factors
from lowdim.reference import nmf as reference

X = np.random.default_rng(0).exponential(size=(40, 9))


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(("init", "fill"), [("nndsvd", 0), ("nndsvda", np.sqrt(X.mean() / 4))])
def test_nndsvd(form, init, fill):
    W, Ht = starting_factors(form(X), 4, init, np.random.RandomState(0))
    for actual, expected in zip((W, Ht.T), reference.nndsvd(X, 4), strict=True):
        assert_allclose(actual, np.where(expected == 0, fill, expected), atol=1e-7)


@pytest.mark.parametrize("init", ["random", "nndsvdar"])
def test_random_starts_are_positive_and_follow_the_scale(init):
    plain, scaled = (starting_factors(X * c, 4, init, np.random.RandomState(0)) for c in (1, 100))
    assert np.vstack(plain).min() > 0
    assert_allclose(np.vstack(scaled), 10 * np.vstack(plain))
