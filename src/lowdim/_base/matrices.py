"""Check the input of metric="column_sum", whose items are matrices."""

from typing import Any

import numpy as np

from lowdim._base.parameters import integer


def column_count(shape: tuple[int, ...], params: dict[str, Any]) -> int:
    """The columns of each item, from a stack's shape or from the metric's parameters."""
    n_columns: Any = params.get("n_columns", shape[2] if len(shape) == 3 else None)
    if params.keys() - {"n_columns"} or n_columns is None:
        raise ValueError(
            "metric='column_sum' takes matrices (n, rows, columns), as flatten=False gives them, or flat "
            "rows with the parameter n_columns, and no other parameter."
        )
    integer(1).check("n_columns", n_columns)
    return int(n_columns)


def flattened(X: Any, n_columns: int) -> Any:
    """A stack of matrices as rows. Anything else is returned as it is."""
    if len(shape := np.shape(X)) != 3:
        return X
    if shape[2] != n_columns:
        raise ValueError(f"Expected matrices of {n_columns} columns; got X of shape {shape}.")
    return np.reshape(X, (shape[0], shape[1] * shape[2]))
