import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import preprocessing
from sklearn.base import is_classifier, is_regressor
from sklearn.datasets import make_circles
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GroupKFold, KFold, cross_validate
from sklearn.pipeline import make_pipeline

from lowdim import LinearDiscriminantAnalysis, PolynomialDegreeSearch, config_context, plot
from tests.datasets import normal

X = normal(200, 2)
CUBIC = X[:, 0] + X[:, 1] ** 2 + 0.3 * X[:, 0] ** 2 * X[:, 1] + 0.05 * normal(200, 1, seed=1)[:, 0]


def test_stops_after_the_true_degree():
    search = PolynomialDegreeSearch(LinearRegression(), 9, patience=1).fit(X, CUBIC)
    assert is_regressor(search)
    assert search.best_degree_ == 3
    assert_array_equal([search.degrees_, search.dimensions_], [[1, 2, 3, 4], [2, 5, 9, 14]])
    assert_array_equal(search.vc_bounds_, [3, 6, 10, 15])
    for degree, train, validation in zip(
        range(1, 5), search.train_errors_, search.validation_errors_, strict=True
    ):
        pipeline = make_pipeline(preprocessing.PolynomialFeatures(degree), LinearRegression())
        scores = cross_validate(pipeline, X, CUBIC, scoring="neg_mean_squared_error", return_train_score=True)
        assert_allclose([train, validation], [-scores["train_score"].mean(), -scores["test_score"].mean()])
    assert search.score(X, CUBIC) > 0.99
    assert not hasattr(search, "predict_proba")


def test_classifier():
    points, ring = make_circles(200, factor=0.3, noise=0.05, random_state=0)
    labels = np.array(["outer", "inner"])[ring]
    search = PolynomialDegreeSearch(LinearDiscriminantAnalysis()).fit(points, labels)
    assert is_classifier(search)
    assert search.validation_errors_[0] > 0.3
    assert (search.best_degree_, search.validation_errors_[1]) == (2, 0)
    assert_array_equal(search.predict(points), labels)


def test_patience_steps_over_an_idle_degree():
    x = np.linspace(-1, 1, 200)[:, None]
    search = PolynomialDegreeSearch(LinearRegression(), cv=KFold(4, shuffle=True, random_state=0))
    assert search.fit(x, np.sin(5 * x[:, 0])).best_degree_ == 5
    assert search.fit(x, x[:, 0] ** 3).best_degree_ == 3
    assert search.set_params(patience=1).fit(x, x[:, 0] ** 3).best_degree_ == 1


@pytest.mark.parametrize("shape", [(50, 5), (400, 11)])
def test_a_large_degree_past_an_idle_one_is_tried_only_on_request(shape):
    rows, search = normal(*shape), PolynomialDegreeSearch(LinearRegression(), cv=2)
    y = rows[:, 0] + 0.1 * normal(len(rows), 1, seed=1)[:, 0]
    assert_array_equal(search.fit(rows, y).degrees_, [1, 2])
    assert_array_equal(search.set_params(patience=2).fit(rows, y).degrees_, [1, 2, 3])


def test_scoring_groups_and_the_highest_degree():
    search = PolynomialDegreeSearch(LinearRegression(), 2, cv=GroupKFold(2), scoring="r2")
    search.fit(X, CUBIC, groups=np.arange(200) % 4)
    assert (search.best_degree_, len(search.degrees_)) == (2, 2)
    assert -1 < search.validation_errors_[1] < -0.8


def test_keeps_the_best_when_memory_runs_out():
    with config_context(memory_limit=10_000), pytest.warns(UserWarning, match="after degree 2.*9 columns"):
        assert PolynomialDegreeSearch(LinearRegression()).fit(X, CUBIC).best_degree_ == 2


def test_plot():
    search = PolynomialDegreeSearch(LinearRegression(), cv=2)
    with pytest.raises(NotFittedError):
        plot.degrees(search)
    with pytest.raises(TypeError, match="PolynomialDegreeSearch"):
        plot.degrees([0.3, 0.2])
    ax = plot.degrees(search.fit(X, CUBIC), ax=plt.Figure().subplots())
    assert_array_equal(
        [line.get_ydata() for line in ax.lines[:2]], [search.train_errors_, search.validation_errors_]
    )
    assert ax.lines[2].get_xdata()[0] == 3
    assert ax.get_xticklabels()[2].get_text() == "3\n(10)"
