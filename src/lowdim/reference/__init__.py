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
from lowdim.reference.two_views import cca, pls_scores

__all__ = [
    "als",
    "beta_divergence",
    "biased_factors",
    "cca",
    "class_scatter",
    "classical_scaling",
    "direct_discriminants",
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
    "latent_posteriors",
    "multiplicative_update",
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
    "sparse_product",
    "top_products",
    "weighted_hals_update",
]
