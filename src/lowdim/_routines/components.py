"""Join the connected components, or the closed classes, of a neighbour graph."""

import warnings

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components, dijkstra, minimum_spanning_tree

from lowdim._routines.arrays import Matrix, with_values
from lowdim._routines.graphs import component_labels, undirected, with_edges
from lowdim._routines.neighbors.index import NeighborIndex

# Links between all pairs of more components than this would outnumber the graph's own edges.
_MOST_FULLY_LINKED = 100
# To find those links, each row searches every larger component. This many searches take some seconds.
_MOST_SEARCHES = 5_000_000


def connect(graph: Matrix, index: NeighborIndex, *, required: bool = True) -> tuple[Matrix, np.ndarray]:
    """Join the components of the index's own graph by their shortest links, and warn.

    Returns the graph and each row's component before joining. A precomputed graph may hold no such links:
    that is an error if joining is `required`, and otherwise `graph` itself is returned, with no warning.
    """
    count, labels = component_labels(graph)
    if count == 1:
        return graph, labels
    sizes = np.bincount(labels)
    by_size = np.argsort(np.argsort(-sizes, kind="stable"))
    every_pair = count <= _MOST_FULLY_LINKED and by_size @ sizes <= max(_MOST_SEARCHES, 2 * len(labels))
    if every_pair or (index.metric.name == "precomputed" and sp.issparse(index.X)):
        rows, columns, lengths = _shortest_links(index, by_size[labels], count)
    else:
        rows, columns, lengths = _spanning_links(index, labels, count)
    # Ranks stand in for lengths, since the spanning tree would drop a zero.
    by_length = np.argsort(lengths, kind="stable")
    ranks = np.arange(1.0, len(lengths) + 1)
    tree = minimum_spanning_tree(
        sp.csr_array((ranks, (labels[rows[by_length]], labels[columns[by_length]])), shape=(count, count))
    )
    if tree.nnz < count - 1:
        if not required:
            return graph, labels
        raise ValueError(
            f"The precomputed graph falls into {count - tree.nnz} connected components, with no distance "
            "between them. Build it with more neighbors, or pass the data or a dense distance matrix."
        )
    warnings.warn(
        f"The neighbors graph has {count} connected components, which were joined by their shortest links; "
        "see component_labels_. More neighbors would avoid this.",
        stacklevel=4,
    )
    used = by_length if every_pair else by_length[tree.data.astype(np.intp) - 1]
    return with_edges(graph, rows[used], columns[used], lengths[used]), labels


def open_closed_classes(graph: Matrix) -> Matrix:
    """Reverse some edges of a connected directed graph, keeping the originals, until one class is closed.

    A closed class is a strongly connected set that no edge leaves. Each row with no path to the largest
    strongly connected set gains at most one edge: the first step of its shortest way there.
    """
    count, labels = connected_components(graph, connection="strong")
    if count == 1:
        return graph
    sources = np.repeat(labels, np.diff(graph.indptr))
    n_closed = count - len(np.unique(sources[sources != labels[graph.indices]]))
    if n_closed == 1:
        return graph
    warnings.warn(
        f"The neighbors graph has {n_closed} closed classes, groups of rows with no neighbor outside the "
        "group. Links were added until one remained. More neighbors would avoid this.",
        stacklevel=4,
    )
    root = np.argmax(labels == np.bincount(labels).argmax())
    cut_off = np.isinf(dijkstra(graph.T, indices=root, unweighted=True))
    edges = undirected(graph)
    steps = dijkstra(edges, indices=np.flatnonzero(~cut_off), min_only=True, return_predecessors=True)[1]
    rows = np.flatnonzero(cut_off)
    stored = with_values(graph, np.ones(graph.nnz, bool))
    rows = rows[~stored[rows, steps[rows]]]
    return with_edges(graph, rows, steps[rows], edges[rows, steps[rows]])


def _nearest_among(
    index: NeighborIndex, rows: np.ndarray, among: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each of `rows`, the nearest row of `among` and its distance."""
    if index.metric.name != "precomputed":
        lengths, nearest = map(np.ravel, index.subset(among).nearest(index.X[rows], 1))
        return among[nearest], lengths
    nearest = np.array([among[index.X[row, among].argmin()] for row in rows])
    return nearest, index.X[rows, nearest].astype(np.float64)


def _shortest_links(index: NeighborIndex, labels: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    """The ends and length of the shortest known link between each pair of components, the largest first."""
    if index.metric.name == "precomputed" and sp.issparse(index.X):
        stored = index.X.tocoo()
        return _shortest_by_pair(stored.row, stored.col, stored.data.astype(np.float64), labels, count)
    links = []
    for component in range(count - 1):
        smaller = np.flatnonzero(labels > component)
        nearest = _nearest_among(index, smaller, np.flatnonzero(labels == component))
        links.append(_shortest_by_pair(smaller, *nearest, labels, count))
    return tuple(np.concatenate(parts) for parts in zip(*links, strict=True))


def _spanning_links(index: NeighborIndex, labels: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    """Links that hold a minimum spanning tree of the components, by Borůvka's rounds, in O(n) memory."""
    groups, n_groups, links = labels, count, []
    # How near each row can be to another group. Groups only merge, so a bound holds in later rounds.
    bounds = np.zeros(len(labels))
    while n_groups > 1:
        rows, columns, lengths = _links_out(index, groups, n_groups, bounds)
        links.append((rows, columns, lengths))
        joined = sp.csr_array((np.ones(len(rows)), (groups[rows], groups[columns])), (n_groups, n_groups))
        n_groups, merged = component_labels(joined)
        groups = merged[groups]
    rows, columns, lengths = (np.concatenate(parts) for parts in zip(*links, strict=True))
    return _shortest_by_pair(rows, columns, lengths, labels, count)


def _links_out(
    index: NeighborIndex, groups: np.ndarray, count: int, bounds: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The shortest link out of each group but the largest. It raises `bounds` in place.

    Two groups differ in some bit of their numbers, so a search across each bit meets every pair.
    """
    largest = groups == np.bincount(groups).argmax()
    small = np.flatnonzero(~largest)
    own, floor = groups[small], bounds[small]
    targets, lengths = _nearest_among(index, small, np.flatnonzero(largest))
    best = np.full(count, np.inf)
    for bit in range((count - 1).bit_length()):
        for side in (0, 1):
            np.fmin.at(best, own, lengths)
            here = (own >> bit) & 1 == side
            asking = np.flatnonzero(here & (floor < best[own]))
            if len(asking) and not here.all():
                nearest, distances = _nearest_among(index, small[asking], small[~here])
                closer = distances < lengths[asking]
                targets[asking[closer]], lengths[asking[closer]] = nearest[closer], distances[closer]
    np.fmin.at(best, own, lengths)
    bounds[small] = np.where(floor < best[own], lengths, floor)
    by_length = np.argsort(lengths, kind="stable")
    shortest = by_length[np.unique(own[by_length], return_index=True)[1]]
    return small[shortest], targets[shortest], lengths[shortest]


def _shortest_by_pair(
    rows: np.ndarray, columns: np.ndarray, lengths: np.ndarray, labels: np.ndarray, count: int
) -> tuple[np.ndarray, ...]:
    a, b = labels[rows].astype(np.int64), labels[columns]
    crossing = np.flatnonzero((a != b) & np.isfinite(lengths))
    crossing = crossing[np.argsort(lengths[crossing], kind="stable")]
    pairs = (np.maximum(a, b) * count + np.minimum(a, b))[crossing]
    best = crossing[np.unique(pairs, return_index=True)[1]]
    return rows[best], columns[best], lengths[best]
