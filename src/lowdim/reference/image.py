"""The two-dimensional subspace methods and the descriptors, for stacks (n, height, width)."""

import numpy as np
import scipy.linalg
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, signal


def project_images(X: np.ndarray, mean: np.ndarray, left: np.ndarray | None, right: np.ndarray) -> np.ndarray:
    """Uᵀ (X - mean) V for each image. U may be None."""
    features = (X - mean) @ right
    return features if left is None else left.T @ features


def two_d_pca(X: np.ndarray, p: int | None, k: int) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
    """The mean, U (height, p) and V (width, k). U is None if p is."""
    mean = X.mean(axis=0)
    centred = X - mean
    left = _leading(_products(centred.mT), p) if p else None
    return mean, left, _leading(_products(centred), k)


def two_d_lda(
    X: np.ndarray, y: np.ndarray, p: int | None, k: int, n_sweeps: int = 1
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
    """As `two_d_pca`. The scatter within classes must have full rank."""
    _, labels, counts = np.unique(y, return_inverse=True, return_counts=True)
    mean, means = X.mean(axis=0), np.array([X[labels == c].mean(axis=0) for c in range(len(counts))])
    residuals, gaps = X - means[labels], (means - mean) * np.sqrt(counts, dtype=mean.dtype)[:, None, None]

    def fisher(between: np.ndarray, within: np.ndarray, count: int) -> np.ndarray:
        vectors = scipy.linalg.eigh(_products(between), _products(within) / within[..., 0].size)[1]
        return vectors[:, ::-1][:, :count]

    left, right = None, fisher(gaps, residuals, k)
    if p:
        for _ in range(n_sweeps):
            left = fisher((gaps @ right).mT, (residuals @ right).mT, p)
            right = fisher(left.T @ gaps, left.T @ residuals, k)
    return mean, left, right


def two_d_lmmda(
    X: np.ndarray,
    y: np.ndarray,
    p: int | None,
    k: int,
    alpha: float = 1,
    t: float | None = None,
    n_sweeps: int = 1,
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
    """As `two_d_pca`, through N × N arrays."""
    n, mean = len(X), X.mean(axis=0)
    centred = X - mean
    flat = centred.reshape(n, -1)
    gram = flat @ flat.T
    squares = gram.diagonal()[:, None] + gram.diagonal() - 2 * gram
    similarity = np.exp(squares / -(t or squares.sum() / (n * (n - 1))))
    same = y[:, None] == y
    # Wb - alpha Ww, whose Laplacian is M.
    weights = similarity * (1 / n - same * ((1 + alpha) / same.sum(axis=1)).astype(flat.dtype))
    mixed = (weights.sum(axis=1)[:, None] * flat - weights @ flat).reshape(X.shape)
    left, right = None, _leading(_products(centred, mixed), k)
    if p:
        for _ in range(n_sweeps):
            left = _leading(_products((centred @ right).mT, (mixed @ right).mT), p)
            right = _leading(_products(left.T @ centred, left.T @ mixed), k)
    return mean, left, right


def column_sum_distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """Between two stacks of matrices: the sum over columns of the Euclidean norms of the differences."""
    return np.array([np.linalg.norm(B - matrix, axis=1).sum(axis=1) for matrix in A])


def hog(
    X: np.ndarray,
    orientations: int = 9,
    cell: tuple[int, int] = (8, 8),
    block: tuple[int, int] = (3, 3),
    norm: str = "L2-Hys",
) -> np.ndarray:
    """(n, block rows, block columns, *block, orientations), for float images."""
    down, along = np.zeros_like(X), np.zeros_like(X)
    down[:, 1:-1], along[:, :, 1:-1] = X[:, 2:] - X[:, :-2], X[:, :, 2:] - X[:, :, :-2]
    n, rows, columns = len(X), X.shape[1] // cell[0], X.shape[2] // cell[1]
    down, along = (part[:, : rows * cell[0], : columns * cell[1]] for part in (down, along))
    bins = (np.degrees(np.arctan2(down, along)) % 180 * orientations / 180).astype(int) % orientations
    cells = _histograms(bins, (rows, columns), orientations, np.hypot(down, along)) / (cell[0] * cell[1])
    blocks = np.moveaxis(sliding_window_view(cells, block, axis=(1, 2)), 3, -1)
    values = blocks.reshape(n, *blocks.shape[1:3], -1)
    if norm.startswith("L1"):
        values = (values / (values.sum(axis=-1, keepdims=True) + 1e-5)) ** (0.5 if norm == "L1-sqrt" else 1)
    else:
        values = values / np.sqrt((values**2).sum(axis=-1, keepdims=True) + 1e-10)
    if norm == "L2-Hys":
        values = np.minimum(values, 0.2)
        values /= np.sqrt((values**2).sum(axis=-1, keepdims=True) + 1e-10)
    return values.reshape(blocks.shape)


def lbp(
    X: np.ndarray, P: int = 8, R: float = 1, method: str = "default", grid: tuple[int, int] = (4, 4)
) -> np.ndarray:
    """Counts (n, *grid, bins)."""
    (_, height, width), margin, angles = X.shape, int(R) + 2, 2 * np.pi * np.arange(P) / P
    padded = np.pad(X.astype(float), ((0, 0), (margin, margin), (margin, margin)))
    bits = []
    for down, along in np.round([-R * np.sin(angles), R * np.cos(angles)], 5).T:
        v, u = (np.arange(height)[:, None] + down) % 1, (np.arange(width) + along) % 1
        near = padded[:, margin + int(down // 1) :, margin + int(along // 1) :][:, : height + 1, : width + 1]
        rows = (1 - u) * near[:, :, :-1] + u * near[:, :, 1:]
        bits.append((1 - v) * rows[:, :-1] + v * rows[:, 1:] >= X)
    if method in ("default", "ror"):
        codes, every = sum(bit * 2**p for p, bit in enumerate(bits)), np.arange(2**P)
        least = np.min([(every >> p | every << (P - p)) % 2**P for p in range(P)], axis=0)
        bins = every if method == "default" else np.unique(least, return_inverse=True)[1]
        return _histograms(bins[codes], grid, bins.max() + 1)
    ones, rises = np.sum(bits, axis=0), np.array(bits) & ~np.roll(bits, 1, axis=0)
    if method == "uniform":
        return _histograms(np.where(rises.sum(axis=0) > 1, P + 1, ones), grid, P + 2)
    codes = np.maximum(1 + (ones - 1) * P + -rises.argmax(axis=0) % P, 0)
    return _histograms(np.where(rises.sum(axis=0) > 1, P * (P - 1) + 2, codes), grid, P * (P - 1) + 3)


def gabor_kernel(frequency: float, theta: float, bandwidth: float = 1, n_stds: float = 3) -> np.ndarray:
    sigma = np.sqrt(np.log(2) / 2) / np.pi * (2**bandwidth + 1) / (2**bandwidth - 1) / frequency
    radius = int(np.ceil(n_stds * sigma * max(abs(np.cos(theta)), abs(np.sin(theta)))))
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    phase = 2 * np.pi * frequency * (x * np.cos(theta) + y * np.sin(theta))
    return np.exp(1j * phase - (x * x + y * y) / (2 * sigma**2)) / (2 * np.pi * sigma**2)


def gabor(
    X: np.ndarray, kernels: list[np.ndarray], grid: tuple[int, int] = (4, 4), pooling: str = "mean"
) -> np.ndarray:
    """(n, kernels, *grid), for float images."""
    pooled = []
    for kernel in kernels:
        padded = np.pad(X, [(0, 0)] + [(len(kernel) // 2,) * 2] * 2, mode="symmetric")
        responses = signal.fftconvolve(
            padded, kernel[None].astype(np.result_type(X, 1j)), "valid", axes=(1, 2)
        )
        pooled.append(pool(np.abs(responses), grid, pooling))
    return np.stack(pooled, axis=1)


def harris(
    X: np.ndarray, k: float = 0.05, sigma: float = 1, grid: tuple[int, int] = (4, 4), pooling: str = "max"
) -> np.ndarray:
    """(n, *grid), for float images."""
    down, along = (
        ndimage.correlate1d(ndimage.correlate1d(X, [-1, 0, 1], a), [1, 2, 1], 3 - a) for a in (1, 2)
    )
    a, b, c = (ndimage.gaussian_filter(z, (0, sigma, sigma)) for z in (down**2, down * along, along**2))
    return pool(a * c - b * b - k * (a + c) ** 2, grid, pooling)


def hu_moments(X: np.ndarray) -> np.ndarray:
    """(n, 7), from the complex moments of z = row + i column. No image may be blank."""
    mass, z = X.sum(axis=(1, 2), dtype=float), np.arange(X.shape[1])[:, None] + 1j * np.arange(X.shape[2])
    z = z - (np.einsum("nij,ij->n", X, z) / mass)[:, None, None]
    once = X * z
    twice = once * z
    c11, c20 = (np.einsum("nij,nij->n", once, last) / mass**2 for last in (z.conj(), z))
    c21, c30 = (np.einsum("nij,nij->n", twice, last) / mass**2.5 for last in (z.conj(), z))
    skew, sixth = c30 * c21.conj() ** 3, c20 * c21.conj() ** 2
    return np.stack([c11.real, *np.abs([c20, c30, c21]) ** 2, skew.real, sixth.real, skew.imag], axis=1)


def pool(maps: np.ndarray, grid: tuple[int, int], pooling: str) -> np.ndarray:
    """The "mean" or "max" of each cell of each map."""
    rows, columns = (np.arange(k + 1) * side // k for side, k in zip(maps.shape[1:], grid, strict=True))
    fold = np.add if pooling == "mean" else np.maximum
    pooled = fold.reduceat(fold.reduceat(maps, rows[:-1], axis=1), columns[:-1], axis=2)
    return pooled / np.outer(np.diff(rows), np.diff(columns)) if pooling == "mean" else pooled


def _histograms(
    bins: np.ndarray, grid: tuple[int, int], n_bins: int, weights: np.ndarray | None = None
) -> np.ndarray:
    row, column = (
        ((np.arange(side) + 1) * k - 1) // side for side, k in zip(bins.shape[1:], grid, strict=True)
    )
    cells = (np.arange(len(bins))[:, None, None] * grid[0] + row[:, None]) * grid[1] + column
    size, weights = len(bins) * grid[0] * grid[1] * n_bins, None if weights is None else weights.ravel()
    return np.bincount((cells * n_bins + bins).ravel(), weights, size).reshape(len(bins), *grid, n_bins)


def _products(A: np.ndarray, B: np.ndarray | None = None) -> np.ndarray:
    """The sum of Aiᵀ Bi, as one product. B is A by default."""
    rows = A.reshape(-1, A.shape[2])
    return rows.T @ (rows if B is None else B.reshape(rows.shape))


def _leading(matrix: np.ndarray, k: int) -> np.ndarray:
    return np.ascontiguousarray(np.linalg.eigh(matrix)[1][:, ::-1][:, :k])
