# The checks pass flat rows of any width.
VARIANTS = [{"frequencies": 1, "grid": (1, 1), "image_shape": (1, -1)}]
