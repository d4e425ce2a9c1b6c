import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from sklearn.datasets import make_swiss_roll

from lowdim import pairwise_distances
from lowdim._routines.components import connect, open_closed_classes
from lowdim._routines.graphs import component_labels, neighbor_graph
from lowdim._routines.metrics import Metric
from lowdim._routines.neighbors.index import NeighborIndex
from tests.datasets import normal


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_many_components_get_a_minimum_spanning_tree(metric):
    X = normal(700, 3)
    index = NeighborIndex(pairwise_distances(X) if metric == "precomputed" else X, Metric(metric, {}))
    with pytest.warns(UserWarning, match="connected components"):
        joined, labels = connect(neighbor_graph(index, None, 1), index)
    assert labels.max() > 100
    shortest = minimum_spanning_tree(pairwise_distances(X)).sum()
    assert minimum_spanning_tree(joined).sum() == pytest.approx(shortest)


def test_one_closed_class_remains():
    graph = neighbor_graph(
        NeighborIndex(make_swiss_roll(3000, random_state=0)[0], Metric("euclidean", {})), None, 5
    )
    with pytest.warns(UserWarning, match="closed classes"):
        opened = open_closed_classes(graph).tocoo()
    count, labels = connected_components(opened, connection="strong")
    assert count - len(set(labels[opened.row][labels[opened.row] != labels[opened.col]])) == 1
    assert opened.data.max() == graph.data.max()
    assert np.bincount(opened.row).max() == 6


@pytest.mark.parametrize("edges_per_vertex", [0, 0.3, 0.6, 3])
@pytest.mark.parametrize("integer", [np.int32, np.int64])
def test_component_labels_are_scipys(edges_per_vertex, integer):
    graph = sp.random_array((500, 500), density=edges_per_vertex / 500, format="csr", rng=0)
    graph.data[::2] = 0  # A stored zero is an edge.
    count, labels = connected_components(graph, directed=False)
    graph.indices = graph.indices.astype(integer)
    assert component_labels(graph)[0] == count
    np.testing.assert_array_equal(component_labels(graph)[1], labels)
