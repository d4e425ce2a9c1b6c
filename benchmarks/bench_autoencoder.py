"""Autoencoder"""

import numpy as np
import pytest
from sklearn.neural_network import MLPRegressor

from lowdim import Autoencoder
from tests.datasets import normal
from tests.kernels import usps

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def perceptron(sizes, epochs):
    """Of the rates, batch sizes and activations tried on USPS, these reach the lowest loss."""
    return MLPRegressor(
        hidden_layer_sizes=sizes, learning_rate_init=0.003, alpha=0, max_iter=epochs, random_state=0
    )


def compare_at_equal_loss(compare, work, X, hidden, k, epochs, **row):
    """Both get centred rows of unit variance. lowdim runs the fewest passes that reach the peer's loss."""
    X = (X - X.mean(axis=0)) / X.var(axis=0).mean() ** 0.5
    peer = perceptron((hidden, k, hidden), epochs)

    def loss(model):
        return np.mean((model.predict(X) - X) ** 2) if model is peer else -model.score(X)

    def ours(passes):
        return Autoencoder(k, hidden_layer_sizes=(hidden,), max_iter=passes, random_state=0).fit(X)

    goal = loss(peer.fit(X, X))
    passes = next(
        count for count in range(epochs // 8, 10 * epochs, epochs // 8) if loss(ours(count)) <= goal
    )
    compare(
        f"Autoencoder({k}), {hidden} hidden units, {work}, {X.dtype}",
        lambda: ours(passes),
        {"scikit-learn, MLPRegressor": lambda: peer.fit(X, X)},
        quality=("mean squared error", loss),
        **row,
    )


def test_usps(compare, dtype):
    compare_at_equal_loss(compare, "USPS", usps("train", dtype)[0], 128, 16, 40, target=2)


def test_small(compare, dtype):
    X = np.tanh(normal(500, 3, dtype) @ normal(3, 20, dtype, seed=1))
    compare_at_equal_loss(compare, "500 × 20", X, 32, 3, 200)


def test_one_row(compare):
    X = normal(500, 20)
    ours, theirs = Autoencoder(max_iter=2).fit(X), perceptron((128,), 2).fit(X, X[:, :2])
    compare(
        "Autoencoder(2) transform, one row of 20",
        lambda: ours.transform(X[:1]),
        {"scikit-learn, MLPRegressor": lambda: theirs.predict(X[:1])},
    )
