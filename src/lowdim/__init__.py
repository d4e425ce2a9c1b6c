"""Fast feature extraction and dimensionality reduction, with scikit-learn's interface."""

from lowdim._manifold.geodesic import geodesic_distances
from lowdim._manifold.isomap import Isomap
from lowdim._neighbors.classifier import KNeighborsClassifier
from lowdim._neighbors.nearest import NearestNeighbors, kneighbors_graph
from lowdim._neighbors.pairwise import pairwise_distances, pairwise_kernels
from lowdim._neighbors.transformer import KNeighborsTransformer
from lowdim._runtime.report import show_config
from lowdim._runtime.settings import config_context

__version__ = "0.1.0"

__all__ = [
    "Isomap",
    "KNeighborsClassifier",
    "KNeighborsTransformer",
    "NearestNeighbors",
    "config_context",
    "geodesic_distances",
    "kneighbors_graph",
    "pairwise_distances",
    "pairwise_kernels",
    "show_config",
]
