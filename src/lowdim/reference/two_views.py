"""CCA and partial least squares in NumPy. Each takes centred views, scaled as wanted."""

import numpy as np


def cca(X: np.ndarray, Y: np.ndarray, k: int, ridges: tuple[float, float] = (0, 0)) -> tuple[np.ndarray, ...]:
    """The k canonical correlations of views of full rank, and the canonical vectors of each as columns."""
    dof = len(X) - 1
    x_white, y_white = (
        np.linalg.inv(np.linalg.cholesky(view.T @ view / dof + ridge * np.eye(view.shape[1]))).T
        for view, ridge in zip((X, Y), ridges, strict=True)
    )
    left, correlations, right = np.linalg.svd(x_white.T @ (X.T @ Y / dof) @ y_white, full_matrices=False)
    return correlations[:k], x_white @ left[:, :k], y_white @ right[:k].T


def pls_scores(X: np.ndarray, Y: np.ndarray, k: int, canonical: bool = False) -> np.ndarray:
    """X's scores (n, k) under Wold's deflation. If `canonical`, Y is deflated by its own scores."""
    scores = []
    for _ in range(k):
        left, _, right = np.linalg.svd(X.T @ Y, full_matrices=False)
        t = X @ left[:, 0]
        u = Y @ right[0] if canonical else t
        X, Y = X - np.outer(t, t @ X / (t @ t)), Y - np.outer(u, u @ Y / (u @ u))
        scores.append(t)
    return np.column_stack(scores)
