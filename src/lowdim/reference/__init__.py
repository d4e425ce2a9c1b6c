"""Short NumPy and SciPy definitions of what the hot loops compute.

They are the tests' oracle and the benchmarks' baseline. They check no input, and lowdim never calls them.
"""

from lowdim.reference.geometry import (
    classical_scaling,
    geodesic_distances,
    isomap,
    kneighbors,
    kneighbors_graph,
    pairwise_distances,
    pairwise_kernels,
    place,
    radius_neighbors,
    residual_variances,
)

__all__ = [
    "classical_scaling",
    "geodesic_distances",
    "isomap",
    "kneighbors",
    "kneighbors_graph",
    "pairwise_distances",
    "pairwise_kernels",
    "place",
    "radius_neighbors",
    "residual_variances",
]
