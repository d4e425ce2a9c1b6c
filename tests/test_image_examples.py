import runpy
from pathlib import Path

import numpy as np
import pytest

from lowdim import TwoDPCA
from tests.datasets import arrays

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_faces():
    example, faces = runpy.run_path(str(EXAMPLES / "faces.py")), arrays("orl_faces")
    X, y, train = faces["X"], faces["y"], faces["shot"] <= 5
    assert example["accuracy"](TwoDPCA(7, flatten=False), "column_sum", X, y, train) == pytest.approx(0.93)


def test_gait_rates_of_the_first_probe():
    example, data = runpy.run_path(str(EXAMPLES / "gait.py")), arrays("usf_gait")
    gallery, probe = (example["energy_images"](data, name) for name in ("Gal", "PrbA"))
    best = example["choose"](example["candidates"]()["Energy images"], *gallery)
    rates = example["rates"](best, gallery, [example["whole_sequences"](*probe)])
    assert np.round(100 * rates).tolist() == [[99, 100]]
