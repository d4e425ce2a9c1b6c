"""Histograms of oriented gradients."""

from typing import NamedTuple

import numpy as np

from lowdim._routines.image.stacks import SPARE, describe_each, row_stride
from lowdim._runtime.cpu import loops


class HogLayout(NamedTuple):
    orientations: int
    cell: tuple[int, int]  # in pixels
    block: tuple[int, int]  # in cells
    norm: str
    takes_root: bool

    def feature_shape(self, height: int, width: int) -> tuple[int, ...]:
        (cell_height, cell_width), (down, along) = self.cell, self.block
        if height < cell_height * down or width < cell_width * along:
            raise ValueError(
                f"A block covers {cell_height * down} × {cell_width * along} pixels, but the images have "
                f"{height} × {width}. Lower pixels_per_cell or cells_per_block."
            )
        return (
            height // cell_height - down + 1,
            width // cell_width - along + 1,
            *self.block,
            self.orientations,
        )


def oriented_gradients(images: np.ndarray, layout: HogLayout, dtype: np.dtype) -> np.ndarray:
    (_, height, width), n_bins = images.shape, layout.orientations
    shape, kernel = layout.feature_shape(height, width), loops("hog", dtype)
    inner = np.zeros(width + SPARE, dtype)
    inner[1 : width - 1] = 1
    # Rounding makes those of 45, 90 and 135 degrees exact, where whole-number gradients often lie.
    cotangents = np.tan(np.pi * (0.5 - np.arange(1, n_bins + 1) / n_bins)).round(14).astype(dtype)

    def describe(*arrays: np.ndarray) -> None:
        kernel.describe(*arrays, inner, cotangents, layout.cell, layout.block, layout.norm, layout.takes_root)

    n_cells = (height // layout.cell[0]) * (width // layout.cell[1])
    scratch_shapes = [(n_bins, row_stride(width, dtype)), (n_cells * n_bins + SPARE,)]
    return describe_each(
        images, shape, dtype, describe, scratch_shapes, (6 + n_bins) * dtype.itemsize * 5e-12
    )
