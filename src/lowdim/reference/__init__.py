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
from lowdim.reference.ica import fastica, fastica_update
from lowdim.reference.linear import (
    class_scatter,
    direct_discriminants,
    fisher_discriminants,
    latent_posteriors,
    principal_components,
    probabilistic_pca,
    project,
    sparse_product,
)
from lowdim.reference.nmf import (
    beta_divergence,
    hals_update,
    multiplicative_update,
    nmf_coefficients,
    nndsvd,
    ratio_product,
    weighted_hals_update,
)
from lowdim.reference.recommender import (
    als,
    biased_factors,
    implicit_als,
    implicit_factors,
    implicit_loss,
    rating_factors,
    top_products,
)
from lowdim.reference.scaling import (
    disparities,
    landmark_scaling,
    neighbor_ranks,
    smacof,
    stress,
    trustworthiness,
)
from lowdim.reference.spectral import (
    laplacian_eigenmap,
    locality_preserving_projection,
    locally_linear_embedding,
    smallest_eigenpairs,
)
from lowdim.reference.two_views import cca, pls_scores

__all__ = [
    "als",
    "beta_divergence",
    "biased_factors",
    "cca",
    "class_scatter",
    "classical_scaling",
    "direct_discriminants",
    "disparities",
    "fastica",
    "fastica_update",
    "fisher_discriminants",
    "geodesic_distances",
    "hals_update",
    "implicit_als",
    "implicit_factors",
    "implicit_loss",
    "isomap",
    "kneighbors",
    "kneighbors_graph",
    "landmark_scaling",
    "laplacian_eigenmap",
    "latent_posteriors",
    "locality_preserving_projection",
    "locally_linear_embedding",
    "multiplicative_update",
    "neighbor_ranks",
    "nmf_coefficients",
    "nndsvd",
    "pairwise_distances",
    "pairwise_kernels",
    "place",
    "pls_scores",
    "principal_components",
    "probabilistic_pca",
    "project",
    "radius_neighbors",
    "rating_factors",
    "ratio_product",
    "residual_variances",
    "smacof",
    "smallest_eigenpairs",
    "sparse_product",
    "stress",
    "top_products",
    "trustworthiness",
    "weighted_hals_update",
]
