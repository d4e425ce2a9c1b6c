"""How well columns separate classes. Every criterion is a function of X and y."""

from lowdim.criteria._columns import fisher_score, mutual_information, relieff
from lowdim.criteria._entropy import generalized_entropy, quadratic_entropy, shannon_entropy
from lowdim.criteria._gaussian import bhattacharyya, bhattacharyya_bound, chernoff, chernoff_bound, divergence
from lowdim.criteria._scatter import (
    between_scatter,
    determinant_ratio,
    fisher_criterion,
    total_scatter,
    total_variance,
    trace_ratio,
    within_scatter,
)

__all__ = [
    "between_scatter",
    "bhattacharyya",
    "bhattacharyya_bound",
    "chernoff",
    "chernoff_bound",
    "determinant_ratio",
    "divergence",
    "fisher_criterion",
    "fisher_score",
    "generalized_entropy",
    "mutual_information",
    "quadratic_entropy",
    "relieff",
    "shannon_entropy",
    "total_scatter",
    "total_variance",
    "trace_ratio",
    "within_scatter",
]
