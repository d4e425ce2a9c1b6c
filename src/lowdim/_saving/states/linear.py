"""The fitted state of the linear methods, and of feature selection."""

import numpy as np

from lowdim._saving.forms import (
    ABSENT,
    COUNT,
    FLAG,
    NUMBER,
    Rebuilt,
    Tie,
    array,
    finite,
    indices,
    list_of,
    optional,
    size,
)
from lowdim._saving.records import CLASS_STREAM, POSITIVE, class_moments, moments
from lowdim._saving.states.shared import CLASSES, COLUMNS, ITERATIONS, K_OUTPUTS, Entries, each

_SPECTRUM = each("explained_variance_ explained_variance_ratio_ singular_values_", array("k"))

_TWO_VIEWS = COLUMNS | {
    "_n_targets": size("q"),
    "_flat_y": FLAG,
    "_moments": moments("d+q") | ABSENT,
    **each("x_mean_ x_scale_", array("d")),
    **each("y_mean_ y_scale_", array("q")),
    **each("x_weights_ _x_projection", array("d k")),
    **each("y_weights_ _y_projection", array("q k")),
    **K_OUTPUTS,
}
_PREDICTIVE = _TWO_VIEWS | {
    **each("x_loadings_ x_rotations_", array("d k")),
    **each("y_loadings_ y_rotations_", array("q k")),
    "_prediction": array("k q"),
    "intercept_": array("q"),
    "n_iter_": list_of(COUNT),
    "_cache": Rebuilt(lambda model, _: {}),
}

STATES: Entries = {
    "PCA": {
        **COLUMNS,
        "n_components_": size("k?"),
        "n_samples_": COUNT,
        "components_": array("k d"),
        **_SPECTRUM,
        "noise_variance_": NUMBER,
        "mean_": array("d"),
        "scale_": array("d") | ABSENT,
        "_moments": moments("d") | ABSENT,
    },
    "TruncatedSVD": {**COLUMNS, "components_": array("k d"), **_SPECTRUM},
    "ProbabilisticPCA": {
        **COLUMNS,
        **each("components_ loadings_", finite("k d")),
        "explained_variance_": array("k"),
        "mean_": finite("d", "float64"),
        "noise_variance_": POSITIVE,
        **ITERATIONS,
    },
    "FastICA": {
        **COLUMNS,
        "n_components_": size("k"),
        "components_": array("k d"),
        "mixing_": array("d k"),
        "_centre": array("d"),
        "mean_": optional(array("d")),
        "whitening_": optional(array("k d")),
        **ITERATIONS,
        **K_OUTPUTS,
    },
    "LinearDiscriminantAnalysis": {
        **COLUMNS,
        **CLASSES,
        "scalings_": array("d limit"),
        "explained_variance_ratio_": array("k"),
        "it has an axis for each component": Tie(lambda _, n: n["k"] <= n["limit"]),
        "means_": array("c d"),
        **each("priors_ _class_offsets", array("c")),
        "xbar_": array("d"),
        "covariance_": optional(array("d d")),
        "coef_": array("planes d"),
        "intercept_": array("planes"),
        "it has a plane for each class, or one for two": Tie(
            lambda _, n: n["planes"] == (1 if n["c"] == 2 else n["c"])
        ),
        "_class_weights": array("d c"),
        "_is_degenerate": FLAG,
        "_summary": class_moments("c", "d") | list_of(CLASS_STREAM | ABSENT, "c") | ABSENT,
        **K_OUTPUTS,
    },
    "DirectLDA": {
        **COLUMNS,
        **CLASSES,
        "components_": array("k d"),
        "eigenvalues_": array("k"),
        "means_": array("c d"),
        "mean_": array("d"),
    },
    "CCA": _PREDICTIVE | {"canonical_correlations_": array("k")},
    "PLSCanonical": _PREDICTIVE,
    "PLSRegression": {
        **_PREDICTIVE,
        **each("x_explained_variance_ratio_ y_explained_variance_ratio_ _score_variances", array("k")),
        "vip_scores_": array("d"),
        **each("x_scores_ y_scores_", optional(array("n k"))),
    },
    "PLSSVD": _TWO_VIEWS | {"singular_values_": array("k")},
    "FeatureSelector": {
        **COLUMNS,
        "selected_": indices("k", below="d"),
        "support_": array("d", "bool"),
        "the support is the selected columns": Tie(
            lambda model, _: np.array_equal(np.flatnonzero(model.support_), np.sort(model.selected_))
        ),
        "score_": NUMBER,
        "optimal_": FLAG,
    },
}
