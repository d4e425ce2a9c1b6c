"""A kernel with its settings, and functions that are sums of it."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from lowdim._routines.arrays import Matrix, peak_magnitude
from lowdim._routines.blocks import (
    DOUBLE,
    SINGLE,
    contiguous,
    float_type,
    has_plain_rows,
    read_rows,
    round_up,
)
from lowdim._routines.metrics import Metric
from lowdim._routines.pairwise import KERNEL_PARAMETERS, distance_matrix, kernel_matrix
from lowdim._routines.panels import central_point
from lowdim._routines.projection import project
from lowdim._runtime.memory import require_memory
from lowdim._runtime.pool import map_tasks

_BOUNDED = ("rbf", "laplacian", "chi2", "cosine", "sigmoid")
_BLOCK_VALUES, _CACHED_VALUES = 2**24, 2**19
_MEDIAN_ROWS = 256


class Kernel(NamedTuple):
    """Rows are compared with a basis: other rows, or for "precomputed" the numbers of its columns."""

    name: str | Callable[..., float]
    gamma: float = 1.0
    degree: float = 3
    coef0: float = 1.0
    params: dict[str, Any] | None = None
    origin: np.ndarray | None = None  # Taken off every row first.

    @property
    def is_definite(self) -> bool:
        """Whether every centred Gram matrix is positive semi-definite."""
        if self.name in ("poly", "polynomial"):
            return self.coef0 >= 0 and self.degree == int(self.degree)
        return self.name in ("linear", "rbf", "laplacian", "cosine", "chi2", "additive_chi2")

    def basis(self, X: Matrix, rows: np.ndarray | None = None, dtype: np.dtype = DOUBLE) -> Matrix:
        """The basis made of some training rows, or all. Any origin comes off in `dtype`."""
        if self.name == "precomputed":
            return np.arange(X.shape[0]) if rows is None else rows
        return self._shifted(X if rows is None else X[rows], X.dtype if self.origin is None else dtype)

    def gram(self, X: Matrix, dtype: np.dtype) -> np.ndarray:
        """A new matrix of the kernel between all training rows."""
        if self.name == "precomputed":
            return np.array(read_rows(X, slice(None), dtype), order="C")
        rows = self._shifted(X, dtype)
        return self._evaluate(rows, rows)

    def between(self, X: Matrix, basis: Matrix, dtype: np.dtype) -> np.ndarray:
        """The kernel between rows and a basis, in `dtype` or wider."""
        dtype = np.promote_types(dtype, X.dtype)
        if self.name == "precomputed":
            return read_rows(X[:, basis], slice(None), dtype)
        # The tiles widen dense rows as they pack them.
        is_ready = (
            self.origin is None
            and basis.dtype == dtype
            and not callable(self.name)
            and has_plain_rows(X, SINGLE)
        )
        return self._evaluate(X if is_ready else self._shifted(X, dtype), basis)

    def _shifted(self, X: Matrix, dtype: np.dtype) -> Matrix:
        if self.origin is None and X.dtype == dtype:
            return X
        if self.origin is None:
            return contiguous(X, dtype) if isinstance(X, np.ndarray) else X.astype(dtype)
        return read_rows(X, slice(None), dtype) - self.origin.astype(dtype)

    def _evaluate(self, X: Matrix, Y: Matrix) -> np.ndarray:
        if callable(self.name):
            K = distance_matrix(X, Y, Metric(self.name, self.params or {}))
        else:
            K = kernel_matrix(X, Y, self.name, gamma=self.gamma, degree=self.degree, coef0=self.coef0)
        if self.name in _BOUNDED or not math.isnan(peak_magnitude(K)):
            return K
        if K.dtype == SINGLE:
            return self._evaluate(X.astype(DOUBLE), Y)
        raise ValueError(
            "The kernel's values are not all finite. Rescale the data, or lower gamma or degree."
        )


class Expansion(NamedTuple):
    """The function (kernel(x, basis) - means) @ weights + offset, evaluated in `dtype` or wider."""

    kernel: Kernel
    basis: Matrix
    dtype: str
    means: np.ndarray
    weights: np.ndarray
    offset: np.ndarray | None = None

    def at(self, X: Matrix) -> np.ndarray:
        """Its value at each row, in the rows' type."""
        n_bytes = 2 * X.shape[0] * self.weights.shape[1] * X.dtype.itemsize
        require_memory(n_bytes, "The result", "Lower n_components, or pass fewer rows at a time.")
        (n, d), m, dtype = X.shape, len(self.means), np.dtype(self.dtype)

        def work(rows: slice) -> np.ndarray:
            part = X if rows.stop - rows.start >= n else X[rows]
            return self.of_blocks([self.kernel.between(part, self.basis, dtype)], float_type(X))

        # With few columns, writing the kernel out to memory would cost more than packing the basis again.
        size = round_up(max(_CACHED_VALUES // m, 4 * d), 96)
        if n > 4 * size and size * m <= 4 * _CACHED_VALUES and not callable(self.kernel.name):
            slices = [slice(start, start + size) for start in range(0, n, size)]
            return np.concatenate(map_tasks(work, slices, scratch_bytes=8 * size * m))
        parts = [work(rows) for rows in block_slices(n, m)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def of_blocks(self, blocks: Iterable[np.ndarray], dtype: np.dtype) -> np.ndarray:
        parts = [project(K, self.weights, self.means, self.offset) for K in blocks]
        return parts[0].astype(dtype, copy=False) if len(parts) == 1 else np.concatenate(parts, dtype=dtype)

    def scaled(self, factors: np.ndarray) -> "Expansion":
        """The first len(factors) outputs, each times its factor."""
        offset = None if self.offset is None else self.offset[: len(factors)] * factors
        return self._replace(weights=self.weights[:, : len(factors)] * factors, offset=offset)


def block_slices(n: int, width: int) -> list[slice]:
    """Blocks of rows, long enough that packing the basis for each costs little."""
    size = round_up(min(max(1024, _BLOCK_VALUES // width), 2**14), 192)
    return [slice(start, start + size) for start in range(0, n, size)]


def resolve_kernel(
    X: Matrix, name: Any, gamma: float | str | None, degree: float, coef0: float, params: dict | None
) -> Kernel:
    """Settle what depends on the training rows. The methods all centre, so a linear kernel may move them."""
    if gamma == "median" and not callable(name) and "gamma" in KERNEL_PARAMETERS.get(name, ()):
        gamma = _median_gamma(X, name)
    elif gamma is None or isinstance(gamma, str):
        gamma = 1.0 if name == "chi2" else 1 / X.shape[1]
    origin = central_point(X[median_rows(len(X))]) if name == "linear" and isinstance(X, np.ndarray) else None
    return Kernel(name, gamma, degree, coef0, params, origin)


def median_rows(n: int) -> np.ndarray:
    """The rows that decide gamma="median" and the origin of a linear kernel."""
    return (
        np.random.default_rng(0).choice(n, _MEDIAN_ROWS, replace=False) if n > _MEDIAN_ROWS else np.arange(n)
    )


def _median_gamma(X: Matrix, name: str) -> float:
    """1 / the median, over distinct rows of a fixed sample, of the distance that the kernel uses."""
    X = X[median_rows(X.shape[0])].astype(DOUBLE)
    if name == "chi2":
        distances = -kernel_matrix(X, X, "additive_chi2")
    else:
        distances = distance_matrix(X, X, Metric("manhattan" if name == "laplacian" else "sqeuclidean", {}))
    positive = distances[distances > 1e-300]
    return 1 / float(np.median(positive)) if positive.size else 1.0
