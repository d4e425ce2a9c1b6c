"""Corpora drawn from known topics."""

import numpy as np
import scipy.sparse as sp


def known_topics(n=300, d=120, k=4, length=60, seed=0):
    """Counts (n, d) as CSR, and the topics (k, d) and shares (n, k) that they were drawn from."""
    rng = np.random.default_rng(seed)
    topics, shares = rng.dirichlet(np.full(d, 0.1), k), rng.dirichlet(np.full(k, 0.2), n)
    return sp.csr_array(rng.multinomial(length, shares @ topics).astype(np.float64)), topics, shares


def worst_topic_error(found, topics):
    """The largest total variation between a true topic and the nearest one found."""
    found = found / found.sum(axis=1, keepdims=True)
    return np.abs(topics[:, None] - found).sum(axis=2).min(axis=1).max() / 2
