"""Feature selection

The reference searches form the scatter matrices once, then solve afresh for each candidate subset.
"""

import numpy as np
import pytest
from sklearn import feature_selection

from lowdim import FeatureSelector, criteria
from lowdim.reference import selection as reference
from tests.datasets import arrays, fashion, normal


def labelled_fashion(n, dtype):
    return fashion(n, dtype), arrays("fashion_mnist")["y_train"][:n]


def shifted_classes(n, d, dtype):
    y = np.arange(n) % 2
    return (normal(n, d) + np.outer(y, np.linspace(0, 0.5, d))).astype(dtype), y


def compare_information(compare, work, X, y, **row):
    compare(
        f"Mutual information, {work}, {X.dtype}",
        lambda: criteria.mutual_information(X, y),
        {"scikit-learn": lambda: feature_selection.mutual_info_classif(X, y, random_state=0, n_jobs=-1)},
        quality=("mean nats", np.mean),
        **row,
    )


def test_information(compare, dtype):
    X, y = labelled_fashion(5000, dtype)
    compare_information(compare, "Fashion-MNIST 5,000", X, y, target=20, headline=bool(dtype == np.float32))


def test_information_small(compare):
    compare_information(compare, "500 × 20", *shifted_classes(500, 20, np.float64))


def test_relieff(compare):
    skrebate, (X, y) = pytest.importorskip("skrebate"), shifted_classes(2000, 200, np.float64)
    compare(
        "ReliefF, 2,000 × 200, float64",
        lambda: criteria.relieff(X, y),
        {"skrebate": lambda: skrebate.ReliefF(n_neighbors=10, n_jobs=-1).fit(X, y).feature_importances_},
        reference=lambda: reference.relieff(X, y),
        quality=("sum of scores", np.sum),
        target=50,
    )


@pytest.mark.parametrize("shape", [(2000, 200), (500, 20)], ids=["large", "small"])
def test_relieff_against_numba(compare, shape):
    fast_select, (X, y) = pytest.importorskip("fast_select"), shifted_classes(*shape, np.float32)
    peer = fast_select.ReliefF(n_neighbors=10, backend="cpu").fit(X[:50], y[:50])
    compare(
        f"ReliefF, {shape[0]:,} × {shape[1]}, float32",
        lambda: criteria.relieff(X, y),
        {"fast-select": lambda: peer.fit(X, y).feature_importances_},
        quality=("sum of scores", np.sum),
        target=2,
    )


def test_fisher_score(compare, dtype):
    X, y = labelled_fashion(60_000, dtype)
    compare(
        f"Fisher score, Fashion-MNIST 60,000, {dtype}",
        lambda: criteria.fisher_score(X, y),
        {"scikit-learn": lambda: feature_selection.f_classif(X, y)},
        target=2,
    )


def test_forward(compare, dtype):
    X, y = labelled_fashion(5000, dtype)
    compare(
        f"Forward search, 50 of 784 pixels, Fashion-MNIST 5,000, {dtype}",
        lambda: FeatureSelector(50).fit(X, y).selected_,
        {"NumPy reference": lambda: reference.forward(reference.fisher_of_subsets(X, y), 784, 50)},
        quality=("tr(Sw⁻¹Sb)", lambda columns: reference.fisher_criterion(X[:, columns], y)),
        target=50,
    )


def test_forward_small(compare, dtype):
    X, y = shifted_classes(500, 20, dtype)

    compare(
        f"Forward search, 5 of 20 columns, 500 rows, {dtype}",
        lambda: FeatureSelector(5).fit(X, y),
        {},
        reference=lambda: reference.forward(reference.fisher_of_subsets(X, y), 20, 5),
    )


def test_branch_and_bound(compare):
    X, y = arrays("ionosphere")["X"], arrays("ionosphere")["y"]
    compare(
        "Branch and bound, the best 10 of ionosphere's 34 columns",
        lambda: FeatureSelector(10, search="branch_and_bound").fit(X, y),
        {},
        quality=("tr(Sw⁻¹Sb)", lambda selector: selector.score_),
    )


def test_one_row(compare, dtype):
    X, y = shifted_classes(500, 20, dtype)
    ours, theirs = FeatureSelector(5).fit(X, y), feature_selection.SelectKBest(k=5).fit(X, y)
    compare(
        f"FeatureSelector transform, one row of 20, {dtype}",
        lambda: ours.transform(X[:1]),
        {"scikit-learn": lambda: theirs.transform(X[:1])},
        target=2,
    )
