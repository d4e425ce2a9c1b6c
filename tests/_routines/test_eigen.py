import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lowdim._routines.eigen import canonical_signs, largest_eigenpairs
from tests.datasets import normal

SPECTRA = {
    "flat": np.linspace(1, -1, 300),
    "repeated": np.r_[np.full(6, 2.0), np.linspace(1, -9, 294)],
    "rank two": np.r_[5, 1, np.zeros(298)],
    "steep": np.logspace(0, -300, 300),
    "zero": np.zeros(300),
}


@pytest.mark.parametrize("name", SPECTRA)
@pytest.mark.parametrize("k", [1, 7, 60])
def test_largest_eigenpairs(name, k):
    axes = np.linalg.qr(normal(300, 300))[0]
    A = axes * SPECTRA[name] @ axes.T
    values, vectors = largest_eigenpairs(lambda rows: rows @ A, 300, k, 1e-10)
    assert_allclose(values, SPECTRA[name][:k], atol=1e-12)
    assert_allclose(vectors.T @ vectors, np.eye(k), atol=1e-12)
    assert_allclose(A @ vectors, vectors * values, atol=1e-9)


def test_first_of_equal_entries_sets_the_sign():
    assert_array_equal(canonical_signs(np.array([[-1, 0.1], [1 + 1e-12, -1]])), [-1, -1])
