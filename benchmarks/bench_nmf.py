"""Non-negative matrix factorisation.

Both libraries stop by their default rules. The reference is the bare updates for as many iterations as lowdim
runs, with no start, loss or final solve.
"""

from functools import partial

import numpy as np
import pytest
from sklearn import decomposition

import lowdim
from lowdim.reference import nmf as reference
from tests.datasets import fashion, newsgroups_counts, newsgroups_tfidf

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
ERROR = ("reconstruction error", lambda model: model.reconstruction_err_)


def peer(k, beta):
    return decomposition.NMF(k, beta_loss=beta, solver="cd" if beta == 2 else "mu", random_state=0)


def compare_fits(compare, work, X, k, beta=2, **row_options):
    update = partial(reference.hals_update, n_sweeps=6 if isinstance(X, np.ndarray) else 1)
    if beta != 2:
        update = partial(reference.multiplicative_update, beta=beta)
    rng = np.random.default_rng(0)
    W, H = (rng.random(shape, X.dtype) for shape in ((X.shape[0], k), (k, X.shape[1])))
    transposed = X.T if isinstance(X, np.ndarray) else X.T.tocsr()
    n_iter = lowdim.NMF(k, beta_loss=beta).fit(X).n_iter_
    if isinstance(X, np.ndarray) and X.size > 10**6:
        products = lambda: [((X @ H.T).size, (W.T @ X).size) for _ in range(n_iter)]  # noqa: E731
        row_options["floor"] = "BLAS's two products for each iteration", products
    row = compare(
        f"{work}, {X.dtype}",
        lambda: lowdim.NMF(k, beta_loss=beta).fit(X),
        {"scikit-learn": lambda: peer(k, beta).fit(X)},
        reference=lambda: update(transposed, H.T, update(X, W, H).T),
        reference_share=1 / n_iter,
        quality=ERROR,
        **row_options,
    )
    assert row["ours"]["quality"] <= row["peer"]["quality"]


def test_nmf_fashion(compare, dtype):
    options = {"target": 5} if dtype == np.float32 else {}
    compare_fits(compare, "NMF(32), Fashion-MNIST 10,000", fashion(10_000, dtype), 32, **options)


def test_nmf_tfidf(compare, dtype):
    options = {"target": 10, "headline": True} if dtype == np.float64 else {}
    compare_fits(compare, "NMF(50), 20 Newsgroups tf-idf", newsgroups_tfidf(dtype), 50, **options)


def test_nmf_kullback_leibler(compare, dtype):
    options = {"target": 15, "headline": True} if dtype == np.float64 else {}
    X = newsgroups_counts().astype(dtype)
    compare_fits(compare, "NMF(20), Kullback-Leibler, 20 Newsgroups counts", X, 20, 1, **options)


def test_nmf_small(compare, dtype):
    compare_fits(compare, "NMF(5), 500 × 20", np.random.default_rng(0).random((500, 20)).astype(dtype), 5)


@pytest.mark.parametrize("n", [1, 10_000])
def test_nmf_transform(compare, n, dtype):
    X = fashion(12_000, dtype)
    ours, theirs, rows = lowdim.NMF(32).fit(X[:2000]), peer(32, 2), X[2000 : 2000 + n]
    theirs.fit(X[:50]).components_ = ours.components_
    compare(
        f"NMF(32).transform, {'one row' if n == 1 else f'{n:,} rows'} of Fashion-MNIST, {dtype}",
        lambda: ours.transform(rows),
        {"scikit-learn": lambda: theirs.transform(rows)},
        quality=(ERROR[0], lambda W: np.linalg.norm(rows - W.astype(np.float64) @ ours.components_)),
    )
