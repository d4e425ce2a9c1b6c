"""Hand any stack of images to the hot loops, with the scratch that they expect."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from lowdim._routines.blocks import DOUBLE, SINGLE, float_type, round_up, row_slices
from lowdim._runtime.memory import aligned_empty, require_memory
from lowdim._runtime.pool import map_ranges, per_thread

# No tier has more lanes in a vector, or more rows in a tile.
SPARE = 16
_READ_DIRECTLY = (np.dtype(np.uint8), SINGLE, DOUBLE)


class Grid(NamedTuple):
    """Cells that cover an image. Their sides differ by at most a pixel."""

    row_edges: np.ndarray
    column_edges: np.ndarray
    pooling: str

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.row_edges) - 1, len(self.column_edges) - 1


def even_grid(image_shape: tuple[int, ...], cells: tuple[int, int], pooling: str = "mean") -> Grid:
    if cells[0] > image_shape[0] or cells[1] > image_shape[1]:
        raise ValueError(
            f"grid={cells} has more cells a side than the {image_shape[0]} × {image_shape[1]} images have "
            "pixels. Use a coarser grid."
        )
    rows, columns = (np.arange(k + 1) * side // k for side, k in zip(image_shape, cells, strict=True))
    return Grid(rows, columns, pooling)


def readable(images: np.ndarray) -> np.ndarray:
    """The stack itself if a loop can read it, or else a copy."""
    return np.require(images, images.dtype if images.dtype in _READ_DIRECTLY else DOUBLE, ["C", "A"])


def image_blocks(images: np.ndarray, start: int, stop: int) -> Iterator[tuple[slice, np.ndarray]]:
    """Images start..stop as a loop can read them: at once if nothing is converted, else in blocks."""
    if images.dtype in _READ_DIRECTLY and images.flags.c_contiguous and images.flags.aligned:
        yield slice(start, stop), images[start:stop]
        return
    for rows in row_slices(start, stop, images[0].size):
        yield rows, readable(images[rows])


def scratch(shape: int | tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Aligned zeros."""
    zeros = aligned_empty(shape, dtype)
    zeros.fill(0)
    return zeros


def spare_size(rows: int, columns: int) -> int:
    """Values enough for a flat matrix, or its transpose, that is read in whole tiles."""
    return round_up((rows + SPARE) * (columns + SPARE), SPARE)


def row_stride(width: int, dtype: np.dtype) -> int:
    """With a vector to spare. An odd number of cache lines spreads a column over the cache's sets."""
    line = 64 // dtype.itemsize
    return (round_up(width + SPARE, line) // line | 1) * line


def empty_features(n: int, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    require_memory(n * math.prod(shape) * dtype.itemsize, "The result", "Pass fewer images at a time.")
    return np.empty((n, *shape), dtype)


def describe_each(
    images: np.ndarray,
    shape: tuple[int, ...],
    dtype: np.dtype,
    describe: Callable[..., None],
    scratch_shapes: Sequence[tuple[int, ...]],
    pixel_seconds: float,
) -> np.ndarray:
    """Features (n, *shape) from `describe(images, out, image, *scratch)`, which computes in `dtype`."""
    n, height, width = images.shape
    shapes = [(spare_size(height, width),), *scratch_shapes]
    n_bytes = sum(map(math.prod, shapes)) * dtype.itemsize
    require_memory(n_bytes, "Describing one image", "Use smaller images or filters.")
    features = empty_features(n, shape, float_type(images))
    out, own = features.reshape(n, -1), per_thread(lambda: [scratch(each, dtype) for each in shapes])

    def work(start: int, stop: int) -> None:
        if out.dtype == dtype:
            for rows, block in image_blocks(images, start, stop):
                describe(block, out[rows], *own())
            return
        for part in row_slices(start, stop, out.shape[1]):
            for rows, block in image_blocks(images, part.start, part.stop):
                wide = np.empty(out[rows].shape, dtype)
                describe(block, wide, *own())
                with np.errstate(over="ignore"):
                    out[rows] = wide

    seconds = images.size * pixel_seconds + out.nbytes * 5e-11
    map_ranges(work, n, seconds, scratch_bytes=n_bytes, label="images")
    return features
