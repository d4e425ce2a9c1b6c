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
        ends = (tokens == END).nonzero()[0]
        if len(ends) == 1 and len(tokens) <= 256:  # Making a sparse matrix would take longer than the sum.
            total = np.add.reduce(vectors.take(tokens[:-1], axis=0), keepdims=True)
            means.append(total / max(len(tokens) - 1, 1))
            continue
        indptr = np.append(0, ends - np.arange(len(ends))).astype(np.int32)
        words = tokens[tokens != END]
        counts = sp.csr_array((np.ones(len(words), np.float32), words, indptr), (len(ends), len(vectors)))
        sums = sparse_product(counts, vectors)
        sums /= np.maximum(np.diff(indptr), 1, dtype=np.float32)[:, None]
        means.append(sums)
    return np.concatenate(means)
