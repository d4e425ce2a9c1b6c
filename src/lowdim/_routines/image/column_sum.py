"""The distance of two-dimensional PCA: the sum over columns of the Euclidean norms of the differences."""

import numpy as np

from lowdim._routines.keys import KeyBlocks
from lowdim._routines.metrics import peak_of, safe_scale, scaled
from lowdim._routines.panels import pack
from lowdim._runtime.cpu import loops


class ColumnSums:
    """Exact float64 distances to the rows of Y. Each row is a matrix of `n_columns`, flattened row by row."""

    def __init__(self, Y: np.ndarray, n_columns: int) -> None:
        self._scale, self._n_columns = safe_scale(peak_of(Y)), n_columns
        self._packed = pack(np.ascontiguousarray(Y), np.float64, scale=self._scale)

    def blocks_from(self, X: np.ndarray) -> KeyBlocks:
        kernel = loops("column_sum")

        def fill(first: int, out: np.ndarray) -> None:
            queries = np.ascontiguousarray(scaled(X[first : first + len(out)], self._scale), np.float64)
            kernel.fill(queries, self._packed, self._n_columns, out)
            if self._scale != 1:
                with np.errstate(over="ignore"):
                    out /= self._scale

        return KeyBlocks(fill, X.size * self._packed.n_rows * 5e-11)
