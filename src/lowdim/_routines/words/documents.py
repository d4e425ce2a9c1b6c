"""Documents as the mean of their words' vectors."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from lowdim._routines.sparse_product import sparse_product
from lowdim._routines.words.text import END, number_sentences


def mean_vectors(documents: Any, numbers: dict[str, int], vectors: np.ndarray) -> np.ndarray:
    """A row for each list of tokens, or each line of a file. One with no known word gets zeros."""
    means = []
    for tokens in number_sentences(documents, numbers, add=False):
        ends = np.flatnonzero(tokens == END)
        indptr = np.append(0, ends - np.arange(len(ends))).astype(np.int32)
        words = tokens[tokens != END]
        counts = sp.csr_array((np.ones(len(words), np.float32), words, indptr), (len(ends), len(vectors)))
        sums = sparse_product(counts, vectors)
        sums /= np.maximum(np.diff(indptr), 1, dtype=np.float32)[:, None]
        means.append(sums)
    return np.concatenate(means)
