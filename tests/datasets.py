"""Real data for tests and benchmarks, from the folder named by LOWDIM_DATA."""

import gzip
import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

FOLDER = Path(os.environ.get("LOWDIM_DATA") or Path(__file__).parents[2] / "shared" / "data")


def data_path(name):
    """The path of a data file. The calling test is skipped if it is absent."""
    if not (FOLDER / name).exists():
        pytest.skip(f"needs {name} in LOWDIM_DATA")
    return FOLDER / name


@cache
def arrays(name):
    with np.load(data_path(f"{name}.npz")) as archive:
        return dict(archive)


def fashion(n, dtype=np.float32):
    """The first n Fashion-MNIST training images, flattened and scaled to [0, 1]."""
    return arrays("fashion_mnist")["X_train"][:n].reshape(n, -1).astype(dtype) / 255


@cache
def newsgroups_counts():
    with gzip.open(data_path("20news_train.tsv.gz"), "rt", encoding="utf-8", newline="\n") as lines:
        posts = [line.partition("\t")[2] for line in lines]
    return CountVectorizer(min_df=5, max_df=0.5, stop_words="english").fit_transform(posts)


def newsgroups_tfidf(dtype=np.float64):
    return TfidfTransformer().fit_transform(newsgroups_counts()).astype(dtype)


def normal(n, d, dtype=np.float64, seed=0):
    return np.random.default_rng(seed).standard_normal((n, d)).astype(dtype)
