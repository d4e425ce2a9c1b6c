"""Hu's moment invariants."""

import numpy as np

from lowdim._routines.blocks import DOUBLE
from lowdim._routines.image.stacks import SPARE, describe_each
from lowdim._runtime.cpu import loops


def hu_invariants(images: np.ndarray) -> np.ndarray:
    """(n, 7), for images with no negative pixel."""
    positions, kernel = np.arange(max(images.shape[1:]) + SPARE, dtype=np.float64), loops("hu")
    return describe_each(images, (7,), DOUBLE, lambda *arrays: kernel.describe(*arrays, positions), [], 3e-10)
