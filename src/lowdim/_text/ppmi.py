"""Word vectors from co-occurrence counts."""

import numpy as np

from lowdim._base.parameters import number
from lowdim._routines.words.corpus import Corpus
from lowdim._routines.words.ppmi import cooccurrences, positive_pmi, scaled_left_vectors
from lowdim._text.word_model import WORD_RULES, WordModel


class PPMIEmbedding(WordModel):
    """Word vectors from the SVD of the positive pointwise mutual information of words and their contexts.

    Nothing is sampled, so the result needs no seed and does not depend on the number of threads.

    Parameters
    ----------
    vector_size : int, default=100
        Columns beyond the rank of the matrix are zero.
    window : int, default=5
        The context reaches this many words to each side, within the sentence.
    shrink_windows : bool, default=True
        Weight a word at distance d by ``window + 1 - d``, as word2vec's shrinking windows do on average.
    min_count : int, default=5
        Rarer words are removed before windows are formed.
    max_final_vocab : int, optional
        Keep at most this many of the commonest words.
    context_exponent : float, default=0.75
        A context's probability is in proportion to its count to this power. Below 1, it tempers the high
        scores of rare contexts.
    singular_exponent : float, default=0.5
        The vectors are the left singular vectors times the singular values to this power.
    n_jobs : int, optional
        Threads. None means the usable cores.
    verbose : bool, default=False
        Show progress bars.

    Attributes
    ----------
    wv_ : WordVectors
        The vectors, commonest word first.
    counts_ : ndarray of shape (n_words,)
        How often each word of `wv_` occurs.
    singular_values_ : ndarray of shape (vector_size,)

    References
    ----------
    O. Levy, Y. Goldberg and I. Dagan, "Improving distributional similarity with lessons learned from word
    embeddings", 2015.

    Examples
    --------
    >>> from lowdim import PPMIEmbedding
    >>> lines = ["the cat eats fish", "the dog eats fish", "a car burns fuel", "a bus burns fuel"]
    >>> model = PPMIEmbedding(6, min_count=1).fit([line.split() for line in lines])
    >>> model.wv_.most_similar("cat")[0][0]
    'dog'
    """

    _rules = WORD_RULES | {"context_exponent": number(0, 1, "[]"), "singular_exponent": number(0, 1, "[]")}

    def __init__(
        self,
        vector_size: int = 100,
        *,
        window: int = 5,
        shrink_windows: bool = True,
        min_count: int = 5,
        max_final_vocab: int | None = None,
        context_exponent: float = 0.75,
        singular_exponent: float = 0.5,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.vector_size = vector_size
        self.window = window
        self.shrink_windows = shrink_windows
        self.min_count = min_count
        self.max_final_vocab = max_final_vocab
        self.context_exponent = context_exponent
        self.singular_exponent = singular_exponent
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _embed(self, corpus: Corpus) -> np.ndarray:
        pmi = positive_pmi(
            cooccurrences(corpus, int(self.window), self.shrink_windows), self.context_exponent
        )
        vectors, self.singular_values_ = scaled_left_vectors(
            pmi, int(self.vector_size), self.singular_exponent
        )
        return vectors
