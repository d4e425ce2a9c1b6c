import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import decomposition
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from lowdim import NMF, config_context
from lowdim.reference import nmf as reference

every_loss = pytest.mark.parametrize("beta", [2, 1, 0.5, 1.5])
every_form = pytest.mark.parametrize("form", [np.asarray, sp.csr_array])


def planted(n=80, d=30, k=4, noise=0.1):
    rng = np.random.default_rng(0)
    W, H = (rng.random(shape) * (rng.random(shape) < 0.6) + 0.02 for shape in ((n, k), (k, d)))
    return W @ H * np.exp(noise * rng.standard_normal((n, d)))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("beta", [2, 1, 0, 0.5, 1.5, 3])
@pytest.mark.parametrize("alpha", [0, 0.003])
def test_loss_is_as_low_as_scikit_learns(beta, alpha):
    X = planted()
    settings = {"beta_loss": beta, "solver": "cd" if beta == 2 else "mu", "alpha_W": alpha, "l1_ratio": 0.5}

    def loss(model):
        W, H = model.fit_transform(X), model.components_
        divergence = reference.beta_divergence(X, W @ H, beta)
        assert_allclose(model.reconstruction_err_, np.sqrt(2 * divergence))
        return divergence + alpha * sum(size * (F / 2 + F**2 / 4).sum() for size, F in ((30, W), (80, H)))

    ours = NMF(4, **settings)
    assert loss(ours) <= 1.003 * loss(decomposition.NMF(4, random_state=0, **settings))
    assert_allclose(ours.loss_curve_[-1], loss(ours), rtol=1e-2)
    assert len(ours.loss_curve_) == ours.n_iter_


@every_loss
@every_form
def test_missing_entries_are_fitted_on_what_is_known(beta, form, dtype):
    truth = planted(noise=0)
    X = np.where(np.random.default_rng(1).random(truth.shape) < 0.25, np.nan, truth).astype(dtype)
    model = NMF(4, beta_loss=beta, max_iter=2000, tol=1e-3)
    restored = model.inverse_transform(model.fit_transform(form(X)))
    assert np.abs(restored - truth)[np.isnan(X)].mean() < 0.01 * truth.mean()


@every_loss
@pytest.mark.parametrize(
    ("scale", "dtype"),
    [(1e-6, np.float64), (1e-6, np.float32), (1e30, np.float32), (1e-200, np.float64), (1e200, np.float64)],
)
def test_scale_changes_nothing(beta, scale, dtype):
    X = planted()
    # In this one case two late losses tie within rounding, which then decides whether the momentum resets.
    stop = {"tol": 1e-3} if (beta, dtype) == (1.5, np.float32) else {}
    plain, scaled = (NMF(4, beta_loss=beta, **stop).fit((X * c).astype(dtype)) for c in (1, scale))
    assert abs(plain.n_iter_ - scaled.n_iter_) <= 1
    # Rounding may move a little of a component's scale between W and H.
    assert_allclose(
        scaled.components_ / scale**0.5, plain.components_, atol=0.05 if dtype == np.float32 else 1e-7
    )
    assert_allclose(scaled.reconstruction_err_ / scale ** (beta / 2), plain.reconstruction_err_, rtol=1e-3)


@pytest.mark.parametrize("beta", [2, 1])
def test_scarce_data_is_completed_within_reason(beta):
    X = load_digits().data[:600]
    gaps = np.random.default_rng(0).random(X.shape) < 0.6
    scarce = np.where(gaps, np.nan, X)
    for training in (scarce, X):
        model = NMF(8, beta_loss=beta).fit(training)
        error = model.inverse_transform(model.transform(scarce)) - X
        assert np.linalg.norm(error[gaps]) < np.linalg.norm((X - X.mean(axis=0))[gaps])


@every_loss
def test_an_unknown_row_is_the_average_row(beta):
    X = planted()
    model = NMF(4, beta_loss=beta).fit(X)
    assert_allclose(model.transform(np.full((1, 30), np.nan)), model.transform([X.mean(axis=0)]), atol=1e-6)


def test_penalties_survive_rescaling():
    X, c = planted(), 2.0**60
    plain = NMF(4, alpha_W=0.01).fit_transform(X)
    assert_allclose(NMF(4, alpha_W=0.01 * c).fit_transform(X * c) / c**0.5, plain, atol=1e-7)


@every_loss
@every_form
def test_blank_rows_and_columns_get_zeros(beta, form):
    X = planted()
    X[3], X[:, 5], X[:, 6] = 0, 0, np.nan
    model = NMF(4, beta_loss=beta)
    W = model.fit_transform(form(X))
    assert not W[3].any()
    assert not model.components_[:, 5:7].any()
    assert model.reconstruction_err_ < 1.1 * NMF(4, beta_loss=beta).fit(planted()).reconstruction_err_


@every_loss
@every_form
@pytest.mark.parametrize("X", [np.zeros((5, 4)), np.ones((5, 4)), np.eye(3), np.array([[2.0]])])
def test_degenerate_data_is_reproduced(beta, form, X, dtype):
    model = NMF(3, beta_loss=beta, random_state=0, max_iter=1000)
    assert_allclose(model.inverse_transform(model.fit_transform(form(X.astype(dtype)))), X, atol=1e-3)


@every_loss
@every_form
def test_fit_transform_equals_transform(beta, form, dtype):
    X, model = form(planted().astype(dtype)), NMF(4, beta_loss=beta, alpha_W=0.001)
    assert_array_equal(model.fit_transform(X), model.fit(X).transform(X))


def test_float32_fits_far_below_the_rounding_of_its_sum_of_squares():
    X = planted(noise=0).astype(np.float32)
    assert NMF(4, tol=1e-6, max_iter=2000).fit(X).reconstruction_err_ < 1e-5 * np.linalg.norm(X)


@pytest.mark.parametrize("beta", [2, 1])
@pytest.mark.parametrize(
    "settings", [{"init": "random"}, {"init": "nndsvd"}, {"init": "nndsvdar"}, {"shuffle": True}]
)
def test_every_start_finds_the_planted_factors(beta, settings):
    best = NMF(4, beta_loss=beta).fit(planted()).reconstruction_err_
    assert NMF(4, beta_loss=beta, random_state=0, **settings).fit(planted()).reconstruction_err_ < 1.01 * best


@pytest.mark.parametrize("beta", [2, 1])
def test_custom_start_is_continued_and_not_changed(beta):
    X, first, scales = planted(), NMF(4, beta_loss=beta), np.geomspace(1e-3, 1e3, 4)
    W, H = first.fit_transform(X) * scales, first.components_ / scales[:, None]
    W.flags.writeable = H.flags.writeable = False
    model = NMF(init="custom", beta_loss=beta).fit(X, W=W, H=H)
    assert model.n_components_ == 4
    assert model.n_iter_ < first.n_iter_
    assert_allclose(normalize(model.components_), normalize(first.components_), atol=0.02)


@pytest.mark.parametrize("beta", [2, 1])
def test_l1_makes_zeros(beta):
    plain, lasso = (NMF(4, beta_loss=beta, alpha_W=a, l1_ratio=1).fit_transform(planted()) for a in (0, 0.02))
    assert (lasso == 0).sum() > (plain == 0).sum()


@every_loss
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_crushing_penalty_stays_finite(beta, l1_ratio, dtype):
    model = NMF(4, beta_loss=beta, alpha_W=1e6, l1_ratio=l1_ratio, tol=0)
    assert model.inverse_transform(model.fit_transform(planted().astype(dtype))).max() < 1e-2


@pytest.mark.parametrize("beta", [2, 1])
def test_sparse_work_follows_the_non_zeros(beta):
    rng = np.random.default_rng(0)
    X = sp.coo_array((np.ones(5000), rng.integers(100_000, size=(2, 5000))), (100_000, 100_000))
    model = NMF(2, beta_loss=beta, init="random", max_iter=5, tol=0, random_state=0).fit(X)
    assert model.loss_curve_[-1] < model.loss_curve_[0]


def test_stopping_short_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=3"):
        assert NMF(4, max_iter=3).fit(planted()).n_iter_ == 3


@pytest.mark.parametrize(
    ("settings", "X", "start", "message"),
    [
        ({}, [[1, -1], [np.nan, 2]], {}, "Negative values"),
        ({}, [[1, np.inf], [np.nan, 2]], {}, "infinity"),
        ({"beta_loss": "itakura-saito"}, sp.eye_array(2), {}, "contains zeros"),
        ({"beta_loss": "poisson"}, np.eye(2), {}, "beta_loss must be"),
        ({"n_components": 3, "init": "nndsvd"}, np.eye(2), {}, "needs n_components <="),
        ({"init": "custom"}, np.eye(2), {"H": np.eye(2)}, "W was not passed"),
        ({"init": "custom"}, np.eye(2), {"W": np.eye(3), "H": np.eye(2)}, "W must have shape"),
        ({"init": "custom"}, np.eye(2), {"W": -np.eye(2), "H": np.eye(2)}, "input W"),
        ({"init": "custom"}, np.eye(2), {"W": np.eye(2), "H": np.zeros((2, 2))}, "H is all zeros"),
    ],
)
def test_bad_input(settings, X, start, message):
    with pytest.raises(ValueError, match=message):
        NMF(**settings).fit(X, **start)


def test_bad_input_after_the_fit():
    model = NMF(4).fit(planted())
    with pytest.raises(ValueError, match="Negative values"):
        model.transform(-planted())
    with pytest.raises(ValueError, match="has 4 components"):
        model.inverse_transform(np.ones((2, 3)))


def test_an_unused_start_warns():
    with pytest.warns(RuntimeWarning, match="ignored"):
        NMF(4).fit(planted(), H=np.ones((4, 30)))


def test_a_rank_that_cannot_fit_is_refused():
    with config_context(memory_limit=10**8), pytest.raises(MemoryError, match="n_components"):
        NMF().fit(sp.eye_array(50_000))
