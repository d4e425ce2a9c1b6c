"""Gait energy images and the length of a gait cycle."""

import numpy as np
from numpy.typing import ArrayLike

from lowdim._base.data import require_finite
from lowdim._image.base import PAIR, as_pair, check_stack, grey_stack
from lowdim._routines.blocks import float_type
from lowdim._routines.image.gait import cycle_length, energy_image
from lowdim._runtime.memory import require_memory


def gait_energy_image(silhouettes: ArrayLike, shape: tuple[int, int] = (128, 88)) -> np.ndarray:
    """The mean of a walk's silhouettes, once each is cropped, scaled and centred.

    Each is scaled to fill the height, keeping its proportions, and the centroid of its upper half goes to
    the middle column. What then lies outside the width is cut off. Empty frames are skipped.

    Parameters
    ----------
    silhouettes : array-like of shape (frames, height, width)
        The person is non-zero and the background zero.
    shape : pair of int, default=(128, 88)
        The height and width of the result.

    Returns
    -------
    ndarray of shape `shape`
        For how much of the time the person covers each pixel, from 0 to 1. float32 if the input is.

    References
    ----------
    J. Han and B. Bhanu, "Individual recognition using gait energy image", 2006.

    Examples
    --------
    >>> import numpy as np
    >>> from lowdim import gait_energy_image
    >>> frames = np.zeros((3, 20, 30), bool)
    >>> frames[0, 2:10, 1:5] = frames[1, 4:8, 20:24] = True
    >>> gait_energy_image(frames, (4, 6))[0]
    array([0. , 0.5, 1. , 1. , 0.5, 0. ])
    """
    PAIR.check("shape", shape)
    frames, (height, width) = _check_frames(silhouettes), as_pair(shape)
    require_memory(
        24 * (height + frames.shape[2]) * (width + frames.shape[1]), "The image", "Lower its shape."
    )
    return energy_image(frames, height, width).astype(float_type(frames), copy=False)


def gait_period(silhouettes: ArrayLike) -> float:
    """The number of frames in one gait cycle, which is two steps.

    The legs spread and close once a step. The step is the first clear peak in the autocorrelation of that
    spread, refined between frames. Empty frames are interpolated.

    Parameters
    ----------
    silhouettes : array-like of shape (frames, height, width)
        At least two steps, seen from the side. The person is non-zero and the background zero.

    Returns
    -------
    float

    Raises
    ------
    ValueError
        If the spread does not repeat.

    Examples
    --------
    >>> import numpy as np
    >>> from lowdim import gait_period
    >>> stride = 1 + 8 * np.abs(np.sin(2 * np.pi * np.arange(90) / 30))
    >>> frames = np.abs(np.arange(-10, 11)) < stride[:, None, None] * np.linspace(0.1, 1, 32)[:, None]
    >>> round(gait_period(frames))
    30
    """
    return cycle_length(_check_frames(silhouettes))


def _check_frames(silhouettes: ArrayLike) -> np.ndarray:
    frames = grey_stack(silhouettes)
    if len(frames.shape) != 3:
        raise ValueError(f"silhouettes must have shape (frames, height, width); got {frames.shape}.")
    frames = check_stack(frames, "silhouettes")
    if frames.dtype.kind == "f":
        require_finite(frames, "silhouettes")
    if all(frame.all() for frame in frames):
        raise ValueError("No frame has any background. The person must be non-zero and the background zero.")
    return frames
