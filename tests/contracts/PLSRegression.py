# Some checks pass a single feature.
VARIANTS = [{"n_components": 1}]
