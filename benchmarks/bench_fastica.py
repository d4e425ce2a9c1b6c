"""Independent component analysis

Every contender starts from the same rotation and stops at the same tolerance.
scikit-learn whitens with `eigh`, its faster solver.
"""

import numpy as np
import pytest
from sklearn import decomposition

from lowdim import FastICA
from lowdim.reference.ica import fastica
from tests.datasets import arrays, normal


def laplace_mixture(n, k, dtype):
    return (np.random.default_rng(0).laplace(size=(n, k)) @ normal(k, k, seed=1)).astype(dtype)


def compare_fits(compare, work, X, algorithm="parallel", **row):
    start = normal(X.shape[1], X.shape[1], X.dtype, seed=2)
    options = {"w_init": start, "algorithm": algorithm, "whiten_solver": "eigh"}

    def negentropy(model):
        # 0.37457 is the mean of log cosh over a standard normal.
        return ((np.log(np.cosh(model.transform(X).astype(float))).mean(axis=0) - 0.37457) ** 2).sum()

    compare(
        f"{work}, {X.dtype}",
        lambda: FastICA(**options).fit(X),
        {"scikit-learn": lambda: decomposition.FastICA(**options).fit(X)},
        reference=(lambda: fastica(X, start)) if algorithm == "parallel" else None,
        quality=("log cosh contrast", negentropy),
        **row,
    )


def test_eeg(compare, dtype):
    X = arrays("eeglab_sample")["X"].astype(dtype)
    compare_fits(compare, "FastICA, EEG 30,504 × 32", X, target=3 if dtype == np.float64 else None)


def test_laplace(compare, dtype):
    X, double = laplace_mixture(200_000, 32, dtype), dtype == np.float64
    work = "FastICA, Laplace mixture 200,000 × 32"
    compare_fits(compare, work, X, target=4 if double else None, headline=bool(double))


def test_deflation(compare):
    X = arrays("eeglab_sample")["X"].astype(float)
    compare_fits(compare, "FastICA by deflation, EEG 30,504 × 32", X, "deflation")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_small(compare, dtype):
    compare_fits(compare, "FastICA, 500 × 20", laplace_mixture(500, 20, dtype), target=2)


def test_one_row(compare, dtype):
    X = laplace_mixture(5000, 20, dtype)
    ours, theirs = (cls(random_state=0).fit(X) for cls in (FastICA, decomposition.FastICA))
    compare(
        f"FastICA transform, one row of 20, {dtype}",
        lambda: ours.transform(X[:1]),
        {"scikit-learn": lambda: theirs.transform(X[:1])},
        target=2,
    )
