# The checks pass flat rows of any width.
VARIANTS = [{"n_components": 1, "image_shape": (1, -1)}]
