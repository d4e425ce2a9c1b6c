"""Measure how good a result is."""

from lowdim.quality._embedding import continuity, neighbor_recall, residual_variance, stress, trustworthiness
from lowdim.quality._ranking import ndcg_at_k, precision_at_k, recall_at_k
from lowdim.quality._topics import completion_perplexity, topic_coherence

__all__ = [
    "completion_perplexity",
    "continuity",
    "ndcg_at_k",
    "neighbor_recall",
    "precision_at_k",
    "recall_at_k",
    "residual_variance",
    "stress",
    "topic_coherence",
    "trustworthiness",
]
