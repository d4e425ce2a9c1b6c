# The checks pass flat rows of any width.
VARIANTS = [{"pixels_per_cell": (1, 1), "cells_per_block": (1, 1), "image_shape": (1, -1)}]
