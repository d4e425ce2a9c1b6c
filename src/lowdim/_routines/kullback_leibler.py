"""The pass over the non-zeros that Kullback-Leibler factorisations share."""

import numpy as np
from numpy.typing import DTypeLike

from lowdim._routines.arrays import Matrix
from lowdim._routines.blocks import round_up
from lowdim._runtime.cpu import loops
from lowdim._runtime.memory import aligned_empty, padded_copy
from lowdim._runtime.pool import split


def padded_rows(values: np.ndarray, dtype: DTypeLike, n_vectors: int = 1) -> np.ndarray:
    """An aligned copy with zeros after each row, up to a multiple of `n_vectors` vectors."""
    width = round_up(values.shape[1], n_vectors * loops("kullback_leibler", np.dtype(dtype)).VECTOR_LANES)
    return padded_copy(values, width, dtype)


def balanced_rows(X: Matrix, seconds: float) -> list[slice]:
    """The rows of a CSR matrix as tasks with equal numbers of entries, for work of about `seconds`."""
    n = X.shape[0]
    starts = [start for start, _ in split(X.nnz + n, seconds)]
    cuts = np.unique([*np.searchsorted(X.indptr + np.arange(n + 1), starts), n]).tolist()
    return list(map(slice, cuts, cuts[1:]))


def ratio_product(
    X: Matrix, rows: slice, own: np.ndarray, other: np.ndarray, measure: bool = False
) -> tuple[np.ndarray, float]:
    """(X / Y)[rows] @ other for Y = own @ other.T and, with `measure`, those rows' sum of x log(x / y).

    X (n, d) is CSR; `own` (n, k) and `other` (d, k) come from `padded_rows`. Y is formed only at the stored
    entries. `own[rows]` times the product is the expected count of each component: the E-step of PLSA, and
    the numerator of NMF's multiplicative update. One call is one task, and runs on the calling thread.
    """
    out = aligned_empty(own[rows].shape, X.dtype)
    indptr = X.indptr[rows.start : rows.stop + 1].astype(X.indices.dtype, copy=False)
    kernel = loops("kullback_leibler", X.dtype)
    return out, kernel.ratio_product(indptr, X.indices, X.data, own[rows], other, measure, out)
