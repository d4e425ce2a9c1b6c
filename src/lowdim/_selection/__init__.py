"""Keeping the best columns."""
