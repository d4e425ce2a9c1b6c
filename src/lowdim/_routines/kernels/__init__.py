"""Kernel methods: Gram matrices, landmarks, and the three solvers over them."""
