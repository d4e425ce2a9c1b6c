"""The smallest eigenpairs of a positive semi-definite matrix, beyond its known null vectors.

Where a graph is long and thin, its small eigenvalues crowd together but its factor is sparse, so Lanczos runs
on the inverse. Where it is short and wide, the factor is dense but products alone converge quickly. The
choice rests on counts of operations, never on a clock, so it repeats.
"""

import math
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from scipy.sparse.csgraph import breadth_first_order
from sklearn.exceptions import ConvergenceWarning

from lowdim._routines.arrays import Matrix
from lowdim._routines.chebyshev import FilteredBlock, product_seconds
from lowdim._routines.eigen import canonical_signs
from lowdim._routines.factor import SHIFT, Factor, Structure
from lowdim._routines.lanczos import Eigenpairs, narrow_lanczos
from lowdim._routines.projection import project
from lowdim._routines.transposition import transposed
from lowdim._routines.whitening import lapack_threads, leading_eigenpairs
from lowdim._runtime.blas import blas_threads
from lowdim._runtime.memory import memory_budget, require_memory
from lowdim._runtime.progress import progress

Operator = Callable[[np.ndarray], np.ndarray]

_ALWAYS_DENSE = 160
_MOST_PRODUCTS = 100_000
# No factor, with its ordering and its solves, takes less than this for each entry of the matrix.
_DIRECT_SECONDS_PER_ENTRY = 1.5e-7


def require_eigenvector_memory(n: int, k: int) -> None:
    """The least that any route needs, for a refusal before the matrix is built."""
    n_bytes = 32 * n * (n if n <= 10 * (k + 1) else k)
    require_memory(n_bytes, f"Finding {k:,} eigenvectors of {n:,} rows", "Lower n_components.")


def smallest_eigenpairs(
    A: Matrix, k: int, null: np.ndarray, *, tol: float = 1e-8, squared: bool = False
) -> Eigenpairs:
    """The k smallest eigenvalues, ascending, and their vectors (n, k) under the sign rule.

    A is a float64 array or CSR matrix. With `squared` it is any square CSR matrix with a full diagonal, and
    the pairs are those of A'A. The vectors are orthogonal to `null`, one or more orthonormal rows that A
    maps to zero. `tol` is about their relative error, given a fair gap to the next eigenvalue.
    """
    n, tol = A.shape[0], min(max(tol, 1e-11), 1e-3)
    factors = [transposed(A), A] if squared else [A]
    found = None
    if n > max(_ALWAYS_DENSE, 10 * (k + len(null))):
        found = (
            _dense_route(A, k, null, tol)
            if isinstance(A, np.ndarray)
            else _sparse_route(factors, k, null, tol)
        )
    values, vectors = found or _whole_spectrum(factors, k, null)
    return values.clip(0), np.ascontiguousarray(vectors * canonical_signs(vectors))


def _sparse_route(factors: list[Matrix], k: int, null: np.ndarray, tol: float) -> Eigenpairs:
    A, each_product = factors[-1], product_seconds(factors, k)
    # A polynomial must at least span the graph, and squaring a matrix squares its condition number.
    expected = 3000.0 if len(factors) == 2 else 8.0 * _depth(A)
    structure, block, direct_seconds = None, None, _DIRECT_SECONDS_PER_ENTRY * A.nnz
    with blas_threads(1), progress("eigenvectors", None) as advance:
        while expected:
            if structure is None and expected * each_product > direct_seconds:
                structure = Structure(A)
                direct_seconds = _direct_seconds(structure, len(factors), k)
            exhausted = block is not None and block.products > _MOST_PRODUCTS
            if structure and direct_seconds < (math.inf if exhausted else expected * each_product):
                if found := _direct_route(structure, factors, k, null, tol):
                    return found
                direct_seconds = math.inf
            if exhausted:
                message = f"The eigenvectors had not converged after {_MOST_PRODUCTS:,} products."
                warnings.warn(message, ConvergenceWarning, stacklevel=2)
                break
            block = block or FilteredBlock(factors, k, null, tol)
            before = block.values[k - 1]
            if block.remaining:
                block.advance()
            # Among crowded eigenvalues the estimate stays hopeful, so what has been spent counts too.
            expected = block.remaining and max(block.remaining, block.products)
            if len(factors) == 2 and before > 16 * block.values[k - 1]:
                # An eigenvalue that still falls this fast is far from found, and needs another longer round.
                expected *= 4
            advance()
    assert block is not None
    return block.values[:k], block.rows[:k].T


def _depth(A: Matrix) -> int:
    """The most steps from one vertex to any other."""
    order, before = breadth_first_order(A, 0)
    vertex, steps = order[-1], 1
    while vertex:
        vertex, steps = before[vertex], steps + 1
    return steps


def _direct_seconds(structure: Structure, n_factors: int, k: int) -> float:
    n_bytes = 8 * n_factors * structure.entries
    if n_bytes > 0.6 * memory_budget(2 * n_bytes):
        return math.inf
    return n_factors * (structure.products * 3e-11 + structure.entries * (k + 8) * 2e-9)


def _direct_route(
    structure: Structure, factors: list[Matrix], k: int, null: np.ndarray, tol: float
) -> Eigenpairs | None:
    squared, found = len(factors) == 2, None
    factor = Factor(structure, factors[-1], factors[0] if squared else None)
    if _is_sound(factor, factors[-1]):
        inverse = partial(_squared_inverse, factor) if squared else partial(_plain_inverse, factor)
        found = _from_inverse(inverse, factors, k, null, tol)
        del inverse
    if found or not squared:
        return found
    del factor
    # A pivot was poor. The product has about three times the fill, but no pivot of it can be.
    square = factors[0] @ factors[1]
    structure = Structure(square)
    return (
        _direct_route(structure, [square], k, null, tol)
        if _direct_seconds(structure, 1, k) < math.inf
        else None
    )


def _is_sound(factor: Factor, A: Matrix) -> bool:
    """Whether a trial solve is the exact one for a nearby matrix, and far from overflow."""
    b = np.random.default_rng(0).random((1, A.shape[0]))
    x, size = factor.solve(b)[0], np.abs(A.data).max()
    peak = np.abs(x).max()
    return bool(peak < 1e60 / size and np.abs(A @ x - b).max() <= 1e-8 * size * peak)


def _plain_inverse(factor: Factor, _: np.ndarray) -> Operator:
    return factor.solve


def _squared_inverse(factor: Factor, known: np.ndarray) -> Operator:
    """Between the two solves, the left singular vectors that belong to `known` must be removed too."""
    left = np.linalg.qr(factor.solve(known, transposed=True).T)[0].T
    return lambda rows: factor.solve(_without(left, factor.solve(rows, transposed=True)))


def _from_inverse(
    inverse: Callable[[np.ndarray], Operator], factors: list[Matrix], k: int, null: np.ndarray, tol: float
) -> Eigenpairs | None:
    """`inverse(known)` inverts the matrix beyond those rows. None unless the true residuals bear it out."""
    known = null
    while wanted := k + len(null) - len(known):
        solve = partial(_deflated, inverse(known), known)
        found = narrow_lanczos(
            solve, null.shape[1], wanted, tol ** (4 / 3), max_products=300 + 20 * k, block=2 if k <= 4 else 4
        )
        if found is None:
            return None
        # Values far below the first are lost in its rounding, so they wait for a run without it. One more
        # solve clears the others of the rough directions, which dominate a residual.
        rows = solve(found[1].T[found[0] >= min(1e-3 * found[0][0], found[0][0])])
        known = np.r_[known, np.linalg.qr(_without(known, rows).T)[0].T]
    values, vectors, residuals = _ritz_pairs(factors, known[len(null) :].T)
    size = math.prod(float(A.diagonal().max()) for A in factors)
    return (values, vectors) if residuals.max() <= 100 * tol * values[-1] + 1e-10 * size else None


def _deflated(operator: Operator, known: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return _without(known, operator(_without(known, rows)))


def _without(known: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return rows - np.dot(rows @ known.T, known)


def _ritz_pairs(factors: list[Matrix], vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The best pairs within these orthonormal columns, and their residuals."""
    images = factors[-1] @ vectors
    values, mix = np.linalg.eigh(images.T @ (images if len(factors) == 2 else vectors))
    images, vectors = (factors[0] @ images if len(factors) == 2 else images) @ mix, vectors @ mix
    images -= vectors * values
    return values, vectors, np.sqrt(np.einsum("ij,ij->j", images, images))


def _dense_route(A: np.ndarray, k: int, null: np.ndarray, tol: float) -> Eigenpairs | None:
    n, high = len(A), 2 * A.diagonal().mean()

    def negated(rows: np.ndarray) -> np.ndarray:
        return -project(A, rows.T).T - high * (rows @ null.T) @ null

    # These products take about as long as the factor would.
    if found := narrow_lanczos(negated, n, k, max(tol ** (4 / 3), 1e-14), max_products=n // 12):
        return -found[0], found[1]
    require_memory(A.nbytes, f"The factor of a {n:,} × {n:,} matrix", "Use a sparse graph of neighbours.")
    shifted = A.copy()
    shifted.flat[:: n + 1] += 64 * SHIFT * high
    with lapack_threads(n):
        factor = scipy.linalg.cho_factor(shifted.T, lower=True, overwrite_a=True, check_finite=False)

    def solve(rows: np.ndarray) -> np.ndarray:
        return scipy.linalg.cho_solve(factor, rows.T, check_finite=False).T

    return _from_inverse(lambda _: solve, [A], k, null, tol)


def _whole_spectrum(factors: list[Matrix], k: int, null: np.ndarray) -> Eigenpairs:
    n = null.shape[1]
    require_memory(32 * n * n, f"The spectrum of a {n:,} × {n:,} matrix", "Lower n_components.")
    matrix = factors[0] @ factors[1] if len(factors) == 2 else factors[0]
    matrix = matrix.toarray() if sp.issparse(matrix) else matrix
    with lapack_threads(n):
        above_all = 2 * np.abs(matrix).sum(axis=1).max() or 1.0
        values, vectors = leading_eigenpairs(-above_all * null.T @ null - matrix, k)
    return -values, vectors
