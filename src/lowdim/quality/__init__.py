"""Measure how good a result is."""

from lowdim.quality._ranking import ndcg_at_k, precision_at_k, recall_at_k

__all__ = ["ndcg_at_k", "precision_at_k", "recall_at_k"]
