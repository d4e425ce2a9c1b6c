import numpy as np
import pytest
from numpy.testing import assert_allclose

from lowdim._routines.fastica import CONTRASTS, fused_update, whitened_tiles
from lowdim.reference.ica import fastica_update
from tests.datasets import normal


@pytest.mark.usefixtures("tier", "small_tasks")
@pytest.mark.parametrize("contrast", CONTRASTS)
def test_fused_update_matches_the_reference(contrast, dtype):
    for n, k, m in [(2, 1, 1), (47, 3, 3), (480, 8, 8), (481, 5, 1), (1500, 21, 21)]:
        X, whitening, unmixing = normal(n, k + 9, dtype), normal(k, k + 9, seed=1) / 4, normal(m, k, seed=2)
        mean, unmixing = X.mean(axis=0, dtype=float), unmixing / k**0.5
        update = fused_update(whitened_tiles(X, mean, whitening), n, m, contrast, 1.5)
        expected = fastica_update(whitening @ (X - mean).T, unmixing, contrast, 1.5)
        assert_allclose(
            update(unmixing), expected, atol=50 * np.finfo(dtype).eps * max(1, abs(expected).max())
        )
