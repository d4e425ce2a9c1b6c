import numpy as np
import pytest
from numpy.testing import assert_allclose

from lowdim import gait_energy_image, gait_period
from tests.datasets import arrays


def walk(n_frames, period, limp=0.0):
    """A trunk on two swinging legs, 40 pixels tall, that crosses the frame."""
    time = np.arange(n_frames)[:, None, None]
    rows, columns = np.arange(40)[:, None], np.arange(160) - 20 - time
    swing = (0.6 * np.sin(2 * np.pi * time / period) + limp) * np.maximum(rows - 20, 0)
    return np.abs(np.abs(columns) - np.abs(swing)) < 3


def test_silhouettes_of_the_right_size_are_only_centred():
    frames = walk(20, 20)
    expected = np.mean([frame[:, 5 + t : 36 + t] for t, frame in enumerate(frames)], axis=0)
    assert_allclose(gait_energy_image(frames, (40, 31)), expected, atol=1e-12)


def test_position_size_value_and_empty_frames_do_not_matter(dtype):
    frames = walk(20, 20)
    changed = np.pad(frames.repeat(3, axis=1).repeat(3, axis=2), ((2, 1), (9, 4), (0, 7))).astype(dtype) * 255
    energy = gait_energy_image(changed)
    assert (energy.shape, energy.dtype) == ((128, 88), dtype)
    assert_allclose(energy, gait_energy_image(frames), atol=1e-6)


def test_the_upper_half_is_centred():
    letter = np.array([[[1, 0, 0, 0, 0], [1, 1, 1, 1, 1]]])
    assert_allclose(gait_energy_image(letter, (2, 3)), [[0, 1, 0], [0, 1, 1]])


@pytest.mark.parametrize(("period", "limp"), [(14, 0), (25, 0), (31.4, 0), (30, 0.08)])
def test_period(period, limp):
    frames = walk(100, period, limp)
    frames[[0, 17, 50]] = False
    assert gait_period(frames) == pytest.approx(period, abs=0.5)


def test_period_of_two_steps():
    assert gait_period(walk(30, 30)) == pytest.approx(30, abs=0.5)


def test_period_of_real_walks():
    gait = arrays("usf_gait")
    # Each half cycle has been resampled to 10 frames.
    walks = [gait["X_Gal"][gait["y_Gal"] == person] for person in np.unique(gait["y_Gal"])[::6]]
    periods = [gait_period(np.concatenate(halves.transpose(0, 3, 1, 2)) == 0) for halves in walks]
    assert_allclose(periods, 20, atol=1)


@pytest.mark.parametrize("frames", [walk(40, np.inf), walk(1, 30), walk(8, 30)])
def test_no_period(frames):
    with pytest.raises(ValueError, match="does not repeat"):
        gait_period(frames)


@pytest.mark.parametrize("function", [gait_energy_image, gait_period])
@pytest.mark.parametrize(
    ("frames", "message"),
    [
        (np.zeros((3, 8, 8)), "Every frame is empty"),
        (np.ones((3, 8, 8)), "any background"),
        (np.eye(8), "frames, height, width"),
        (np.ones((3, 8, 8, 3)), "colour"),
        ([np.eye(8), np.eye(9)], "Resize or pad"),
        (np.full((3, 8, 8), np.nan), "NaN"),
    ],
)
def test_refusals(function, frames, message):
    with pytest.raises(ValueError, match=message):
        function(frames)
