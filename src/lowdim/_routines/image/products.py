"""Projections of images, and the sums of their products that the two-dimensional methods diagonalise."""

import operator
from itertools import accumulate

import numpy as np

from lowdim._routines.blocks import float_type, round_up, take
from lowdim._routines.image.stacks import (
    SPARE,
    empty_features,
    image_blocks,
    images_together,
    is_ready,
    spare_size,
)
from lowdim._runtime.cpu import loops
from lowdim._runtime.memory import require_memory
from lowdim._runtime.pool import map_ranges, per_thread, reduce_tasks, split


def project_images(
    images: np.ndarray, left: np.ndarray | None, right: np.ndarray, mean: np.ndarray | None = None
) -> np.ndarray:
    """left.T @ (image - mean) @ right for each image. None stands for the identity, or for zero."""
    (n, height, width), dtype, k = images.shape, float_type(images), right.shape[1]
    rows, kernel = height if left is None else left.shape[1], loops("image_products", dtype)
    factors = _plain(mean, dtype), _plain(left, dtype), _plain(right, dtype)
    if (height if left is None else len(left), len(right)) != (height, width) or (
        mean is not None and mean.shape != (height, width)
    ):
        raise ValueError(f"The fitted mean and components do not suit {height} × {width} images.")
    out = empty_features(n, (rows, k), dtype)
    for_left = (0, 0) if left is None else (spare_size(height, rows), spare_size(height, width))
    *starts, size = accumulate((spare_size(width, k), spare_size(rows, width), *for_left))
    if n == 1 and is_ready(images):
        kernel.project(images, *factors, np.zeros(size + SPARE, dtype), starts, out)
        return out
    own = per_thread(lambda: np.zeros(size + SPARE, dtype))

    def work(start: int, stop: int) -> None:
        for part, block in image_blocks(images, start, stop):
            kernel.project(block, *factors, own(), starts, out[part])

    terms = rows * width * (round_up(k, kernel.lanes) + (left is not None) * height)
    seconds, multiple = _seconds(images, terms, dtype), images_together(images)
    map_ranges(work, n, seconds, multiple=multiple, scratch_bytes=size * dtype.itemsize)
    return out


def product_sum(
    images: np.ndarray,
    dtype: np.dtype,
    *,
    partners: np.ndarray | None = None,
    centres: np.ndarray | None = None,
    labels: np.ndarray | None = None,
    transposed: bool = False,
    basis: np.ndarray | None = None,
) -> np.ndarray:
    """The float64 sum of A'A, where A = basis' (image - centres[label]), from products in `dtype`.

    `transposed` takes each image's transpose instead. With `partners`, a C-contiguous stack that gives B
    as the images give A, it is the sum of A'B + B'A. Overflow passes silently.
    """
    (n, depth, width), kernel = images.shape, loops("image_products", dtype)
    if transposed:
        depth, width = width, depth
    rows, image = spare_size(depth + kernel.enough_rows, width), spare_size(depth, width)
    is_staged, k = transposed or basis is not None, 0 if basis is None else basis.shape[1]
    sizes = (
        rows,
        rows * (partners is not None),
        image * is_staged,
        image * transposed,
        k and spare_size(depth, k),
    )
    *starts, size = accumulate((spare_size(width, width), *sizes))
    n_bytes = size * dtype.itemsize + 16 * width * width
    require_memory(2 * n_bytes, f"A {width} × {width} scatter matrix", "Use smaller images.")
    centres, axes = _plain(centres, dtype), _plain(basis, dtype)
    own = per_thread(lambda: np.zeros(size + SPARE, dtype))

    def add(bounds: tuple[int, int]) -> np.ndarray:
        sums, memory = np.zeros((width, width)), own()
        for part, block in image_blocks(images, *bounds):
            others, own_labels = take(partners, part), take(labels, part)
            kernel.add_products(block, others, centres, own_labels, transposed, axes, memory, starts, sums)
        return sums

    terms = width * (k * (depth + width) if k else depth * width)
    ranges = split(n, _seconds(images, terms, dtype))
    with np.errstate(invalid="ignore", over="ignore"):
        sums = (
            add(ranges[0])
            if len(ranges) == 1
            else reduce_tasks(add, operator.iadd, ranges, scratch_bytes=n_bytes)
        )
        return kernel.mirror(sums) if partners is None else sums + sums.T


def _plain(matrix: np.ndarray | None, dtype: np.dtype) -> np.ndarray | None:
    return None if matrix is None else np.ascontiguousarray(matrix, dtype)


def _seconds(images: np.ndarray, terms: int, dtype: np.dtype) -> float:
    lanes = loops("image_products", dtype).lanes
    return len(images) * terms * 1.3e-10 / lanes + images.size * 2e-11 * dtype.itemsize
