"""Two-dimensional PCA and LDA as functions of moments: summarise a stack, merge, finish."""

from typing import NamedTuple

import numpy as np

from lowdim._routines.blocks import DOUBLE, SINGLE, float_type
from lowdim._routines.eigen import canonical_signs
from lowdim._routines.image.products import product_sum
from lowdim._routines.image.stacks import is_ready, readable
from lowdim._routines.moments import (
    EPS32,
    EPS64,
    Arithmetic,
    ClassMoments,
    Moments,
    degrees_of_freedom,
    is_resolved,
    merge_classes,
    require_finite_squares,
    suits_float32,
)
from lowdim._routines.scatter import group_means, scatter_about
from lowdim._routines.whitening import generalized_eigenpairs, leading_eigenpairs
from lowdim._runtime.pool import map_ranges


class Axes(NamedTuple):
    vectors: np.ndarray  # (side, k)
    values: np.ndarray


class ImageClasses(NamedTuple):
    """A stack with the count and the mean image of each class. Without labels there is one class."""

    images: np.ndarray
    labels: np.ndarray | None
    counts: np.ndarray
    means: np.ndarray

    def summarise(
        self,
        *,
        transposed: bool = False,
        basis: np.ndarray | None = None,
        arithmetic: Arithmetic = "resolved",
    ) -> ClassMoments:
        """The moments of the rows of basis' image, or of basis' image', which `merge_classes` merges.

        Each row of each class is a group, so the scatter within groups is that of the images about their
        class means.
        """
        means = self.means.transpose(0, 2, 1) if transposed else self.means
        means = means if basis is None else basis.T @ means
        weights, rows = self.counts.repeat(means.shape[1]), means.reshape(-1, means.shape[2])
        total, is_single = float(weights.sum()), float_type(self.images) == SINGLE

        def within(dtype: np.dtype) -> Moments:
            scatter = product_sum(
                self.images, dtype, centres=self.means, labels=self.labels, transposed=transposed, basis=basis
            )
            precisions = EPS32 if is_single else EPS64, EPS32 if dtype == SINGLE else EPS64
            return Moments(total, np.einsum("i,ij->j", weights / total, rows), scatter, *precisions)

        if is_single and arithmetic != "double":
            found = within(SINGLE)
            squares = found.scatter.diagonal()
            # The means matter only where a column seems constant.
            in_range = suits_float32(squares, total, rows[:1] if squares.all() else rows)
            if in_range and (arithmetic == "fast" or is_resolved(found)):
                return ClassMoments(weights, rows, found)
        found = within(DOUBLE)
        require_finite_squares(found.scatter.diagonal())
        return ClassMoments(weights, rows, found)

    def mean(self) -> np.ndarray:
        return self.means[0] if self.labels is None else _weighted_mean(self.counts, self.means)


def image_classes(images: np.ndarray, labels: np.ndarray | None = None, n_classes: int = 1) -> ImageClasses:
    """Labels are intp in range(n_classes); a class may be absent. NaN or infinity raises ValueError."""
    if images.strides[0] == images.itemsize and not is_ready(images) and images.dtype.kind == "f":
        images = readable(images)  # Each later pass would have to transpose it again.
    rows = images.reshape(len(images), -1)
    # Threads gain nothing from sharing out the rows of small classes, so there they share out the pixels.
    seconds = rows.size / 1e10 if len(rows) < 32 * n_classes else 0
    parts = map_ranges(
        lambda start, stop: group_means(rows[:, start:stop], labels, n_classes), rows.shape[1], seconds
    )
    counts, means = parts[0] if len(parts) == 1 else (parts[0][0], np.hstack([means for _, means in parts]))
    return ImageClasses(images, labels, counts, means.reshape(n_classes, *images.shape[1:]))


def image_moments(
    images: np.ndarray,
    labels: np.ndarray | None = None,
    n_classes: int = 1,
    *,
    transposed: bool = False,
    basis: np.ndarray | None = None,
) -> ClassMoments:
    """The summary of one block, with products in float64."""
    stack = image_classes(images, labels, n_classes)
    return stack.summarise(transposed=transposed, basis=basis, arithmetic="double")


def side_moments(images: np.ndarray, n_sides: int, arithmetic: Arithmetic = "double") -> list[ClassMoments]:
    """The moments of the images' rows, and for two sides also those of their columns."""
    stack = image_classes(images)
    return [stack.summarise(transposed=side == 1, arithmetic=arithmetic) for side in range(n_sides)]


def merge_sides(a: list[ClassMoments], b: list[ClassMoments]) -> list[ClassMoments]:
    return [merge_classes(*pair) for pair in zip(a, b, strict=True)]


def mean_image(moments: ClassMoments, n_classes: int) -> np.ndarray:
    height = len(moments.means) // n_classes
    return _weighted_mean(moments.weights[::height], moments.means.reshape(n_classes, height, -1))


def top_axes(matrix: np.ndarray, k: int) -> Axes:
    """The k algebraically largest eigenpairs, under the sign rule."""
    values, vectors = leading_eigenpairs(matrix, k)
    return Axes(vectors * canonical_signs(vectors), values)


def principal_image_axes(moments: ClassMoments, k: int) -> tuple[Axes, float]:
    """From the moments of one class: the axes with their variances, and the variance of a whole image."""
    covariance = moments.within.scatter / degrees_of_freedom(moments.weights[0])
    vectors, variances = top_axes(covariance, k)
    return Axes(vectors, np.maximum(variances, 0)), float(covariance.trace())


def discriminant_image_axes(moments: ClassMoments, mean: np.ndarray, k: int, tol: float) -> Axes:
    """Fisher's axes about the `mean_image`, with their ratios; zeros beyond the rank.

    The features of an axis have unit variance within classes, on average. That spread counts as at least
    `tol` times the total, so an axis on which no class varies ranks first and stays finite.
    """
    within, rows, (height, width) = moments.within, moments.means, mean.shape
    between = scatter_about((rows,), mean, DOUBLE, np.arange(len(rows)) % height, moments.weights)
    require_finite_squares(between.diagonal())
    shares, found = generalized_eigenpairs(between, within._replace(scatter=within.scatter + between), k)
    # 1 - shares would cancel.
    spreads = np.maximum(np.einsum("ij,ij->j", found, within.scatter @ found), tol**2)
    vectors, ratios = np.zeros((width, k)), np.zeros(k)
    vectors[:, : len(shares)] = found * np.sqrt(within.weight / spreads)
    ratios[: len(shares)] = np.maximum(shares, 0) / spreads
    return Axes(vectors, ratios)


@np.errstate(invalid="ignore", over="ignore")
def _weighted_mean(counts: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Exact where the classes agree. Overflow shows in the scatter about it."""
    origin = means[counts.argmax()]
    return origin + np.einsum("c,cij->ij", counts / counts.sum(), means - origin)
