"""Leading singular values and right singular vectors, by the route that suits the shape."""

import numpy as np

from lowdim._routines.arrays import Matrix
from lowdim._routines.eigen import canonical_signs, largest_eigenpairs
from lowdim._routines.projection import project


def truncated_svd(
    X: Matrix, k: int, *, n_iter: int | None = None, rng: np.random.Generator | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The k largest singular values of X, and its orthonormal right vectors (k, d), both float64.

    X is a finite dense or CSR matrix and k <= min(X.shape). The left vectors times the values are
    `project(X, axes.T)`. `n_iter` allows an approximation as good as that many randomised power iterations.
    """
    transposed = X.T if isinstance(X, np.ndarray) else X.T.tocsr()

    def multiply(rows: np.ndarray) -> np.ndarray:
        return project(transposed, project(X, rows.T, dtype=np.float64), dtype=np.float64).T

    values, vectors = largest_eigenpairs(multiply, X.shape[1], k, 1e-8 if n_iter is None else 1e-2)
    return np.sqrt(values.clip(0)), (vectors * canonical_signs(vectors)).T
