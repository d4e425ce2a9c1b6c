"""The best non-negative coefficients of rows, for fixed components."""

import numpy as np

from lowdim._routines.arrays import Matrix, in_range
from lowdim._routines.blocks import contiguous, read_rows, row_slices
from lowdim._routines.kullback_leibler import balanced_rows, padded_rows
from lowdim._routines.nmf.hals import descend, half_squared_error
from lowdim._routines.nmf.objective import Factor, Penalty
from lowdim._routines.projection import project
from lowdim._runtime.blas import blas_threads
from lowdim._runtime.cpu import loops
from lowdim._runtime.pool import map_ranges, map_tasks

# Sweeps that find most of the zeros for the exact solver, at a small part of its cost.
_WARM_UP_SWEEPS = 20
# Fewer components than this have too few zeros to repay the sweeps.
_LEAST_TO_WARM_UP = 12
# Gives dependent components one answer, relative to the diagonal of their Gram matrix.
_RIDGE = 1e-10


def best_coefficients(
    X: Matrix,
    components: np.ndarray,
    beta: float,
    penalty: Penalty,
    measure: bool = False,
    trust: float | None = None,
) -> tuple[np.ndarray, float]:
    """W (n, k) in float64 and, with `measure`, the divergence of X from W @ components.

    Each row is solved on its own and to the end, so its batch does not matter. `trust` is given if X has
    gaps, and is the weight of its guesses.
    """
    if beta == 2 and trust is None:
        with blas_threads(1):
            return _least_squares(X, components.astype(np.float64, copy=False), penalty, measure)
    if beta == 1 and not isinstance(X, np.ndarray) and trust is None:
        return _newton_sparse(X, np.ascontiguousarray(components.T, np.float64), penalty)
    return _newton_dense(X, padded_rows(components, np.float64), beta, penalty, trust or 0.0)


def _least_squares(X: Matrix, H: np.ndarray, penalty: Penalty, measure: bool) -> tuple[np.ndarray, float]:
    n, k = X.shape[0], len(H)
    products = in_range(np.ascontiguousarray(project(X, H.T, dtype=np.float64)))
    gram = np.ascontiguousarray(H @ H.T)
    ridged = gram + np.diag(_RIDGE * gram.diagonal() + penalty.l2)
    warm = k >= _LEAST_TO_WARM_UP and n * k * k > 10_000
    W = _guess(products, gram, penalty) if warm else np.empty((n, k))

    def work(start: int, stop: int) -> None:
        rows = slice(start, stop)
        loops("nonnegative").least_squares(ridged, products[rows], penalty.l1, warm, W[rows])

    map_ranges(work, n, n * _solve_seconds(k), multiple=8)
    if not measure:
        return W, 0.0
    if isinstance(X, np.ndarray):
        return W, half_squared_error(X, W.astype(X.dtype, copy=False), H)
    values = X.data.astype(np.float64, copy=False)
    return W, float(values @ values + np.vdot(W.T @ W, gram) - 2 * np.vdot(W, products)) / 2


def _guess(products: np.ndarray, gram: np.ndarray, penalty: Penalty) -> np.ndarray:
    guess = Factor(np.zeros(products.shape, order="F"), penalty, by_columns=True)
    descend(products, gram, guess, _WARM_UP_SWEEPS, np.arange(len(gram), dtype=np.intp))
    return contiguous(guess.plain)


def _newton_dense(
    X: Matrix, H: np.ndarray, beta: float, penalty: Penalty, trust: float
) -> tuple[np.ndarray, float]:
    (n, d), k = X.shape, len(H)
    W = np.empty((n, k))

    def work(start: int, stop: int) -> float:
        loss = 0.0
        for rows in row_slices(start, stop, d):
            block = np.ascontiguousarray(read_rows(X, rows, np.float64))
            loss += loops("row_solvers").newton_dense(block, H, beta, trust, *penalty, W[rows])
        return loss

    return W, sum(map_ranges(work, n, n * _newton_seconds(k, d)))


def _newton_sparse(X: Matrix, by_feature: np.ndarray, penalty: Penalty) -> tuple[np.ndarray, float]:
    n, k = X.shape[0], by_feature.shape[1]
    W, values, sums = np.empty((n, k)), X.data.astype(np.float64, copy=False), np.einsum("ij->j", by_feature)

    def work(rows: slice) -> float:
        indptr = X.indptr[rows.start : rows.stop + 1].astype(X.indices.dtype, copy=False)
        return loops("row_solvers").newton_sparse(
            indptr, X.indices, values, by_feature, sums, *penalty, W[rows]
        )

    return W, sum(map_tasks(work, balanced_rows(X, n * _newton_seconds(k, X.nnz / n))))


def _solve_seconds(k: int) -> float:
    return 3e-10 if k == 1 else k * k * (2e-9 + k * 2e-11)


def _newton_seconds(k: int, n_entries: float) -> float:
    return 4 * (_solve_seconds(k) + n_entries * (5e-9 + k * k * 3e-11))
