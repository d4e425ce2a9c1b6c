"""Separability criteria, column scores and searches over subsets of columns."""
