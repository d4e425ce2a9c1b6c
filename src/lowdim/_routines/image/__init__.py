"""Routines for stacks of images, of shape (n, height, width)."""
