import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lowdim._routines.words import word2vec
from lowdim._runtime.cpu import loops
from lowdim.reference import words as reference
from tests.sentences import zipf


def draw_windows(tokens, first, last, thresholds, reach, shrink):
    kept, windows = np.empty_like(tokens), np.empty((len(tokens), 3), np.int32)
    n, n_groups = loops("windows").draw_windows(
        tokens, first, last, thresholds, reach, shrink, 10, 7, kept, windows
    )
    return kept, windows[:n], n_groups


@pytest.mark.usefixtures("tier")
@pytest.mark.parametrize(("sg", "cbow_mean"), [(1, 1), (0, 1), (0, 0)])
@pytest.mark.parametrize(("width", "negative", "window"), [(16, 1, 1), (112, 5, 5), (48, 13, 12)])
@pytest.mark.parametrize("repeats", [False, True])
def test_descent_matches_the_reference(sg, cbow_mean, width, negative, window, repeats):
    rng = np.random.default_rng(0)
    tokens = np.append(rng.integers(4, size=60) if repeats else rng.permutation(60), -1).astype(np.int32)
    tokens[[3, 5, 20]] = -1
    windows = reference.context_windows(tokens, rng.integers(1, window + 1, 57)).astype(np.int32)
    negatives = rng.integers(60, size=(200, negative), dtype=np.int32)
    expected = rng.normal(0, width**-0.5, (2, 60, width))
    # Within a step, a copy of a word sees the change made for the one before it: an effect of second order.
    rates, actual, start = (
        (0.002, 0.001) if repeats else (0.2, 0.1),
        expected.astype(np.float32),
        expected.copy(),
    )
    loss, n = word2vec.descend(*actual, tokens, windows, negatives, sg, cbow_mean, rates)
    assert loss == pytest.approx(
        reference.word2vec_pass(*expected, tokens, windows, negatives, sg, cbow_mean, rates), rel=1e-4
    )
    assert n == (np.sum(windows[:, 2] - windows[:, 0] - 1) if sg else len(windows))
    assert_allclose(actual, expected, atol=(2e-2 if repeats else 1e-4) * np.abs(expected - start).max())


@pytest.mark.parametrize("reach", [1, 5, 12])
def test_full_windows_match_the_reference(reach):
    words, tokens = reference.number_words(zipf(), 2)
    _, windows, n_groups = draw_windows(
        tokens, 40, 900, word2vec.keep_thresholds(np.ones(len(words)), 0), reach, False
    )
    expected = reference.context_windows(tokens, reach)
    assert_array_equal(windows, expected[(expected[:, 1] >= 40) & (expected[:, 1] < 900)])
    assert n_groups == np.ceil((windows[:, 2] - windows[:, 0] - 1) / 10).sum()


def test_subsampling_and_shrinking_have_their_chances():
    counts = np.array([180_000, 19_000, 1000])
    tokens = np.random.default_rng(0).permutation(np.repeat(np.arange(3, dtype=np.int32), counts))
    kept, windows, _ = draw_windows(tokens, 0, len(tokens), word2vec.keep_thresholds(counts, 0.01), 4, True)
    rarity = 0.01 * counts.sum() / counts
    assert_allclose(np.bincount(kept[windows[:, 1]]), counts * np.minimum(rarity**0.5 + rarity, 1), rtol=0.03)
    radii = (windows[:, 1] - windows[:, 0])[4:]
    assert_allclose(np.bincount(radii) / len(radii), [0, 0.25, 0.25, 0.25, 0.25], atol=0.01)


@pytest.mark.parametrize("exponent", [0.75, 0, 1, -0.5])
def test_negative_samples_follow_the_counts(exponent):
    counts, drawn = 10_000 // np.arange(1, 200), np.empty(500_000, np.int32)
    loops("windows").draw_words(word2vec.alias_table(counts, exponent), 3, drawn)
    expected = len(drawn) * counts**exponent / np.sum(counts**exponent)
    assert np.abs((np.bincount(drawn) - expected) / expected**0.5).max() < 4.5
