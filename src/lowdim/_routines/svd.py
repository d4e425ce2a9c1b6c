"""Leading singular values and right singular vectors, by the route that suits the shape."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from lowdim._routines.arrays import Matrix
from lowdim._routines.blocks import DOUBLE, SINGLE, float_type
from lowdim._routines.centred import Centred
from lowdim._routines.eigen import canonical_signs
from lowdim._routines.lanczos import Eigenpairs, narrow_lanczos
from lowdim._routines.moments import (
    EPS32,
    EPS64,
    Moments,
    data_precision,
    merge,
    require_finite_squares,
    suits_float32,
    unit_spread,
    weighted_moments,
)
from lowdim._routines.projection import project
from lowdim._routines.scatter import column_moments, scatter_about
from lowdim._routines.sparse_moments import outer_product_seconds
from lowdim._routines.streams import Blocks, Slices
from lowdim._routines.whitening import (
    inverse_cholesky,
    lapack_threads,
    leading_eigenpairs,
    principal_axes,
    stands_clear,
)


class Spectrum(NamedTuple):
    """The leading singular pairs of a matrix, in float64 unless asked otherwise."""

    squares: np.ndarray  # The squared singular values, descending, and exactly 0 beyond the rank.
    axes: np.ndarray  # Orthonormal rows, under the sign rule.
    weight: float
    mean: np.ndarray
    scale: np.ndarray | None
    total: float  # The sum of squares of the centred and scaled matrix.
    moments: Moments | None  # Those of the data, if the route formed them.
    scores: np.ndarray | None = None  # The matrix times the axes, if the route met them on its way.


def truncated_svd(
    X: Matrix, k: int, *, n_iter: int | None = None, rng: np.random.Generator | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The k largest singular values of X, and its orthonormal right vectors (k, d), both float64.

    X is a finite dense or CSR matrix and k <= min(X.shape). The left vectors times the values are
    `project(X, axes.T)`. `n_iter` allows an approximation as good as that many randomised power iterations.
    """
    found = spectrum(X, k, centre=False, power=None if n_iter is None else (n_iter, 10), rng=rng)
    return np.sqrt(found.squares), found.axes


def spectrum(
    X: Matrix,
    k: int,
    *,
    centre: bool = True,
    standardize: bool = False,
    weights: np.ndarray | None = None,
    power: tuple[int, int] | None = None,
    rng: np.random.Generator | None = None,
    axes_type: np.dtype = DOUBLE,
    data_eps: float | None = None,
) -> Spectrum:
    """The k <= d leading pairs of X, centred, standardised and weighted on the fly.

    Dense X may have any real type, and NaN or infinity in it raises ValueError. CSR must be finite. `power`
    = (iterations, oversamples) allows an approximation as good as randomised subspace iteration. `data_eps`
    is the relative precision of the values, if they do not show it themselves.
    """
    n, d = X.shape
    budget = _lanczos_budget(X, k, power)
    if d < n and not budget:
        return spectrum_of_blocks(Slices(X, weights), k, centre, standardize, axes_type, data_eps)
    weight, mean, squares = column_moments(X, weights)
    data_eps = data_eps or data_precision(X)
    require_finite_squares(squares if centre else squares + np.abs(mean).clip(max=1e151) ** 2)
    scale = unit_spread(weight, mean, squares, data_eps) if standardize else None
    # Sparse data has its mean taken off after each product, which needs the digits of float64.
    dense = isinstance(X, np.ndarray)
    single = float_type(X) == SINGLE and (dense or not centre) and X.size > 1e5
    single = single and suits_float32(squares, weight, mean[None]) and squares.sum() + n * mean @ mean < 1e30
    dtypes = (SINGLE, DOUBLE) if single else (DOUBLE,)
    X = X if dense or single else X.astype(np.float64, copy=False)
    A = Centred(X, mean if centre else None, scale, weights)
    found = _from_products(A, k, dtypes, budget, power, rng) if budget else None
    if found is None and d < n:
        return spectrum_of_blocks(Slices(X, weights), k, centre, standardize, axes_type, data_eps)
    values, vectors, left = (*found, None) if found else _from_gram(A, k, dtypes)
    units = 1 if scale is None else scale
    squares = squares / units**2
    values = _above_rounding(values, vectors, weight * max(1, d / n), mean / units, squares, data_eps)
    signs, scores = _apply_sign_rule(vectors), None
    if left is not None and weights is None and values.all():
        scores = left * (np.sqrt(values) * signs)
    axes = vectors.astype(axes_type, copy=False).T
    return Spectrum(values, axes, weight, mean, scale, float(squares.sum()), None, scores)


def spectrum_of_moments(moments: Moments, k: int, standardize: bool) -> Spectrum:
    """The spectrum of rows that are no longer at hand."""
    scale, scaled = _scaled(moments, standardize)
    squares, axes = principal_axes(scaled, k, ddof=0)
    total = float(scaled.scatter.trace())
    return Spectrum(squares * moments.weight, axes, moments.weight, moments.mean, scale, total, moments)


def _scaled(moments: Moments, standardize: bool) -> tuple[np.ndarray | None, Moments]:
    if not standardize:
        return None, moments
    scale = unit_spread(moments.weight, moments.mean, moments.scatter.diagonal(), moments.data_eps)
    return scale, moments.scaled(1 / scale)


def _lanczos_budget(X: Matrix, k: int, power: tuple[int, int] | None) -> float:
    """The products that cost as much as the direct route, or 0 if Lanczos is unlikely to need far fewer."""
    short, long = sorted(X.shape)
    if not k or short < 4 * k + 200:
        return 0
    direct = long * short**2 / 2e11
    if not isinstance(X, np.ndarray) and X.shape[1] < X.shape[0]:
        direct = min(direct, outer_product_seconds(X) + short**2 * 2e-8)
    direct += short**3 / (1e11 if short > 8 * k + 300 else 2e10)
    product = X.size * (4e-11 if isinstance(X, np.ndarray) else 1.5e-10) + 2e-10 * short * k + 5e-9 * long
    return direct / product if direct / product > 2 * (80 + (3 if power else 4) * k) else 0


def spectrum_of_blocks(
    blocks: Blocks,
    k: int,
    centre: bool = True,
    standardize: bool = False,
    axes_type: np.dtype = DOUBLE,
    data_eps: float | None = None,
) -> Spectrum:
    """From the scatter of blocks of rows and their weights. Only a steep spectrum takes a second pass."""
    for arithmetic in ("fast", "double"):
        moments = blocks.reduce(partial(weighted_moments, arithmetic=arithmetic), merge)
        moments = moments._replace(data_eps=data_eps) if data_eps else moments
        scale, scaled = _scaled(moments, standardize)
        squares, about = scaled.scatter.diagonal(), scaled
        if not centre:
            require_finite_squares(np.abs(scaled.mean).clip(max=1e151) ** 2)
            about = scaled._replace(
                scatter=scaled.scatter + np.outer(scaled.weight * scaled.mean, scaled.mean)
            )
        values, vectors, clear = _leading(about, k, int(np.count_nonzero(about.scatter.diagonal())))
        if clear or moments.product_eps == EPS64:
            break
    if not clear:
        rotated = partial(_rotated_scatter, moments.mean if centre else None, scale)
        values, vectors = _refine(about.scatter, lambda by: blocks.reduce(partial(rotated, by), np.add), k)
        values = _above_rounding(values, vectors, scaled.weight, scaled.mean, squares, scaled.data_eps)
    _apply_sign_rule(vectors)
    axes = vectors.astype(axes_type, order="C").T
    return Spectrum(values, axes, moments.weight, moments.mean, scale, float(squares.sum()), moments)


def _rotated_scatter(
    mean: np.ndarray | None,
    scale: np.ndarray | None,
    rotation: np.ndarray,
    X: Matrix,
    weights: np.ndarray | None,
) -> np.ndarray:
    return Centred(X, mean, scale, weights).rotated_scatter(rotation)


def _from_gram(
    A: Centred, k: int, dtypes: tuple[np.dtype, ...]
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """The values, the right vectors, and the left ones if they are precise enough to serve as scores."""
    n = A.X.shape[0]
    rank = min(k, (n if A.weights is None else int(np.count_nonzero(A.weights))) - (A.mean is not None))
    for dtype in dtypes:
        gram = A.gram(dtype)
        values, left, clear = _leading(Moments(1, np.zeros(n), gram, EPS64, _eps(dtype)), rank, rank)
        if clear:
            break
    else:
        values, left = _refine(gram, lambda rotation: A.gram(DOUBLE, rotation), rank)
    values = np.concatenate([values, np.zeros(k - rank)])
    return values, _right_vectors(A, values, left, dtype), left if k and _is_flat(values, dtype) else None


def _from_products(
    A: Centred,
    k: int,
    dtypes: tuple[np.dtype, ...],
    budget: float,
    power: tuple[int, int] | None,
    rng: np.random.Generator | None,
) -> Eigenpairs | None:
    """Lanczos on the shorter side. None if it is too slow, or the spectrum too steep for it."""
    n, d = A.X.shape
    # A pass over dense data costs the same for any block that fits in a vector.
    block = 16 if isinstance(A.X, np.ndarray) and k <= 256 else None
    if not block and not power and k <= 64 and A.X.size + n + d < (4 * k + 48) * min(n, d):
        block = 4  # The basis outweighs the matrix, and a narrower block needs fewer vectors.
    for dtype in dtypes:

        def multiply(rows: np.ndarray, dtype: np.dtype = dtype) -> np.ndarray:
            if d <= n:
                return A.scatter_times(rows.T, dtype).T
            return A.times(A.transposed_times(rows.T, dtype), dtype).T

        # Only an approximation can spare the digits that a float32 basis costs.
        basis_type, order, eps = dtype if power else DOUBLE, min(n, d), _eps(dtype)
        found = narrow_lanczos(
            multiply, order, k, eps, max_products=budget, power=power, rng=rng, block=block, dtype=basis_type
        )
        if found is None:
            return None
        values, vectors = found
        if values[-1] > 1e-4 * values[0]:
            break
    values = np.where(values > 1e-14 * values[0], values, 0)
    if ((values > 0) & (values < 1e-11 * values[0])).any() and min(n, d) <= 4096:
        return None
    return values, vectors if d <= n else _right_vectors(A, values, vectors, dtype)


def _leading(moments: Moments, k: int, rank: int) -> tuple[np.ndarray, np.ndarray, bool]:
    """The leading eigenpairs of a scatter of at most this rank, and whether they can be trusted."""
    values, vectors = leading_eigenpairs(moments.scatter, k, moments.product_eps)
    values[rank:] = 0
    return values, vectors, not min(k, rank) or stands_clear(moments, values[:rank], vectors[:, :rank])


def _refine(scatter: np.ndarray, rotated_scatter: Callable[[np.ndarray], np.ndarray], k: int) -> Eigenpairs:
    """Resolve a steep spectrum with a second pass, in the basis that the first one found.

    There the weak directions have columns of their own, which the rounding of the strong cannot reach.
    """
    rotation = leading_eigenpairs(scatter)[1]
    graded = Moments(1, np.zeros(len(scatter)), rotated_scatter(rotation), EPS64, EPS64)
    values, axes = principal_axes(graded, k, ddof=0)
    return np.where(values > len(scatter) * (4 * EPS64) ** 2 * values[0], values, 0), rotation @ axes.T


def _above_rounding(
    values: np.ndarray, vectors: np.ndarray, weight: float, mean: np.ndarray, squares: np.ndarray, eps: float
) -> np.ndarray:
    """Zero the values that the rounding of the data could explain, and move their vectors to the end."""
    noise = weight * (eps * mean) ** 2 + 64 * len(mean) * eps**2 * squares
    if values.min(initial=math.inf) > noise.max():
        return values
    real = values > np.einsum("j,jk,jk->k", noise, vectors, vectors)
    order = np.argsort(~real, kind="stable")
    vectors[:] = vectors[:, order]
    return (values * real)[order]


def _right_vectors(A: Centred, values: np.ndarray, left: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """A' left, made orthonormal, with arbitrary directions for the zero values."""
    d, k, rank = A.X.shape[1], len(values), np.count_nonzero(values)
    vectors = np.empty((d, 0))
    if rank:
        vectors = A.transposed_times(left[:, :rank] / np.sqrt(values[:rank]), dtype)
    if not k or _is_flat(values, dtype):
        return vectors
    vectors = np.hstack([vectors, np.random.default_rng(0).standard_normal((d, k - rank)) / math.sqrt(d)])
    overlap = scatter_about((vectors,), np.zeros((1, k)), DOUBLE)
    with lapack_threads(k):
        root = inverse_cholesky(overlap, 0.01)
        return np.linalg.qr(vectors)[0] if root is None else project(vectors, root)


def _is_flat(values: np.ndarray, dtype: np.dtype) -> bool:
    """Whether the rounding of products in `dtype` leaves even the last pair nearly all its digits."""
    return bool(values[-1] > (1e-2 if dtype == SINGLE else 1e-4) * values[0])


def _apply_sign_rule(vectors: np.ndarray) -> np.ndarray:
    """Flip columns in place, and return their signs."""
    signs = canonical_signs(vectors)
    vectors *= signs
    return signs


def _eps(dtype: np.dtype) -> float:
    return EPS32 if dtype == SINGLE else EPS64
