import numpy as np
import pytest
from numpy.testing import assert_array_equal

from lowdim import Word2Vec, config_context
from tests.sentences import topic_purity, topical

both_models = pytest.mark.parametrize("sg", [0, 1])


def model(**parameters):
    return Word2Vec(**{"vector_size": 20, "sample": 0, "random_state": 0, "n_jobs": 1} | parameters)


@both_models
@pytest.mark.usefixtures("tier", "small_tasks")
@pytest.mark.parametrize("n_jobs", [1, 3])
def test_finds_the_topics(sg, n_jobs):
    fitted = model(sg=sg, n_jobs=n_jobs).fit(topical()[0])
    assert topic_purity(fitted.wv_) == 1
    assert fitted.n_iter_ == len(fitted.loss_curve_) == 5
    assert fitted.loss_curve_[-1] < fitted.loss_curve_[0]


@both_models
@pytest.mark.parametrize(
    "change",
    [
        {"random_state": 1},
        {"window": 2},
        {"window": 2**31 - 1},
        {"shrink_windows": False},
        {"sample": 0.01},
        {"negative": 12},
        {"ns_exponent": 0},
        {"alpha": 0.025},
        {"min_alpha": 0.02},
        {"epochs": 8},
    ],
    ids=str,
)
def test_each_parameter_acts_and_still_learns(sg, change):
    sentences = topical()[0]
    changed = model(sg=sg, **change).fit(sentences).wv_
    assert not np.allclose(changed.vectors, model(sg=sg).fit(sentences).wv_.vectors)
    assert topic_purity(changed) > 0.95


@both_models
@pytest.mark.usefixtures("small_tasks")
def test_every_token_of_a_long_line_is_trained(sg, tmp_path):
    (tmp_path / "line").write_text(" ".join(f"w{i}" for i in range(20_000)))
    moved, still = (
        model(sg=sg, min_count=1, epochs=1, alpha=alpha).fit(tmp_path / "line").wv_ for alpha in (0.05, 1e-30)
    )
    assert len(moved) == 20_000
    assert (moved.vectors != still.vectors).any(axis=1).all()


def test_loss_of_a_long_run_does_not_saturate():
    """A float32 total stops growing at 2**27. With one word, the best score is known: log(1 / negative)."""
    fitted = model(vector_size=4, sg=1, window=20, shrink_windows=False, epochs=14).fit([["a"] * 100_000])
    assert fitted.loss_curve_.sum() * 40 * 100_000 > 2**27
    assert fitted.loss_curve_ == pytest.approx(np.log(6) + 5 * np.log(1.2), rel=1e-3)


@pytest.mark.parametrize("change", [{}, {"window": 30}, {"negative": 20}], ids=str)
def test_runs_of_one_word_do_not_diverge(change):
    fitted = model(sg=1, **change).fit([[word] * 50 for word in "abcde"] * 40)
    assert np.abs(fitted.wv_.vectors).max() < 5


def test_divergence_is_an_error():
    with pytest.raises(ValueError, match=r"diverged.*Lower alpha"):
        model(sg=1, alpha=1, negative=20).fit([[word] * 50 for word in "ab"] * 40)


def test_subsampling_may_leave_nothing_to_train():
    with pytest.warns(UserWarning, match="Subsampling left.*sample=0"):
        fitted = model(sample=1e-12, min_count=1).fit([["a", "b"]])
    assert_array_equal(fitted.loss_curve_, 0)


@pytest.mark.parametrize("name", ["min_count", "negative", "epochs", "window", "sample", "sg", "vector_size"])
def test_negative_counts_are_refused(name):
    with pytest.raises(ValueError, match=f"{name} must be"):
        model(**{name: -1}).fit(topical()[0])


@pytest.mark.parametrize("name", ["vector_size", "negative"])
def test_too_large_a_model_is_refused(name):
    with config_context(memory_limit=1e8), pytest.raises(MemoryError, match=name):
        model(**{name: 10**9}).fit(topical()[0])
