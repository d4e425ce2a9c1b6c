"""How much of the data's neighbourhoods and distances an embedding keeps."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lowdim._base.data import check_matrix
from lowdim._base.distances import require_distances
from lowdim._base.parameters import BOOLEAN, integer
from lowdim._routines.agreement import agreement
from lowdim._routines.arrays import Matrix
from lowdim._routines.metrics import Metric, resolve_metric
from lowdim._routines.neighbors.index import NeighborIndex
from lowdim._routines.ranks import neighbor_ranks
from lowdim._runtime.scope import running


def trustworthiness(
    X: ArrayLike,
    X_embedded: ArrayLike,
    *,
    n_neighbors: int = 5,
    metric: str | Callable[..., float] = "euclidean",
    metric_params: dict[str, Any] | None = None,
    n_jobs: int | None = None,
) -> float:
    """How far the neighbours in the embedding are true neighbours: 1 at best, about 0.5 by chance.

    Each of a row's k embedded neighbours costs as much as its rank in X exceeds k. The score is
    1 − 2 × cost / (n k (2n − 3k − 1)). Equal distances are ranked by index.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The data, or with ``metric="precomputed"`` a dense, symmetric matrix of distances.
    X_embedded : array-like of shape (n_samples, n_components)
        Its distances are Euclidean.
    n_neighbors : int, default=5
        k, which must be below n_samples / 2.
    metric : str or callable, default="euclidean"
        The distance in X, as in `lowdim.pairwise_distances`.
    metric_params : dict, optional
        Arguments of the metric.
    n_jobs : int, optional
        Threads. By default every usable core.

    References
    ----------
    Venna and Kaski (2001). Neighborhood preservation in nonlinear projection methods: an experimental study.

    Examples
    --------
    >>> from lowdim.quality import trustworthiness
    >>> X = [[0], [1], [3], [7], [15]]
    >>> trustworthiness(X, X, n_neighbors=1), trustworthiness(X, [[0], [1], [3], [7], [-2]], n_neighbors=1)
    (1.0, 0.8)
    """
    with running(n_jobs):
        data, embedding = _check(X, X_embedded, metric, metric_params)
        return _rank_score(embedding, data, n_neighbors)


def continuity(
    X: ArrayLike,
    X_embedded: ArrayLike,
    *,
    n_neighbors: int = 5,
    metric: str | Callable[..., float] = "euclidean",
    metric_params: dict[str, Any] | None = None,
    n_jobs: int | None = None,
) -> float:
    """How far the true neighbours stay near in the embedding: `trustworthiness` with the spaces swapped.

    The parameters are those of `trustworthiness`. A precomputed X may also be a sparse graph of distances.

    Examples
    --------
    >>> from lowdim.quality import continuity
    >>> continuity([[0], [1], [3], [7], [-2]], [[0], [1], [3], [7], [15]], n_neighbors=1)
    0.8
    """
    with running(n_jobs):
        return _rank_score(*_check(X, X_embedded, metric, metric_params, graph=True), n_neighbors)


def neighbor_recall(
    X: ArrayLike,
    X_embedded: ArrayLike,
    *,
    n_neighbors: int = 5,
    metric: str | Callable[..., float] = "euclidean",
    metric_params: dict[str, Any] | None = None,
    n_jobs: int | None = None,
) -> float:
    """The share of each row's k nearest neighbours that are also among its k nearest in the embedding.

    The parameters are those of `trustworthiness`, but k need only be below n_samples, and a precomputed X may
    also be a sparse graph of distances.

    Examples
    --------
    >>> from lowdim.quality import neighbor_recall
    >>> neighbor_recall([[0], [1], [3], [7], [15]], [[0], [1], [3], [7], [-2]], n_neighbors=1)
    0.8
    """
    integer(1).check("n_neighbors", n_neighbors)
    with running(n_jobs):
        spaces = _check(X, X_embedded, metric, metric_params, graph=True)
        both = np.sort(np.hstack([space.neighbors(n_neighbors) for space in spaces]), axis=1)
    return float(2 * np.count_nonzero(both[:, 1:] == both[:, :-1]) / both.size)


def stress(
    X: ArrayLike,
    X_embedded: ArrayLike,
    *,
    normalized: bool = True,
    rescale: bool = False,
    metric: str | Callable[..., float] = "euclidean",
    metric_params: dict[str, Any] | None = None,
    n_jobs: int | None = None,
) -> float:
    """The mismatch between the distances in X and in the embedding, over all pairs: 0 at best.

    Parameters
    ----------
    X, X_embedded, metric, metric_params, n_jobs
        As in `trustworthiness`. A distance that is NaN is left out.
    normalized : bool, default=True
        Give Kruskal's Stress-1: the root of the raw stress over the sum of squared embedded distances.
        If False, give the raw stress, the sum of squared differences.
    rescale : bool, default=False
        First scale the embedding to the size that makes the result least. Use it for methods whose
        coordinates have no unit.

    Examples
    --------
    >>> from lowdim.quality import stress
    >>> X, doubled = [[0], [1], [3]], [[0], [2], [6]]
    >>> stress(X, doubled), stress(X, doubled, normalized=False), stress(X, doubled, rescale=True)
    (0.5, 14.0, 0.0)
    """
    BOOLEAN.check("normalized", normalized)
    BOOLEAN.check("rescale", rescale)
    with running(n_jobs):
        data, embedding = _check(X, X_embedded, metric, metric_params, missing=True)
        sums = agreement(*data, embedding.rows, keep_size=not rescale)
    given, (_, spread, mixed, raw) = float(sums.given[1]), sums.embedded[0].tolist()
    if rescale:
        raw, spread = max(given - mixed * mixed / (spread or 1), 0), given
    if not normalized:
        return raw / sums.scale / sums.scale
    return math.sqrt(raw / spread) if spread else math.inf if raw else 0.0


def residual_variance(
    X: ArrayLike,
    X_embedded: ArrayLike,
    *,
    metric: str | Callable[..., float] = "euclidean",
    metric_params: dict[str, Any] | None = None,
    n_jobs: int | None = None,
) -> float:
    """1 − r², for the correlation r between the distances in X and in the embedding: 0 at best.

    The parameters are those of `trustworthiness`. A distance that is NaN is left out.

    Examples
    --------
    >>> from lowdim.quality import residual_variance
    >>> round(residual_variance([[0], [1], [3]], [[0], [2], [3]]), 6)
    0.75
    """
    with running(n_jobs):
        data, embedding = _check(X, X_embedded, metric, metric_params, missing=True)
        return float(agreement(*data, embedding.rows, keep_size=False).residual_variances()[0])


class _Space(NamedTuple):
    rows: Matrix
    metric: Metric

    def neighbors(self, k: int) -> np.ndarray:
        return np.ascontiguousarray(NeighborIndex(*self).nearest(None, k)[1], np.int64)


def _check(
    X: Any,
    X_embedded: Any,
    metric: Any,
    params: dict[str, Any] | None,
    graph: bool = False,
    missing: bool = False,
) -> tuple[_Space, _Space]:
    given = metric == "precomputed"
    allow_nan = metric == "nan_euclidean" or (given and missing)
    rows = check_matrix(X, sparse=graph or not given, allow_nan=allow_nan, min_samples=2)
    points = check_matrix(X_embedded, "X_embedded")
    if rows.shape[0] != len(points):
        raise ValueError(f"X has {rows.shape[0]} rows, but X_embedded has {len(points)}.")
    if given:
        require_distances(rows)
    return _Space(rows, resolve_metric(metric, params or {}, rows)), _Space(points, Metric("euclidean", {}))


def _rank_score(near: _Space, ranked: _Space, k: int) -> float:
    """Rank the neighbours of one space in the other."""
    integer(1).check("n_neighbors", k)
    n, k = near.rows.shape[0], int(k)
    if k >= n / 2:
        raise ValueError(f"n_neighbors ({k}) should be less than n_samples / 2 ({n / 2}).")
    cost = int((neighbor_ranks(*ranked, near.neighbors(k)) - k).clip(0).sum())
    return 1 - 2 * cost / (n * k * (2 * n - 3 * k - 1))
