"""Embeddings that follow a neighbour graph or a distance matrix."""
