"""Nearest-neighbour estimators and pairwise matrices."""
