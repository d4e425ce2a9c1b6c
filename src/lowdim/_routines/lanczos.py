"""Many leading eigenpairs of an operator whose cost grows with the number of vectors."""

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from lowdim._routines.arrays import peak_magnitude, unit_scale
from lowdim._routines.eigen import orthonormal_extension, small_eigenpairs
from lowdim._runtime.blas import blas_threads
from lowdim._runtime.memory import require_memory
from lowdim._runtime.pool import map_ranges, map_tasks, split
from lowdim._runtime.progress import progress

Eigenpairs = tuple[np.ndarray, np.ndarray]

# BLAS multiplies strips this narrow without packing them, which for a thin block is most of the work.
_STRIP = 256


def narrow_lanczos(
    multiply: Callable[[np.ndarray], np.ndarray],
    n: int,
    k: int,
    eps: float,
    *,
    max_products: float,
    power: tuple[int, int] | None = None,
    rng: np.random.Generator | None = None,
    block: int | None = None,
    dtype: DTypeLike = np.float64,
) -> Eigenpairs | None:
    """The k largest eigenvalues, descending, and their vectors (n, k); None if `max_products` are too few.

    `multiply` maps rows (b, n) to their products with a symmetric operator, to relative precision `eps`. The
    rows and the vectors have type `dtype`. Blocks far narrower than k reach a higher polynomial degree for
    the same number of products. The pairs converge to rounding level, or with `power` = (iterations,
    oversamples) until they are better than randomised subspace iteration would leave them on this spectrum.
    """
    rng = rng or np.random.default_rng(0)
    block = block or (8 if k <= 64 else 16 if k <= 256 else 32)
    capacity = min(4 * k + 12 * block, n - block) // block * block
    if capacity < k + 3 * block:
        return None
    require_memory(8 * n * (1.5 * capacity + k), "The Lanczos basis", "Lower n_components.")
    basis, projected = np.empty((capacity, n), dtype), np.zeros((capacity, capacity))
    size, coupled, products, next_check = 0, 0, 0, 2 * k + block
    kept = max(k + block, capacity // 2) // block * block
    rest = rng.standard_normal((block, n)).astype(dtype, copy=False)
    with blas_threads(1), progress("singular vectors", None) as advance:
        while products < max_products:
            new = slice(size, size + block)
            basis[new] = _next_block(basis[:size], rest, eps, rng)
            rest = np.array(multiply(basis[new]), dtype, order="C")
            size, products = size + block, products + block
            projected[new, coupled:size] = overlap = _overlap(rest, basis[coupled:size])
            _subtract(rest, overlap, basis[coupled:size])
            coupled = new.start
            advance()
            if products < next_check and size < capacity:
                continue
            next_check = products + max(block, size // 7)
            values, mix = small_eigenpairs(projected[:size, :size], max(k, kept * (size == capacity)))
            mix = np.ascontiguousarray(mix.T)
            unit = np.abs(values).max() or 1.0
            rest /= unit
            residuals = np.einsum("ij,ij->i", mix[:k, new] @ (rest @ rest.T), mix[:k, new]).clip(0) ** 0.5
            allowed = _allowed_residuals(values / unit, k, eps, power)
            if np.mean((residuals / allowed) ** 2) <= 1:
                if block >= k or not _may_hide_copies(values[:k] / unit, allowed, block):
                    return values[:k], _combine(basis[:size], mix[:k])
                budget = max_products - products
                return narrow_lanczos(
                    multiply, n, k, eps, max_products=budget, power=power, rng=rng, block=k, dtype=dtype
                )
            if size == capacity:
                size, coupled = kept, 0
                basis[:size], projected[:] = _combine(basis, mix[:size]).T, 0
                projected[:size, :size] = np.diag(values[:size])
    return None


def _next_block(basis: np.ndarray, rows: np.ndarray, eps: float, rng: np.random.Generator) -> np.ndarray:
    """Orthonormal rows beyond `basis`, from `rows` that are already nearly orthogonal to it."""
    rows *= min(unit_scale(peak_magnitude(rows)), float(np.finfo(rows.dtype).max))
    wide = rows.astype(np.float64, copy=False)
    squares, mix = small_eigenpairs(wide @ wide.T)
    if squares[-1] <= 1e-3 * squares[0]:
        return orthonormal_extension(basis, orthonormal_extension(basis[:0], wide, rng), rng)
    rows = (mix / np.sqrt(squares)).T.astype(rows.dtype, copy=False) @ rows
    overlap = _overlap(rows, basis)
    if np.einsum("ij,ij->", overlap, overlap) > eps:
        return orthonormal_extension(basis, rows.astype(np.float64), rng)
    _subtract(rows, overlap, basis)
    return rows


def _overlap(rows: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """rows @ basis.T in float64."""

    def work(own: np.ndarray, others: np.ndarray) -> np.ndarray:
        columns = np.ascontiguousarray(own.mT) if len(basis) > 4 * len(rows) else own.mT
        return (others @ columns).sum(axis=0, dtype=np.float64)

    return np.sum(_map_strips(work, rows, basis), axis=0).T


def _subtract(rows: np.ndarray, mix: np.ndarray, basis: np.ndarray) -> None:
    """rows -= mix @ basis."""
    mix = np.ascontiguousarray(mix, basis.dtype)
    _map_strips(lambda own, others: np.subtract(own, mix @ others, out=own), rows, basis)


def _map_strips(
    work: Callable[[np.ndarray, np.ndarray], np.ndarray], rows: np.ndarray, basis: np.ndarray
) -> list[np.ndarray]:
    """`work` on views (strips, rows, columns) of both matrices, on our threads."""
    n = rows.shape[1]
    whole = n - n % _STRIP if n > 8 * _STRIP else 0
    ranges = split(whole, basis.nbytes * len(rows) / 4e11, _STRIP) + [(whole, n)] * (whole < n)

    def task(bounds: tuple[int, int]) -> np.ndarray:
        start, stop = bounds
        strips = ((stop - start) // _STRIP, _STRIP) if start < whole else (1, stop - start)
        return work(*(A[:, start:stop].reshape(len(A), *strips).swapaxes(0, 1) for A in (rows, basis)))

    return map_tasks(task, ranges) if len(ranges) > 2 else [task(bounds) for bounds in ranges]


def _combine(basis: np.ndarray, mix: np.ndarray) -> np.ndarray:
    """(mix @ basis).T, on our threads."""
    out, mix = np.empty((basis.shape[1], len(mix)), basis.dtype), mix.astype(basis.dtype, copy=False)
    seconds = basis.size * len(mix) / 5e10
    map_ranges(lambda a, b: np.matmul(basis[:, a:b].T, mix.T, out=out[a:b]), len(out), seconds, multiple=256)
    return out


def _allowed_residuals(values: np.ndarray, k: int, eps: float, power: tuple[int, int] | None) -> np.ndarray:
    """For Ritz values in units of the largest."""
    exact = np.maximum(eps**0.75 * np.abs(values[:k]), eps / 4)
    if power is None or values[k - 1] <= 0:
        return exact
    iterations, oversamples = min(int(power[0]), 10**9), int(power[1])
    # Each iteration shrinks what lies outside the subspace by the ratio of the first value left out.
    ratios = max(values[min(k + oversamples, len(values) - 1)], 0) / values[:k]
    left = values[:k] * (1 - ratios) * ratios ** (iterations + 0.5)
    return np.maximum(exact, np.sqrt(np.mean(left**2)))


def _may_hide_copies(values: np.ndarray, allowed: np.ndarray, block: int) -> bool:
    """A block finds at most its width of equal values. More would displace the smaller ones found."""
    first, last, margin = values[: 1 - block], values[block - 1 :], allowed[block - 1 :]
    return bool(((first - last < np.minimum(margin, 1e-3 * first)) & (last - values[-1] > margin)).any())
