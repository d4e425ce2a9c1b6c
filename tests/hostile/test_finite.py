"""Finite input gives finite output, or a ValueError that names the cause."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

import lowdim
from tests.hostile.cases import Case, cases, examples
from tests.hostile.outcomes import assert_finite, may_refuse, numbers
from tests.hostile.variants import HOSTILE, TAKE_MATRICES, TAKE_TEXT, each

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# Not the log densities, which may round to minus infinity.
METHODS = ("transform", "predict", "predict_proba", "kneighbors")

FAR_ROW = Case(9, 3, "normal", -30, 40, "float32", False, 3, 0)
TINY_SPREAD = Case(2, 1, "off_centre", -30, 0, "float32", False, 2, 56)
# A result, or a fitted weight, is beyond float32's range.
OVERFLOWS = {
    lowdim.CCA(1): FAR_ROW,
    lowdim.DirectLDA(): FAR_ROW,
    lowdim.FastICA(random_state=0): FAR_ROW,
    lowdim.LinearDiscriminantAnalysis(): FAR_ROW,
    lowdim.PCA(whiten=True): FAR_ROW,
    lowdim.PLSCanonical(): FAR_ROW,
    lowdim.PLSRegression(): FAR_ROW,
    lowdim.PLSSVD(): FAR_ROW,
    lowdim.ProbabilisticPCA(1): FAR_ROW,
    lowdim.TwoDLDA(1, image_shape=(1, -1)): TINY_SPREAD,
}


def check(estimator, X, y, new):
    with may_refuse():
        model = clone(estimator).fit(X, y)
        for name, value in vars(model).items():
            # Not infinity: a variance may be too large for its type where the data is not.
            assert name.startswith("_") or not np.isnan(numbers(value)).any(), f"{name} has NaN"
        for name in METHODS:
            for rows in (X, new) if hasattr(model, name) else ():
                with may_refuse():
                    assert_finite(result := getattr(model, name)(rows), name)
                    if name == "transform" and hasattr(model, "inverse_transform"):
                        assert_finite(model.inverse_transform(result), "inverse_transform")


@each(HOSTILE)
@examples(12)
@given(case=cases)
def test_matrices(estimator, case):
    if getattr(estimator, "search", None) == "branch_and_bound":  # Among ties it runs until max_time.
        case = case._replace(d=min(case.d, 7))
    check(estimator, *case.data(estimator))


@each(OVERFLOWS)
def test_results_beyond_float32(estimator):
    check(estimator, *OVERFLOWS[estimator].data(estimator))


@each(TAKE_MATRICES)
@pytest.mark.parametrize("value", [1e300, -1e300, 1e-300])
def test_extreme_parameters(estimator, value):
    data = Case(20, 4, "normal", 0, 0, "float32", False, 3, 0).data(estimator)
    for name, rule in estimator._rules.items():
        # So small a power makes every distance infinite.
        if name in estimator.get_params() and rule.allows(value) and (name, value) != ("p", 1e-300):
            check(clone(estimator).set_params(**{name: value}), *data)


def test_lda_is_sure_of_a_far_row_without_a_warning():
    estimator = lowdim.LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.1)
    check(estimator, *Case(2, 4, "normal", 0, 40, "float32", False, 2, 0).data(estimator))


words = st.sampled_from(["a", "b", "c", "d", "", " ", "é", "\0", "\U0001f600", "a" * 300])
texts = st.lists(st.lists(words, max_size=12), max_size=8)


@each(TAKE_TEXT)
@examples(30)
@given(text=texts, repeats=st.sampled_from([1, 5, 50]), new=texts)
def test_texts(estimator, text, repeats, new):
    check(estimator, text * repeats, None, new)
