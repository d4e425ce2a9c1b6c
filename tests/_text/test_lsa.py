import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import entropy
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize as unit_rows

from lowdim import LSA
from tests.corpora import known_topics

X = known_topics()[0].toarray()
X = X[:, X.any(axis=0)]
WEIGHTED = {
    "tfidf": TfidfTransformer(norm=None).fit_transform(X).toarray(),
    "log-entropy": np.log1p(X) * (1 - entropy(X) / np.log(len(X))),
    None: X,
}


@pytest.mark.parametrize("weighting", WEIGHTED)
@pytest.mark.parametrize("normalize", [True, False])
def test_is_the_svd_of_the_weighted_counts(weighting, normalize, dtype):
    weighted = unit_rows(WEIGHTED[weighting]) if normalize else WEIGHTED[weighting]
    left, values, _ = np.linalg.svd(weighted, full_matrices=False)
    model = LSA(4, weighting=weighting, normalize=normalize)
    found, tolerance = model.fit_transform(X.astype(dtype)), 1e-4 if dtype == np.float32 else 1e-10
    assert_allclose(model.singular_values_, values[:4], rtol=tolerance)
    assert_allclose(np.abs(found), np.abs(left[:, :4] * values[:4]), atol=tolerance * values[0])


def test_keeps_no_more_topics_than_the_shape_allows():
    assert LSA().fit_transform(X[:7]).shape == (7, 7)


def test_evenly_spread_word_has_no_log_entropy_weight():
    model = LSA(1, weighting="log-entropy").fit([[1, 2], [1, 0], [1, 0]])
    assert_array_equal(model.term_weights_, [0, 1])
    assert_array_equal(model.transform([[5, 0]]), [[0]])
