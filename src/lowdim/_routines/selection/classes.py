"""The means and covariances of classes, in units of each column's total spread."""

import math
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from functools import cached_property

import numpy as np

from lowdim._routines.arrays import Matrix
from lowdim._routines.blocks import DOUBLE, has_plain_rows
from lowdim._routines.moments import EPS64
from lowdim._routines.scatter import scatter_about
from lowdim._routines.selection.class_moments import class_moments, class_products
from lowdim._routines.selection.columns import dense_columns
from lowdim._runtime.blas import blas_threads
from lowdim._runtime.memory import require_memory

FEWER_COLUMNS = "Keep fewer columns first, as with SelectKBest(fisher_score)."
# A pass over X for one row of a scatter matrix costs as much as this many rows of the whole product.
_PASS_COST = 30
# Fewer take less time in NumPy than setting up the tiles does.
_FEW_PRODUCTS = 2e5


class Classes:
    """Column-wise moments of labelled rows. Every label in range(labels.max() + 1) occurs.

    X is finite CSR, or an aligned array of float32, float64 or uint8.

    Constant columns are set aside: `columns` lists the others, and `gaps` (class mean less overall mean) and
    `variances` are (classes, columns). With `standardise=False`, all columns stay, in their own units.
    """

    def __init__(self, X: Matrix, labels: np.ndarray, *, standardise: bool = True) -> None:
        self.labels, self.counts = labels, np.bincount(labels)
        self.priors = self.counts / len(labels)
        gaps, variances, total = self._measure(X)
        units = _safe_units(X, total) if standardise else None
        if units is not None:
            gaps, variances, total = self._measure(
                X * units if isinstance(X, np.ndarray) else X.multiply(units).tocsr()
            )
        spread = np.sqrt(total) if standardise else np.ones(len(total))
        self.columns = (spread > standardise * EPS64 * np.abs(self.means[0])).nonzero()[0]
        self.scale = 1 / spread[self.columns]
        self.spread = (spread if units is None else spread / units)[self.columns]
        self.gaps = gaps.take(self.columns, axis=1) * self.scale
        self.variances = variances.take(self.columns, axis=1) * self.scale**2

    @np.errstate(over="ignore", invalid="ignore")
    def _measure(self, X: Matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        self.X = X
        self.means, squares = class_moments(X, self.labels, self.counts)
        gaps, variances = mean_gaps(self.means, self.priors), squares / self.counts[:, None]
        return gaps, variances, np.einsum("c,cj->j", self.priors, variances + gaps * gaps)

    @property
    def within(self) -> np.ndarray:
        return np.einsum("c,cj->j", self.priors, self.variances)

    @property
    def between(self) -> np.ndarray:
        return np.einsum("c,cj,cj->j", self.priors, self.gaps, self.gaps)

    @property
    def is_wide(self) -> bool:
        return len(self.labels) < len(self.columns)

    @cached_property
    def residuals(self) -> np.ndarray:
        """The rows less their class means."""
        require_memory(24 * math.prod(self.X.shape), "A standardised copy of X", FEWER_COLUMNS)
        residuals = self.means[self.labels]
        np.subtract(self.X if isinstance(self.X, np.ndarray) else self.X.toarray(), residuals, out=residuals)
        if len(self.columns) < self.X.shape[1]:
            residuals = residuals.take(self.columns, axis=1)
        residuals *= self.scale
        return residuals

    def centred(self) -> np.ndarray:
        return self.residuals + self.gaps[self.labels]

    def only(self, members: np.ndarray) -> "Classes":
        """The classes over `columns[members]`, which are made dense and not measured again."""
        part, kept = copy(self), self.columns[members]
        vars(part).pop("residuals", None)
        part.X, part.means, part.columns = (
            dense_columns(self.X, kept),
            self.means.take(kept, 1),
            np.arange(len(kept)),
        )
        part.scale, part.spread = self.scale[members], self.spread[members]
        part.gaps, part.variances = self.gaps.take(members, 1), self.variances.take(members, 1)
        return part

    def narrowed(self) -> "Classes":
        """Wide data turned into the span of its rows. The ridge is round, so no criterion changes."""
        if not self.is_wide:
            return self
        with algebra_threads(len(self.labels)):
            rows = np.ascontiguousarray(np.transpose(np.linalg.qr(self.centred().T, mode="r")))
        return Classes(rows, self.labels, standardise=False)


class Covariances:
    """A stack of covariance matrices: one for each class or, if `pooled`, the within-class and the total.

    Where the rows take less memory than the matrices would, entries are computed as they are asked for.
    """

    def __init__(self, classes: Classes, pooled: bool) -> None:
        self.classes, self.pooled = classes, pooled
        self.diagonals = classes.variances
        if pooled:
            self.diagonals = np.array([within := classes.within, within + classes.between])
        self._counts = np.array([len(classes.labels)]) if pooled else classes.counts
        self._from_rows = len(classes.labels) < len(self._counts) * classes.X.shape[1]
        self._by_passes = False
        self._weighted_gaps = classes.gaps * classes.priors[:, None]

    def expect(self, n_rows: int) -> None:
        """Say how many single rows will be asked for. If few, a pass for each beats forming the matrices."""
        X = self.classes.X
        self._by_passes = n_rows * _PASS_COST < X.shape[1] and has_plain_rows(X, X.dtype)

    def rows(self, which: slice, *, from_rows: bool = False) -> np.ndarray:
        """Some rows of every matrix."""
        classes = self.classes
        if from_rows or self._from_rows:
            rows = np.array([part[:, which].T @ part for part in self._residuals])
        else:
            rows = self._scatter_rows(classes.columns[which]).take(classes.columns, axis=2)
            rows *= classes.scale
            rows *= classes.scale[which, None]
        rows /= self._counts[:, None, None]
        if self.pooled:
            return np.concatenate([rows, rows + classes.gaps[:, which].T @ self._weighted_gaps])
        return rows

    def matrices(self) -> np.ndarray:
        self._require_memory(2 * len(self.diagonals) + 4, len(self.classes.columns))
        n, d = self.classes.X.shape
        return self.rows(slice(None), from_rows=n * d * (d + 30) < _FEW_PRODUCTS)

    def total(self) -> np.ndarray:
        """The covariance of all rows, from those of the classes."""
        classes = self.classes
        return np.einsum("c,cij->ij", classes.priors, self.matrices()) + classes.gaps.T @ self._weighted_gaps

    def _scatter_rows(self, columns: np.ndarray) -> np.ndarray:
        if not self._by_passes or len(columns) > 1:
            return self._scatters[:, columns]
        rows = class_products(self.classes.X, self.classes.labels, self.classes.means, columns[0])[:, None]
        return rows.sum(axis=0, keepdims=True) if self.pooled else rows

    @cached_property
    def _residuals(self) -> list[np.ndarray]:
        residuals, labels = self.classes.residuals, self.classes.labels
        return [residuals] if self.pooled else [residuals[labels == c] for c in range(len(self._counts))]

    @cached_property
    def _scatters(self) -> np.ndarray:
        X, labels, means = self.classes.X, self.classes.labels, self.classes.means
        if self.pooled:
            return scatter_about((X,), means, DOUBLE, labels)[None]
        self._require_memory(2 * len(means), X.shape[1])

        def scatter(c: int) -> np.ndarray:
            rows = (labels == c).nonzero()[0]
            is_by_rows = isinstance(X, np.ndarray) and X.flags.c_contiguous  # Else `take` copies all of X.
            return scatter_about((X.take(rows, axis=0) if is_by_rows else X[rows],), means[c, None], DOUBLE)

        return np.array([scatter(c) for c in range(len(means))])

    @staticmethod
    def _require_memory(count: int, d: int) -> None:
        require_memory(8 * count * d * d, f"Working with the covariances of {d:,} columns", FEWER_COLUMNS)


def algebra_threads(order: int) -> AbstractContextManager[None]:
    """One BLAS thread unless matrices are large. Its triangular solves wake the others at any size."""
    return blas_threads(1) if order <= 1200 else nullcontext()


def mean_gaps(means: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """Class means less the overall mean; exactly 0 where they agree."""
    gaps = means - means[0]
    return gaps - np.einsum("c,cj->j", priors, gaps)


def _safe_units(X: Matrix, variances: np.ndarray) -> np.ndarray | None:
    """Powers of two for the columns whose squares leave float64's range, if there are any."""
    if X.dtype != DOUBLE or (is_safe := (variances > 1e-200) & (variances < 1e200)).all():
        return None
    suspects = np.flatnonzero(~is_safe)
    peaks = abs(X[:, suspects]).max(axis=0)
    exponents = np.frexp(peaks if isinstance(peaks, np.ndarray) else peaks.toarray().ravel())[1]
    if np.abs(exponents).max() < 250:
        return None
    units = np.ones(X.shape[1])
    units[suspects] = np.ldexp(1.0, np.minimum(-exponents, 1022))
    return units
