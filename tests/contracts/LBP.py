# The checks pass flat rows of any width.
VARIANTS = [{"method": "uniform", "grid": (1, 1), "image_shape": (1, -1)}]
