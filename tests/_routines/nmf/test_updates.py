import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from lowdim._routines.nmf import multiplicative
from lowdim._routines.nmf.gaps import Gaps, with_guesses
from lowdim._routines.nmf.hals import HalsWithMissing, descend
from lowdim._routines.nmf.objective import Factor, Penalty
from lowdim.reference import nmf as reference

pytestmark = pytest.mark.usefixtures("tier")
PENALTY = Penalty(0.3, 0.7)


def problem(k, dtype, missing=0.0, d=37):
    rng = np.random.default_rng(k)
    W, H = rng.random((61, k)) + 0.01, rng.random((k, d)) + 0.01
    X = W @ H * rng.exponential(size=(61, d))
    X[rng.random(X.shape) < missing] = np.nan
    return X, W, H, Factor(W.astype(dtype), PENALTY), Factor(H.T.astype(dtype), Penalty())


def guessing(X, form, dtype, beta):
    """What the loops take, and the plain data and weights that it stands for."""
    gaps = Gaps(form(X.astype(dtype)), beta)
    gaps.trust = 0.1
    marked, missing = with_guesses(form(X.astype(dtype)), gaps.means), np.isnan(X)
    return marked, gaps, np.where(missing, np.nanmean(X, axis=0), X), np.where(missing, 0.1, 1)


def assert_close(actual, expected, dtype):
    assert_allclose(actual, expected, rtol=0, atol=1000 * np.finfo(dtype).eps * np.abs(expected).max())


@pytest.mark.parametrize("k", [1, 3, 16, 21])
def test_descend_in_any_order(k, dtype):
    X, W, H, _, _ = problem(k, dtype)
    own = Factor(W.astype(dtype), PENALTY, by_columns=True)
    turn = np.random.default_rng(0).permutation(k).astype(np.intp)
    objective, gram = descend((X @ H.T).astype(dtype), H @ H.T, own, 2, turn, 0.5, True)
    order = np.argsort(turn)
    expected = reference.hals_update(X, W[:, order], H[order], *PENALTY, 2)[:, turn]
    ahead = np.maximum(expected + 0.5 * (expected - W), expected / 2)
    assert_close(own.plain[:, :k], expected, dtype)
    assert_close(own.ahead[:, :k], ahead, dtype)
    assert_close(gram, ahead.T @ ahead, dtype)
    loss = reference.beta_divergence(X, expected @ H, 2) + PENALTY.of(expected)
    assert_close(objective + (X**2).sum() / 2, loss, dtype)


@pytest.mark.parametrize("k", [1, 19])
def test_hals_with_missing(k, dtype):
    X, W, H, own, other = problem(k, dtype, missing=0.3)
    data, gaps, X, weights = guessing(X, np.asarray, dtype, 2)
    loss = HalsWithMissing(data, gaps, None).update(data, own, other, 0, True)
    assert_close(own.plain[:, :k], reference.weighted_hals_update(X, weights, W, H, *PENALTY, 2), dtype)
    assert_close(loss, reference.beta_divergence(X, W @ H, 2, weights) + PENALTY.of(W), dtype)


@pytest.mark.parametrize(
    ("beta", "missing", "form"),
    [(1, 0, np.asarray), (1, 0, sp.csr_array), (1, 0.3, sp.csr_array), (1.5, 0, sp.csr_array)]
    + [(beta, 0.3, np.asarray) for beta in (-1, 0, 0.5, 1.3, 3)],
)
@pytest.mark.parametrize(("k", "d"), [(19, 37), (1, 2), (55, 401)])
def test_multiplicative_update(beta, missing, form, k, d, dtype, monkeypatch):
    monkeypatch.setattr(multiplicative, "_FIRST_FLOOR", 0)
    X, W, H, own, other = problem(k, dtype, missing, d)
    if beta > 0:
        X[0.4 * np.nanmean(X, axis=0) > X] = 0
    data, gaps, X, weights = guessing(X, form, dtype, beta)
    loss = multiplicative.Multiplicative(data, beta, gaps).update(data, own, other, 0, True)
    assert_close(own.plain[:, :k], reference.multiplicative_update(X, W, H, beta, *PENALTY, weights), dtype)
    assert_close(loss, reference.beta_divergence(X, W @ H, beta, weights) + PENALTY.of(W), dtype)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("beta", [-1, 0, 0.5, 1, 2])
def test_trust_follows_the_unexplained_share(beta, form):
    X = problem(2, np.float64, missing=0.3)[0]
    if beta > 0:
        X[X < 0.2] = 0
    gaps, means = Gaps(form(X), beta), np.nanmean(X, axis=0)
    gaps.adapt(reference.beta_divergence(np.where(np.isnan(X), means, X), means, beta) / 4, 3)
    assert_allclose(gaps.trust, 3 * (61 + 37) / X.size / 4)
