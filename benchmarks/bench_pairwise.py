"""Distance and kernel matrices.

All pairs of standard normal rows, unless a row says otherwise. faiss returns squared Euclidean distances
with no guard against cancellation; lowdim returns guarded roots.
"""

import faiss
import numpy as np
import pytest
from sklearn.metrics import pairwise

import lowdim
from lowdim import reference
from tests.datasets import newsgroups_tfidf, normal

FAISS_METRICS = {"euclidean": faiss.METRIC_L2, "manhattan": faiss.METRIC_L1}


def compare_matrix(compare, X, Y, metric, peer, **options):
    function = "pairwise_kernels" if metric == "rbf" else "pairwise_distances"
    ours, twin, scikit = (getattr(module, function) for module in (lowdim, reference, pairwise))
    peers = {"scikit-learn": lambda: scikit(X, Y, metric)}
    if peer == "faiss":
        peers = {"faiss": lambda: faiss.pairwise_distances(X, X, FAISS_METRICS[metric])}
    elif len(X) > 1000:
        peers["scikit-learn, n_jobs=-1"] = lambda: scikit(X, Y, metric, n_jobs=-1)
    shape = f"{len(X):,} × {X.shape[1]}" if Y is None else f"one row against {len(Y)} × {X.shape[1]}"
    compare(
        f"{'RBF' if metric == 'rbf' else metric.title()} matrix, {shape}, {X.dtype}",
        lambda: ours(X, Y, metric),
        peers,
        reference=lambda: twin(X[:1000], X if Y is None else Y, metric),
        reference_share=len(X[:1000]) / len(X),
        **options,
    )


@pytest.mark.parametrize(
    ("metric", "dtype", "peer", "target"),
    [
        ("euclidean", "float32", "faiss", 1),
        ("euclidean", "float32", "scikit-learn", 10),
        ("euclidean", "float64", "scikit-learn", None),
        ("manhattan", "float32", "faiss", 3),
        ("cosine", "float32", "scikit-learn", None),
        ("rbf", "float32", "scikit-learn", 6),
        ("rbf", "float64", "scikit-learn", None),
    ],
)
def test_pairwise_large(compare, metric, dtype, peer, target):
    X, Y = normal(10_000, 64, dtype), normal(10_000, 64, dtype, seed=1)
    floor = ("BLAS's product of that size", lambda: X @ Y.T) if target == 10 else None
    compare_matrix(compare, X, None, metric, peer, floor=floor, target=target, headline=target == 6)


def test_pairwise_sparse(compare):
    X = newsgroups_tfidf(np.float32)
    compare(
        "Cosine matrix, 20 Newsgroups tf-idf, sparse float32",
        lambda: lowdim.pairwise_distances(X, metric="cosine"),
        {"scikit-learn": lambda: pairwise.pairwise_distances(X, metric="cosine", n_jobs=-1)},
    )


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "rbf"])
def test_pairwise_small(compare, metric, dtype):
    compare_matrix(compare, normal(500, 20, dtype), None, metric, "scikit-learn", target=2)


@pytest.mark.parametrize("metric", ["euclidean", "rbf"])
def test_pairwise_one_row(compare, metric, dtype):
    compare_matrix(compare, normal(1, 20, dtype, 1), normal(500, 20, dtype), metric, "scikit-learn", target=2)
