"""FastICA in NumPy."""

import numpy as np


def fastica_update(white: np.ndarray, unmixing: np.ndarray, contrast: str, alpha: float = 1) -> np.ndarray:
    """E[g(W z) zᵀ] - diag(E[g'(W z)]) W over the columns z of `white` (k, n)."""
    y = unmixing @ white
    if contrast == "logcosh":
        g = np.tanh(alpha * y)
        slope = alpha * (1 - g * g)
    elif contrast == "exp":
        bell = np.exp(-y * y / 2)
        g, slope = y * bell, (1 - y * y) * bell
    else:
        g, slope = y * y * y, 3 * y * y
    return g @ white.T / white.shape[1] - slope.mean(axis=1, keepdims=True) * unmixing


def fastica(
    X: np.ndarray, start: np.ndarray, contrast: str = "logcosh", tol: float = 1e-4, max_iter: int = 200
) -> np.ndarray:
    """The unmixing matrix (k, d) that undamped parallel FastICA reaches from the rotation `start` (k, k)."""

    def orthonormal(rows: np.ndarray) -> np.ndarray:
        left, _, right = np.linalg.svd(rows)
        return left @ right

    centred, k = X - X.mean(axis=0), len(start)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(X))
    whitening = (axes * np.copysign(1, axes[0]))[:, ::-1][:, :k].T / np.sqrt(variances[::-1][:k, None])
    white, rotation = whitening @ centred.T, orthonormal(start.astype(X.dtype))
    for _ in range(max_iter):
        rotation, previous = orthonormal(fastica_update(white, rotation, contrast)), rotation
        if 1 - np.abs(np.vecdot(rotation, previous)).min() < tol:
            break
    return rotation @ whitening
