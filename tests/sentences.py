"""Small corpora for the word models."""

import numpy as np


def topical(n_sentences=300, n_topics=4, seed=0):
    """Each sentence draws from the ten words of one topic, whose number they begin with. Also the topics."""
    rng = np.random.default_rng(seed)
    topics = rng.integers(n_topics, size=n_sentences)
    return [[f"{topic}w{i}" for i in rng.integers(10, size=rng.integers(2, 14))] for topic in topics], topics


def zipf(n_sentences=200, longest=30, seed=0):
    """A few common words and many rare ones, with some empty sentences."""
    rng = np.random.default_rng(seed)
    return [[f"w{i}" for i in rng.zipf(1.3, rng.integers(longest)) % 9000] for _ in range(n_sentences)]


def topic_purity(wv):
    """The share of each word's nine nearest words that have its topic."""
    return np.mean([near[0] == word[0] for word in wv for near, _ in wv.most_similar(word, topn=9)])
