"""The fitted state of the kernel and polynomial methods, and of the autoencoder."""

from itertools import pairwise
from typing import Any

from lowdim._base.estimator import Estimator
from lowdim._base.parameters import number, one_of
from lowdim._kernel.polynomial_features import PolynomialFeatures
from lowdim._saving.forms import (
    ABSENT,
    COUNT,
    NUMBER,
    Form,
    Rebuilt,
    Sizes,
    Tie,
    array,
    indices,
    instance,
    list_of,
    optional,
    pair_of,
    size,
    within,
)
from lowdim._saving.records import MONOMIALS, expansion
from lowdim._saving.states.shared import CLASSES, COLUMNS, ITERATIONS, K_OUTPUTS, Entries, each


def _layers_chain(model: Any, n: Sizes) -> bool:
    widths = [n["d"], *map(len, model.intercepts_)]
    chained = [weights.shape for weights in model.coefs_] == list(pairwise(widths))
    return chained and len(widths) % 2 == 1 and widths == widths[::-1] and min(widths) > 0


def _models_chain(search: Any, n: Sizes) -> bool:
    expander, final = search.polynomial_, search.estimator_
    return (
        type(expander) is PolynomialFeatures
        and type(final) is type(search.estimator)
        and hasattr(final, "predict")
        and expander.n_features_in_ == n["d"]
        and expander.n_output_features_ == getattr(final, "n_features_in_", None)
    )


_FITTED = instance(Estimator, "an estimator").such_that(lambda m, _: m.__sklearn_is_fitted__(), "be fitted")
_LANDMARKS = indices("_")

STATES: Entries = {
    "KernelPCA": {
        **COLUMNS,
        "eigenvalues_": array("k?"),
        "eigenvectors_": optional(array("n k")),  # A fit on Dask has none.
        "X_fit_": array("_ d", sparse=True),
        "landmark_indices_": _LANDMARKS | ABSENT,
        "gamma_": NUMBER,
        "_expansion": expansion("d", "m", "k"),
        "_pre_image": expansion("codes", "targets", "d") | ABSENT,
        "pre-images start from the components": Tie(
            lambda model, n: model._pre_image is None or n["codes"] == max(n["k"], 1)
        ),
        # These outlast a later fit that learns no pre-images, whatever its sizes.
        **each("X_transformed_fit_ dual_coef_", optional(array("_ _"))),
        **K_OUTPUTS,
    },
    "KernelFDA": {
        **COLUMNS,
        **CLASSES,
        "eigenvalues_": array("k"),
        "there are fewer components than classes": Tie(lambda _, n: n["k"] < n["c"]),
        "centroids_": array("c c-1"),
        "priors_": array("c"),
        "temperature_": within(number(1)),
        "landmark_indices_": _LANDMARKS | ABSENT,
        "gamma_": NUMBER,
        "_expansion": expansion("d", "m", "c-1"),
        **K_OUTPUTS,
    },
    "KernelCCA": {
        **COLUMNS,
        "_n_targets": size("q"),
        "canonical_correlations_": array("k"),
        "landmark_indices_": pair_of(_LANDMARKS, _LANDMARKS) | ABSENT,
        "gamma_": pair_of(NUMBER, NUMBER),
        "_expansion": expansion("d", "m", "k"),
        "_y_expansion": expansion("q", "y_m", "k"),
        **K_OUTPUTS,
    },
    "PolynomialFeatures": {
        **COLUMNS,
        "_monomials": MONOMIALS,
        **each("origin_ scale_", array("d") | ABSENT),
        "n_output_features_": Rebuilt(lambda model, n: model._monomials.count(n["d"])),
    },
    "PolynomialDegreeSearch": {
        **COLUMNS,
        "best_degree_": COUNT,
        **each("degrees_ dimensions_ vc_bounds_", array("tried", "integer")),
        **each("train_errors_ validation_errors_", array("tried")),
        **each("polynomial_ estimator_", _FITTED),
        "estimator_ is a fitted `estimator` that takes what polynomial_ gives": Tie(_models_chain),
    },
    "Autoencoder": {
        **COLUMNS,
        "mean_": array("d"),
        "coefs_": list_of(array("_ _"), "layers"),
        "intercepts_": list_of(array("_"), "layers"),
        "each layer takes what the last gives, and the decoder mirrors the encoder": Tie(_layers_chain),
        "_activation": Form(one_of("relu", "tanh", "identity", "linear")),
        "_n_features_out": Rebuilt(lambda model, n: len(model.coefs_[n["layers"] // 2])),
        **ITERATIONS,
    },
}
