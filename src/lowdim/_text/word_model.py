"""What the word models share: their input, their vocabulary and `transform`."""

import os
from collections.abc import Iterable
from typing import Self, TypeAlias

import numpy as np
from sklearn.utils import Tags

from lowdim._base.estimator import Transformer, fitted, fitting
from lowdim._base.parameters import BOOLEAN, NONE, Rule, integer
from lowdim._routines.words.corpus import Corpus, read_corpus
from lowdim._routines.words.documents import mean_vectors
from lowdim._routines.words.text import twice
from lowdim._text.word_vectors import WordVectors

Text: TypeAlias = str | os.PathLike[str] | Iterable[Iterable[str]]

WORD_RULES = {
    "vector_size": integer(1),
    "window": Rule(
        lambda value: integer(1).allows(value) and value < 2**31, "an integer from 1 to 2**31 - 1"
    ),
    "shrink_windows": BOOLEAN,
    "min_count": integer(0),
    "max_final_vocab": integer(1) | NONE,
}


class WordModel(Transformer):
    """A subclass implements `_embed`."""

    min_count: int
    max_final_vocab: int | None

    @fitting
    def fit(self, X: Text, y: None = None) -> Self:
        """Learn a vector for each word.

        X is an iterable of lists of tokens, or the path of a UTF-8 file with a sentence on each line and
        white space between words. A name that ends in ``.gz`` is read as gzip. X is read once.
        """
        with read_corpus(X, self.min_count, self.max_final_vocab) as corpus:
            self.wv_, self.counts_ = WordVectors(corpus.words, self._embed(corpus)), corpus.counts
        return self

    def transform(self, X: Text) -> np.ndarray:
        """The mean vector of each list of tokens, or of each line of a file, in float32.

        Unknown words are skipped, and a document with no known word gets zeros.
        """
        return self._means(X)

    def fit_transform(self, X: Text, y: None = None) -> np.ndarray:
        """``fit(X).transform(X)``. An iterable is read once, and kept meanwhile in a temporary file."""
        with twice(X) as (first, second):
            return self.fit(first)._means(second)

    @fitted
    def _means(self, X: Text) -> np.ndarray:
        return mean_vectors(X, self.wv_.key_to_index, self.wv_.vectors)

    def _embed(self, corpus: Corpus) -> np.ndarray:
        """The vectors of the corpus's words. It may set attributes."""
        raise NotImplementedError

    @property
    def _n_features_out(self) -> int:
        return self.wv_.vector_size

    def __sklearn_is_fitted__(self) -> bool:
        return "wv_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.string = False, True
        tags.transformer_tags.preserves_dtype = []
        return tags
