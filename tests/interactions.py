"""Ratings and counts for the recommenders' tests and benchmarks."""

from functools import cache

import numpy as np
import pandas as pd
import scipy.sparse as sp

from tests.datasets import data_path

FILES = {
    "MovieLens-100k": ("ml-100k/u.data.gz", 0),
    "MovieLens-1M": ("ml-1m/ratings.tsv.gz", 0),
    "Last.fm": ("lastfm-2k/user_artists.dat.gz", 1),
}


@cache
def triples(name, dtype=np.float32):
    path, header_lines = FILES[name]
    columns = ["user", "item", "value"]
    frame = pd.read_csv(data_path(path), sep="\t", skiprows=header_lines, usecols=range(3), names=columns)
    return frame.astype({"value": dtype})


def train_test(frame, fold=0):
    """One of five random folds."""
    held = np.random.default_rng(0).permutation(len(frame)) % 5 == fold
    return frame[~held], frame[held]


def as_matrix(frame):
    rows, columns = (pd.factorize(frame[name], sort=True)[0].astype(np.int32) for name in ("user", "item"))
    return sp.csr_array((frame["value"].to_numpy(), (rows, columns)))


def as_frame(matrix):
    entries = matrix.tocoo()
    return pd.DataFrame({"user": entries.row, "item": entries.col, "value": entries.data})


def stars(n_users=60, n_items=45, dtype=np.float64, seed=0):
    """Ratings of 1 to 5 from three tastes. Users rate from a twentieth to four fifths of the items."""
    rng = np.random.default_rng(seed)
    liking = rng.standard_normal((n_users, 3)) @ rng.standard_normal((3, n_items))
    rated = rng.random(liking.shape) < np.linspace(0.05, 0.8, n_users)[:, None]
    rated[np.arange(n_users), np.arange(n_users) % n_items] = True
    return sp.csr_array((np.clip(np.round(3 + liking), 1, 5) * rated).astype(dtype))


CHECKS_THAT_PREDICT = [
    "check_dict_unchanged",
    "check_dtype_object",
    "check_estimator_sparse_array",
    "check_estimator_sparse_matrix",
    "check_estimators_dtypes",
    "check_estimators_pickle",
    "check_f_contiguous_array_estimator",
    "check_fit2d_predict1d",
    "check_methods_sample_order_invariance",
    "check_methods_subset_invariance",
    "check_n_features_in_after_fitting",
]
EXPECTED_FAILURES = dict.fromkeys(
    CHECKS_THAT_PREDICT, "predict takes pairs of ids, not rows of the fitted matrix."
) | dict.fromkeys(
    [
        "check_dataframe_column_names_consistency",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_transformer_get_feature_names_out_pandas",
        "form_pandas",
        "form_polars",
    ],
    "A data frame is read as triples, not as a matrix.",
)
