"""Probabilistic latent semantic analysis."""

import math
import warnings
from typing import Any, Self

import numpy as np
from scipy.special import xlogy
from sklearn.exceptions import ConvergenceWarning

from lowdim._base.estimator import fitted, fitting
from lowdim._base.parameters import BOOLEAN, RANDOM_STATE, generator, integer, number, one_of
from lowdim._routines.arrays import Matrix, peak_magnitude
from lowdim._routines.nmf.alternation import alternate
from lowdim._routines.nmf.coefficients import best_coefficients
from lowdim._routines.nmf.gaps import Gaps
from lowdim._routines.nmf.objective import Penalty, data_in_units, working_unit
from lowdim._routines.nmf.start import starting_factors
from lowdim._routines.topics.collapsed import row_sums
from lowdim._runtime.memory import require_memory
from lowdim._text.topic_model import TopicModel, proportions


class PLSA(TopicModel):
    """Probabilistic latent semantic analysis: each document is a mixture of distributions over words.

    It maximises the likelihood of the counts under `P(word | document) = transform(X) @ components_`, which
    is Kullback-Leibler NMF with both factors normalised.

    Parameters
    ----------
    n_components : int, default=10
        The number of topics.
    init : {"nndsvda", "random"}, default="nndsvda"
        "nndsvda" starts from non-negative parts of the singular vectors. With more topics than documents or
        words, the start is always random.
    tol : float, default=1e-4
        Stop when, over five iterations, the divergence of the counts from the model changes by less than
        this share of itself in each. 0 never stops early.
    max_iter : int, default=500
        The most EM iterations.
    random_state : int, RandomState, Generator or None, default=None
        Seeds a random start.
    verbose : int or bool, default=0
        Show a progress bar.
    n_jobs : int or None, default=None
        The number of threads. None is every usable core.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        P(word | topic). Each row sums to 1.
    n_iter_ : int
        The iterations run.
    loss_curve_ : ndarray of shape (n_iter_,)
        Minus the log-likelihood per token in each iteration. It rises where an extrapolation overshoots.
    n_features_in_ : int
        The size of the vocabulary.

    References
    ----------
    Hofmann (1999), "Probabilistic latent semantic analysis". Gaussier and Goutte (2005), "Relation between
    PLSA and NMF and implications".

    Examples
    --------
    >>> from lowdim import PLSA
    >>> model = PLSA(2).fit([[6, 2, 0, 0], [3, 1, 0, 0], [0, 0, 1, 4]])
    >>> model.components_.round(2)
    array([[0.75, 0.25, 0.  , 0.  ],
           [0.  , 0.  , 0.2 , 0.8 ]])
    >>> model.transform([[2, 1, 0, 1]]).round(2)
    array([[0.75, 0.25]])
    """

    _rules = {
        "n_components": integer(1),
        "init": one_of("nndsvda", "random"),
        "tol": number(0),
        "max_iter": integer(1),
        "random_state": RANDOM_STATE,
        "verbose": integer(0) | BOOLEAN,
    }

    def __init__(
        self,
        n_components: int = 10,
        *,
        init: str = "nndsvda",
        tol: float = 1e-4,
        max_iter: int = 500,
        random_state: Any = None,
        verbose: int | bool = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.init = init
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose
        self.n_jobs = n_jobs

    @fitting
    def fit(self, X: Matrix, y: None = None) -> Self:
        """Learn the topics from counts of shape (n_documents, n_words)."""
        X, k = _near_unit_scale(self._counts(X, reset=True)), int(self.n_components)
        require_memory(8 * k * (6 * sum(X.shape) + 8 * k), f"PLSA with {k} topics", "Lower n_components.")
        rng = np.random.RandomState(generator(self.random_state).bit_generator)
        starts = starting_factors(X, k, self.init if k <= min(X.shape) else "random", rng)
        found = alternate(X, Gaps(X, 1), starts, 1, [Penalty()] * 2, self.max_iter, self.tol, label="PLSA")
        if self.tol > 0 and not found.converged:
            message = f"PLSA had not converged after max_iter={self.max_iter} iterations. Raise it or tol."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        self.components_, self.n_iter_ = proportions(found.components), len(found.losses)
        # The divergence is what the model loses to each document's own word frequencies.
        lengths = row_sums(X, X.data)
        entropy = xlogy(lengths, lengths).sum() - xlogy(X.data, X.data).sum(dtype=np.float64)
        self.loss_curve_ = (found.losses + entropy) / (lengths.sum() or 1)
        return self

    @fitted
    def transform(self, X: Matrix) -> np.ndarray:
        """P(topic | document) at its maximum likelihood. With no known word, the topics get equal shares."""
        X = _near_unit_scale(self._counts(X, reset=False))
        shares, _ = best_coefficients(X, self.components_, 1, Penalty())
        return proportions(shares).astype(X.dtype, copy=False)


def _near_unit_scale(X: Matrix) -> Matrix:
    return data_in_units(X, working_unit(math.sqrt(peak_magnitude(X.data)), 1))
