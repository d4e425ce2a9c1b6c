"""Check users' arrays, so that nothing reaches a hot loop unchecked."""

import math
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn import get_config
from sklearn.utils import check_array

from lowdim._dask import refuse_dask
from lowdim._routines.arrays import Matrix, is_canonical_csr, peak_magnitude
from lowdim._routines.blocks import contiguous
from lowdim._runtime.pool import map_ranges

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


def is_plain(X: Any) -> bool:
    """Whether X needs no conversion. scikit-learn's checks take longer than most one-row calls do."""
    return type(X) is np.ndarray and X.ndim == 2 and X.dtype in _FLOATS and X.size > 0 and X.flags.aligned


def check_matrix(
    X: Any,
    name: str = "X",
    *,
    sparse: bool = False,
    allow_nan: bool = False,
    check_finite: bool = True,
    min_samples: int = 1,
) -> Matrix:
    """X as a 2-D float32 or float64 array in any layout, or as a CSR array with sorted, unique indices.

    The result may share memory with X. Pass `check_finite=False` only where a later pass over the data
    shows NaN and infinity anyway, and call `require_finite` when it does.
    """
    if not is_plain(X) or len(X) < min_samples:
        if (values := _table_of_numbers(X)) is not None and len(values) >= min_samples:
            if check_finite and values.dtype.kind == "f":
                require_finite(values, name, allow_nan=allow_nan)
            return contiguous(values, _FLOATS[0])
        refuse_dask(f"The argument {name}", X)
        if sp.issparse(X):
            if not sparse:
                raise TypeError(f"Sparse data was passed for {name}, but dense data is required.")
            X = _canonical_csr(X, name)
            if X.dtype in _FLOATS and X.shape[0] >= min_samples and X.shape[1]:
                if check_finite:
                    require_finite(X, name, allow_nan=allow_nan)
                return X
        elif np.ma.is_masked(X):
            X = X.astype(np.result_type(X.dtype, np.float32)).filled(np.nan)
        swapped_float32 = getattr(X, "dtype", None) == np.dtype(np.float32).newbyteorder()
        X = check_array(
            X,
            accept_sparse="csr",
            dtype=np.float32 if swapped_float32 else _FLOATS,
            ensure_all_finite=False,
            ensure_min_samples=min_samples,
            input_name=name,
        )
        if not sp.issparse(X):
            X = np.require(X, requirements=["A", "E"])
    if check_finite:
        require_finite(X, name, allow_nan=allow_nan)
    return X


def require_finite(X: Matrix, name: str = "X", *, allow_nan: bool = False) -> None:
    values = X if isinstance(X, np.ndarray) else X.data
    if math.isnan(peak_magnitude(values)):
        if not allow_nan and np.isnan(values).any():
            raise ValueError(f"Input {name} contains NaN. Remove or impute the missing values.")
        if np.isinf(values).any():
            raise ValueError(f"Input {name} contains infinity.")


def require_squarable(X: Matrix, name: str = "X") -> None:
    """Refuse values whose squares vanish in float64, since they would pass for constant data."""
    values = X if isinstance(X, np.ndarray) else X.data
    if values.dtype.char != "d" or not values.size or abs(values.item(values.size // 2)) > 1e-150:
        return
    # The first rows nearly always settle it.
    if not peak_magnitude(values[:32]) > 1e-150 and 0 < peak_magnitude(values) <= 1e-150:
        raise ValueError(f"The variance of {name} is too small for float64. Rescale the data.")


def require_non_negative(X: Matrix, what: str) -> None:
    """`what` completes "Negative values in data passed to". NaN passes."""
    values = X if isinstance(X, np.ndarray) else X.data
    if values.size and (lowest := _lowest(values)) < 0:
        raise ValueError(f"Negative values in data passed to {what}: the lowest is {lowest:g}.")


def require_symmetric(D: np.ndarray, what: str) -> None:
    """For a square dense matrix, up to the rounding of float32. NaN must face NaN."""
    size, n = 256, len(D)
    blocks = [(slice(i, i + size), slice(j, j + size)) for i in range(0, n, size) for j in range(i, n, size)]

    def first_fault(start: int, stop: int) -> np.ndarray | None:
        for rows, columns in blocks[start:stop]:
            upper, lower = D[rows, columns], D[columns, rows].T
            if np.array_equal(upper, lower):
                continue
            tolerance = 1e-5 * np.fmax.reduce(np.abs(upper), axis=None, initial=0)
            if not (close := np.isclose(upper, lower, rtol=0, atol=tolerance, equal_nan=True)).all():
                return np.argwhere(~close)[0] + [rows.start, columns.start]
        return None

    for fault in map_ranges(first_fault, len(blocks), D.size * 5e-10):
        if fault is not None:
            i, j = fault
            raise ValueError(
                f"{what} must be symmetric, but [{i}, {j}] is {D[i, j]:g} and [{j}, {i}] is {D[j, i]:g}."
            )


def _lowest(values: np.ndarray) -> float:
    if values.nbytes < 2**23:
        return np.fmin.reduce(values, axis=None)
    rows = values.T if values.flags.f_contiguous else values
    seconds = rows.nbytes / 4e10
    return np.fmin.reduce(map_ranges(lambda a, b: np.fmin.reduce(rows[a:b], axis=None), len(rows), seconds))


def sparse_output_class() -> type:
    """The CSR class that scikit-learn's `sparse_interface` setting asks for."""
    return sp.csr_array if get_config().get("sparse_interface") == "sparray" else sp.csr_matrix


def _table_of_numbers(X: Any) -> np.ndarray | None:
    """Integers, or a list of lists of numbers, as a matrix. These too can skip scikit-learn's checks."""
    if type(X) is list and X and type(X[0]) is list:
        X = np.asarray(X)
    elif type(X) is not np.ndarray or X.dtype.kind == "f":
        return None
    return X if X.ndim == 2 and X.size and (X.dtype.kind in "iub" or X.dtype == _FLOATS[0]) else None


def _canonical_csr(X: Matrix, name: str) -> Matrix:
    if len(X.shape) != 2:
        raise ValueError(f"Expected 2D input for {name}, got a sparse array of shape {X.shape}.")
    if type(X) in (sp.csr_array, sp.csr_matrix) and X.dtype in _FLOATS and is_canonical_csr(X):
        # What `copy.copy` does. The constructor checks again, and takes longer than a one-row call.
        checked = object.__new__(sp.csr_array)
        checked.__dict__ = vars(X).copy()
        checked.has_canonical_format = True
        return checked
    try:
        # A new container neither trusts nor changes the flags that X has cached. SciPy's own conversions
        # write out of bounds on a bad structure, so the check comes first.
        if X.format in ("csr", "csc", "bsr"):
            X = getattr(sp, f"{X.format}_array")((X.data, X.indices, X.indptr), shape=X.shape)
            X.check_format(full_check=True)
            if (X.indptr[1:] < X.indptr[:-1]).any():  # SciPy skips this when the last pointer is 0.
                raise ValueError("indptr must be a non-decreasing sequence")
        else:
            X = X.tocoo()
            X = sp.coo_array((X.data, (X.row, X.col)), shape=X.shape)
    except ValueError as error:
        raise ValueError(f"{name} has a malformed sparse structure: {error}.") from None
    if X.dtype.kind in "iu":  # Sums of repeated entries must not wrap around.
        X.data = X.data.astype(np.float64)
    X = X.tocsr()
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    X.data, X.indices, X.indptr = map(np.ascontiguousarray, (X.data, X.indices, X.indptr))
    return X


def check_scores(X: Any, n_components: int) -> np.ndarray:
    if n_components == 0 and np.shape(X)[1:] == (0,):
        return np.asarray(X, np.float64)
    scores = check_matrix(X)
    if scores.shape[1] != n_components:
        raise ValueError(f"X has {scores.shape[1]} columns, but the model has {n_components} components.")
    return scores
