# The checks pass flat rows of any width.
VARIANTS = [{"image_shape": (1, -1)}]
