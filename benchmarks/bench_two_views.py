"""CCA and partial least squares"""

import numpy as np
import pytest
from cca_zoo import linear as cca_zoo
from ikpls.numpy import PLS
from sklearn import cross_decomposition

import lowdim
from lowdim import CCA, PLSRegression
from lowdim.reference.two_views import cca, pls_scores
from tests.datasets import arrays, fashion
from tests.two_views import related_views, standardised

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
every_name = pytest.mark.parametrize("name", ["CCA", "PLSRegression", "PLSCanonical", "PLSSVD"])


def halves(n, dtype):
    return tuple(map(np.ascontiguousarray, np.hsplit(fashion(n, dtype), 2)))


def test_cca(compare, dtype):
    (X, Y), both = halves(10_000, dtype), fashion(10_000, np.float64)

    def mean_correlation(model):
        scores = model.transform(X, Y) if isinstance(model, CCA) else model.transform([X, Y])
        return np.corrcoef(*scores, rowvar=False).diagonal(10).mean()

    compare(
        f"CCA(10), halves of 10,000 Fashion-MNIST images, {dtype}",
        lambda: CCA(10).fit(X, Y),
        {"cca-zoo": lambda: cca_zoo.CCA(10).fit([X, Y])},
        reference=lambda: cca(X - X.mean(axis=0), Y - Y.mean(axis=0), 10),
        floor=("BLAS's Gram matrix of both views, in float64", lambda: both.T @ both),
        quality=("mean correlation", mean_correlation),
        target=1.5,
    )


def compare_regressions(compare, work, X, Y, k, peers, **row):
    def ikpls(algorithm):
        return lambda: PLS(algorithm, ddof=1, dtype=X.dtype.type).fit(X, Y, k)

    def explained(model):
        predicted = model.predict(X, k) if isinstance(model, PLS) else model.predict(X)
        return 1 - ((predicted.reshape(Y.shape) - Y) ** 2).mean() / Y.var(axis=0).mean()

    contenders = {
        "ikpls, algorithm 1": ikpls(1),
        "ikpls, algorithm 2": ikpls(2),
        "scikit-learn": lambda: cross_decomposition.PLSRegression(k).fit(X, Y),
    }
    compare(
        f"PLSRegression({k}), {work}, {X.dtype}",
        lambda: PLSRegression(k).fit(X, Y),
        {name: call for name, call in contenders.items() if name.startswith(peers)},
        reference=lambda: pls_scores(standardised(X), standardised(Y), min(k, 5)),
        reference_share=min(k, 5) / k,
        quality=("R²", explained),
        **row,
    )


def labelled_images(dtype):
    return fashion(60_000, dtype), np.eye(10, dtype=dtype)[arrays("fashion_mnist")["y_train"]]


def test_pls_regression(compare, dtype):
    compare_regressions(compare, "Fashion-MNIST 60,000", *labelled_images(dtype), 20, "ikpls", target=1.2)


def test_pls_regression_against_scikit_learn(compare):
    X, Y = labelled_images(np.float32)
    compare_regressions(compare, "Fashion-MNIST 60,000", X, Y, 20, "scikit-learn", target=50)


def test_wide_pls_regression(compare):
    genes = arrays("prostate_ge")
    X, Y = np.ascontiguousarray(genes["X"], float), genes["y"].astype(float).reshape(-1, 1)
    compare_regressions(compare, "102 × 5,966 genes", X, Y, 5, ("ikpls, algorithm 1", "scikit-learn"))


def compare_fits(compare, name, k, work, X, Y, **row):
    compare(
        f"{name}({k}), {work}, {X.dtype}",
        lambda: getattr(lowdim, name)(k).fit(X, Y),
        {"scikit-learn": lambda: getattr(cross_decomposition, name)(k).fit(X, Y)},
        **row,
    )


@pytest.mark.parametrize("name", ["PLSCanonical", "PLSSVD"])
def test_symmetric_pls(compare, name, dtype):
    compare_fits(compare, name, 10, "halves of 10,000 Fashion-MNIST images", *halves(10_000, dtype))


@every_name
def test_small(compare, name, dtype):
    X, Y = (view.astype(dtype) for view in related_views(500, 20, 5))
    compare_fits(compare, name, 2, "500 × 20 against 5 columns", X, Y, target=2)


@every_name
def test_one_row(compare, name):
    X, Y = related_views(500, 20, 5)
    ours, theirs = (getattr(module, name)().fit(X, Y) for module in (lowdim, cross_decomposition))
    compare(
        f"{name} transform, one row of 20",
        lambda: ours.transform(X[:1]),
        {"scikit-learn": lambda: theirs.transform(X[:1])},
        target=2,
    )
