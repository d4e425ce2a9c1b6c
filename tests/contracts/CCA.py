# The checks pass a single target, which allows a single pair.
VARIANTS = [{"n_components": 1}]
