import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

from lowdim import LSA, PLSA, LatentDirichletAllocation, config_context
from lowdim._text.topic_model import top_columns

COUNTS = np.array([[6.0, 2, 0, 0], [5, 3, 0, 0], [0, 0, 0, 0], [0, 0, 2, 7]])


@pytest.fixture(params=[LSA, PLSA, LatentDirichletAllocation])
def model(request):
    return request.param(2, random_state=0)


def test_pipeline_from_text(model):
    texts = ["chat chat chat café", "chat chat café", "", "股票 股票 股票 债券", "股票 股票 债券 股票 股票"]
    pipeline = make_pipeline(CountVectorizer(), model).fit(texts)
    assert sorted(model.top_words(pipeline[0].get_feature_names_out(), 2)) == [
        ["chat", "café"],
        ["股票", "债券"],
    ]
    assert sorted(pipeline.transform(["café", "债券"]).argmax(axis=1)) == [0, 1]


def test_top_words_default_to_the_columns(model):
    with pytest.raises(NotFittedError):
        model.top_words()
    assert sorted(model.fit(COUNTS).top_words(n=1)) == [[0], [3]]
    assert sorted(model.fit(pd.DataFrame(COUNTS, columns=list("abcd"))).top_words(n=1)) == [["a"], ["d"]]


def test_top_columns_break_ties_by_index():
    assert_array_equal(top_columns(np.array([[1.0, 3, 1, 3, 1]]), 3), [[1, 3, 0]])
    assert_array_equal(top_columns(np.array([[1.0, 3]]), 9), [[1, 0]])


def test_empty_documents(model):
    expected = 0 if isinstance(model, LSA) else 0.5
    assert_allclose(model.fit_transform(COUNTS)[2], expected)
    assert_allclose(model.transform(sp.csr_array((1, 4))), expected)
    assert_allclose(model.fit_transform(sp.csr_array((3, 4))), expected)


def test_more_topics_than_documents_or_words(model):
    assert np.isfinite(model.set_params(n_components=9).fit_transform(COUNTS)).all()


def test_stored_zeros_are_no_occurrences(model):
    stored = sp.csr_array(COUNTS + 1)
    stored.data -= 1
    assert_array_equal(model.fit_transform(stored), model.fit_transform(COUNTS))
    assert stored.nnz == 16


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (-COUNTS, "Negative values"),
        (sp.csr_array(-COUNTS), "Negative values"),
        (COUNTS * 1e20, "counts of at most"),
        (sp.csr_array((3, 0)), "0 feature"),
        (["a text", "another"], "CountVectorizer"),
    ],
)
def test_bad_counts(model, X, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X)
    with pytest.raises(ValueError, match=message):
        model.fit(COUNTS).transform(X)


@pytest.mark.parametrize("names", [["a", "b"], "abcd", dict.fromkeys("abcd")])
def test_bad_names(model, names):
    with pytest.raises(ValueError, match="sequence of 4 names"):
        model.fit(COUNTS).top_words(names)


@pytest.mark.parametrize("cls", [PLSA, LatentDirichletAllocation])
def test_too_many_topics_for_memory(cls):
    with config_context(memory_limit=10**6), pytest.raises(MemoryError, match="n_components"):
        cls(10**6).fit(COUNTS)
