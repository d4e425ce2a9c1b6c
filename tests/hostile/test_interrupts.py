"""Ctrl-C anywhere in a fit leaves the estimator, the settings and BLAS as they were."""

import signal
import sys
import threading
from itertools import count

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import lowdim
from lowdim._routines.image import margin
from lowdim._runtime.blas import blas_libraries
from lowdim._runtime.settings import settings
from tests.datasets import normal
from tests.hostile.cases import SEARCH
from tests.hostile.outcomes import SOURCE
from tests.hostile.variants import each
from tests.test_estimators import ESTIMATORS, output, sample

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def calls_in(fit, interrupt_at=None):
    """Count the entries to lowdim's functions. Python sees signals at such points, so one can stand in."""
    calls = count()

    def watch(frame, event, _):
        code = frame.f_code
        is_generator = code.co_flags & 0x20  # Those are entered once more as they are collected.
        if (
            event == "call"
            and code.co_filename.startswith(SOURCE)
            and not is_generator
            and next(calls) == interrupt_at
        ):
            raise KeyboardInterrupt

    sys.setprofile(watch)
    try:
        fit()
    finally:
        sys.setprofile(None)
    return next(calls)


def state():
    return settings.get(), [library.num_threads for library in blas_libraries()], np.geterr()


@each(ESTIMATORS)
def test_an_interrupted_fit_keeps_the_model(estimator):
    X, y = sample(estimator)
    model, before = clone(estimator), state()
    expected = output(model.fit(X, y), X)
    n_calls = calls_in(lambda: clone(estimator).fit(X[:-9], y[:-9]))
    for position in np.linspace(0, 0.9 * n_calls, 1 + 3 * SEARCH, dtype=int)[1:]:
        with pytest.raises(KeyboardInterrupt):
            calls_in(lambda: model.fit(X[:-9], y[:-9]), position)
        assert state() == before
        assert_array_equal(output(model, X), expected)
    assert_array_equal(output(model.fit(X, y), X), expected)


@pytest.fixture
def ctrl_c():
    """A function that sends SIGINT to this process, as a terminal would."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.raise_signal(signal.SIGINT)
    signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize(
    ("estimator", "length", "short"),
    [
        (lowdim.Autoencoder(tol=0), "max_iter", 2),
        (lowdim.TSNE(perplexity=5, n_iter_without_progress=10**6, min_grad_norm=0), "max_iter", 250),
        (lowdim.UMAP(), "n_epochs", 2),
    ],
)
def test_a_real_signal_stops_a_long_fit(ctrl_c, estimator, length, short):
    X = normal(2000, 30)
    model = clone(estimator).set_params(**{length: 10**6}, random_state=0, n_jobs=2)
    expected = clone(model).set_params(**{length: short}).fit_transform(X)
    timer = threading.Timer(0.1, ctrl_c)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(X)
    finally:
        timer.cancel()
    assert_array_equal(model.set_params(**{length: short}).fit_transform(X), expected)


def test_other_threads_leave_the_remaining_blocks(ctrl_c, monkeypatch):
    weigh, interrupted, started, blocks = margin._Pairs._weigh, threading.Event(), threading.Event(), count()

    def weigh_or_interrupt(*args):
        if threading.current_thread() is threading.main_thread():
            started.wait(10)
            interrupted.set()
            ctrl_c()
        started.set()
        interrupted.wait(10)
        next(blocks)
        return weigh(*args)

    monkeypatch.setattr(margin, "_BLOCK", 4)
    monkeypatch.setattr(margin._Pairs, "_weigh", weigh_or_interrupt)
    with pytest.raises(KeyboardInterrupt):
        lowdim.TwoDLMMDA(1, n_jobs=2).fit(normal(40_000, 4).reshape(-1, 2, 2), np.arange(40_000) % 2)
    assert next(blocks) < 9000  # The diagonal alone has 10,000.
