"""A sparse matrix times a dense one, on every thread."""

import numpy as np

from lowdim._routines.arrays import Matrix
from lowdim._routines.blocks import has_plain_rows
from lowdim._runtime.cpu import loops
from lowdim._runtime.memory import aligned_empty
from lowdim._runtime.pool import map_tasks, split


def sparse_product(
    X: Matrix, dense: np.ndarray, out: np.ndarray | None = None, offset: np.ndarray | None = None
) -> np.ndarray:
    """X @ dense + offset in X's element type, for a checked CSR matrix X (n, d) and `dense` (d, k).

    For X.T @ dense, make `transposed(X)` once and pass that. It is fastest when `dense` comes from
    `aligned_empty` and its rows fill whole cache lines. `out` (n, k) must have plain rows.
    """
    (n, d), k = X.shape, dense.shape[1]
    if len(dense) != d:
        raise ValueError(f"Cannot multiply shapes {X.shape} and {dense.shape}.")
    if not has_plain_rows(dense, X.dtype):
        given, dense = dense, aligned_empty(dense.shape, X.dtype)
        dense[:] = given
    if offset is not None:
        offset = np.full(k, offset, X.dtype)
    seconds = (X.nnz + n) * (3e-10 + k * X.dtype.itemsize / 1e11)
    ranges = split(X.nnz + n, seconds)
    if out is None:
        out = (aligned_empty if len(ranges) > 1 else np.empty)((n, k), X.dtype)
    multiply, indptr = loops("sparse_product", X.dtype).multiply, X.indptr.astype(X.indices.dtype, copy=False)
    # Tasks hold equal numbers of entries, however unequal the rows are.
    cuts = [0, n]
    if len(ranges) > 1:
        cuts[1:1] = np.searchsorted(indptr + np.arange(n + 1), [start for start, _ in ranges[1:]]).tolist()

    def work(task: int) -> None:
        start, stop = cuts[task], cuts[task + 1]
        multiply(X.data, X.indices, indptr[start : stop + 1], dense, offset, out[start:stop])

    map_tasks(work, range(len(cuts) - 1))
    return out
