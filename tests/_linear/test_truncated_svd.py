import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn import decomposition

from lowdim import TruncatedSVD
from tests.datasets import normal


def word_counts(n, d, length):
    words = np.random.default_rng(0).zipf(1.2, n * length) % d
    return sp.csr_array((np.ones(n * length), (np.arange(n).repeat(length), words)), shape=(n, d)).sqrt()


@pytest.mark.parametrize("X", [normal(80, 9) + 2, normal(9, 80), word_counts(2500, 3000, 20)])
def test_agrees_with_scikit_learn(X):
    ours, theirs = (cls(4, algorithm="arpack") for cls in (TruncatedSVD, decomposition.TruncatedSVD))
    scores = theirs.fit_transform(X)
    assert_allclose(ours.fit_transform(X), scores, atol=1e-8)
    for name in ("components_", "singular_values_", "explained_variance_", "explained_variance_ratio_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9)
    assert_allclose(ours.inverse_transform(scores[:5]), theirs.inverse_transform(scores[:5]), atol=1e-8)


@pytest.mark.parametrize("k", [2, 30])
@pytest.mark.parametrize("shape", [(2500, 4000), (4000, 2500)])
def test_captures_no_less_than_a_randomised_svd(k, shape, dtype):
    X = word_counts(*shape, 20)
    ours = TruncatedSVD(k, random_state=0).fit_transform(X.astype(dtype))
    theirs = decomposition.TruncatedSVD(k, random_state=0).fit_transform(X)
    assert np.sum(ours.astype(float) ** 2) >= np.sum(theirs**2) * (1 - 10 * np.finfo(dtype).eps)


def test_more_components_than_rows():
    svd = TruncatedSVD(5).fit(normal(3, 8))
    assert np.count_nonzero(svd.singular_values_) == 3
    assert_allclose(svd.components_ @ svd.components_.T, np.eye(5), atol=1e-12)


@pytest.mark.parametrize("shape", [(3000, 4000), (50, 4), (4, 50)])
def test_matrix_with_no_entries(shape):
    svd = TruncatedSVD(3).fit(sp.csr_array(shape))
    assert not svd.singular_values_.any()
    assert_allclose(svd.components_ @ svd.components_.T, np.eye(3), atol=1e-12)
