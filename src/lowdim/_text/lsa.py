"""Latent semantic analysis."""

from typing import Any, Self

import numpy as np

from lowdim._base.estimator import fitted, fitting
from lowdim._base.parameters import BOOLEAN, NONE, RANDOM_STATE, generator, integer, one_of
from lowdim._routines.arrays import Matrix
from lowdim._routines.projection import project
from lowdim._routines.svd import truncated_svd
from lowdim._routines.topics.weighting import term_weights, weighted_counts
from lowdim._text.topic_model import TopicModel


class LSA(TopicModel):
    """Latent semantic analysis: the truncated SVD of a weighted matrix of word counts.

    Parameters
    ----------
    n_components : int, default=100
        The number of topics. At most `min(n_samples, n_features)` are kept.
    weighting : {"tfidf", "log-entropy"} or None, default="tfidf"
        "tfidf" multiplies a count by `1 + log((1 + n) / (1 + df))`, for a word in df of the n documents.
        "log-entropy" multiplies `log(1 + count)` by `1 - H / log(n)`, where H is the entropy of the word's
        spread over the documents. None leaves the counts as they are.
    normalize : bool, default=True
        Scale each weighted document to unit length, so that long ones do not decide the topics.
    n_iter : int or None, default=5
        Large data is solved at least as accurately as by a randomised SVD with this many power iterations.
        None solves it to rounding level.
    random_state : int, RandomState, Generator or None, default=None
        The start of that solver.
    n_jobs : int or None, default=None
        The number of threads. None is every usable core.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features)
        Orthonormal topics. The weight of largest magnitude in each is positive.
    singular_values_ : ndarray of shape (n_components_,)
        Descending, and exactly 0 beyond the rank.
    term_weights_ : ndarray of shape (n_features,)
        The weight of each word.
    n_components_ : int
        The number of topics kept.
    n_features_in_ : int
        The size of the vocabulary.

    References
    ----------
    Deerwester et al. (1990), "Indexing by latent semantic analysis". Dumais (1991), "Improving the retrieval
    of information from external sources".

    Examples
    --------
    >>> from lowdim import LSA
    >>> counts = [[3, 1, 0, 0], [2, 1, 0, 0], [0, 0, 1, 4]]
    >>> LSA(2).fit(counts).top_words(["cat", "dog", "bond", "share"], 2)
    [['cat', 'dog'], ['share', 'bond']]
    """

    _rules = {
        "n_components": integer(1),
        "weighting": one_of("tfidf", "log-entropy") | NONE,
        "normalize": BOOLEAN,
        "n_iter": integer(0) | NONE,
        "random_state": RANDOM_STATE,
    }

    def __init__(
        self,
        n_components: int = 100,
        *,
        weighting: str | None = "tfidf",
        normalize: bool = True,
        n_iter: int | None = 5,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.weighting = weighting
        self.normalize = normalize
        self.n_iter = n_iter
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Matrix, y: None = None) -> Self:
        """Learn the word weights and the topics from counts of shape (n_documents, n_words)."""
        self._fit(X)
        return self

    def fit_transform(self, X: Matrix, y: None = None) -> np.ndarray:
        """`fit(X).transform(X)`, with the counts weighted once."""
        return self._coordinates(self._fit(X))

    @fitted
    def transform(self, X: Matrix) -> np.ndarray:
        """The coordinates of each weighted document on the topics."""
        return self._coordinates(self._weighted(self._counts(X, reset=False)))

    @fitted
    def _coordinates(self, weighted: Matrix) -> np.ndarray:
        return project(weighted, self.components_.T)

    @fitting
    def _fit(self, X: Matrix) -> Matrix:
        X = self._counts(X, reset=True)
        self.term_weights_ = term_weights(X, self.weighting)
        self.n_components_ = k = int(min(self.n_components, *X.shape))
        weighted = self._weighted(X)
        rng = None if self.n_iter is None else generator(self.random_state)
        values, axes = truncated_svd(weighted, k, n_iter=self.n_iter, rng=rng)
        self.singular_values_ = values.astype(X.dtype)
        self.components_ = axes.astype(X.dtype, order="F", copy=False)
        return weighted

    def _weighted(self, X: Matrix) -> Matrix:
        return weighted_counts(X, self.weighting, self.term_weights_, self.normalize)
