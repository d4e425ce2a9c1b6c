"""Shortest-path distances in a user's graph."""

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from lowdim._base.data import check_matrix, require_non_negative
from lowdim._routines.arrays import Matrix
from lowdim._routines.geodesics import geodesics
from lowdim._runtime.scope import running


def geodesic_distances(
    graph: Matrix, sources: ArrayLike | None = None, *, n_jobs: int | None = None
) -> np.ndarray:
    """The lengths of the shortest paths in an undirected graph.

    Parameters
    ----------
    graph : sparse matrix of shape (n, n)
        Each stored entry is an edge of that non-negative length, a stored zero included. Edges run both
        ways; where both directions are stored, the shorter counts.
    sources : int or array-like of int, optional
        The vertices to start from. By default all, and the result is exactly symmetric.
    n_jobs : int, optional
        Threads. By default every usable core.

    Returns
    -------
    ndarray of shape (n_sources, n), or (n,) for a single integer
        Infinity where there is no path. float32 if the graph is, else float64.

    Examples
    --------
    >>> from lowdim import geodesic_distances, kneighbors_graph
    >>> corner = kneighbors_graph([[0, 0], [3, 0], [3, 4]], 1, mode="distance")
    >>> geodesic_distances(corner, sources=[0])
    array([[0., 3., 7.]])
    """
    if not sp.issparse(graph):
        raise ValueError("graph must be a SciPy sparse matrix: in a dense one, 0 could be a length or a gap.")
    graph = check_matrix(graph, "graph", sparse=True)
    n = graph.shape[0]
    if graph.shape[1] != n or n >= 2**31:
        raise ValueError(f"graph must be square, with fewer than 2**31 vertices; got shape {graph.shape}.")
    require_non_negative(graph, "geodesic_distances as edge lengths")
    with running(n_jobs):
        if sources is None:
            return geodesics(graph, None, graph.dtype)
        starts = np.asarray(sources)
        if starts.ndim > 1 or starts.dtype.kind not in "iu" or not starts.size:
            raise ValueError("sources must be a vertex number or a non-empty list of them.")
        if starts.min() < 0 or starts.max() >= n:
            raise ValueError(f"sources must be between 0 and {n - 1}; got {starts.min()} to {starts.max()}.")
        return geodesics(graph, starts.ravel().astype(np.int64), graph.dtype).reshape(*starts.shape, n)
