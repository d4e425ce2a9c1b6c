"""How well word vectors agree with people. This code scores every library; unknown words are skipped."""

import gzip

import numpy as np
from scipy.stats import spearmanr

from tests.datasets import data_path


def _rows(name, wv, n_words):
    """The word numbers and the other fields of each line whose words are all known."""
    with gzip.open(data_path(f"wordeval/{name}"), "rt", encoding="utf-8") as file:
        lines = [line.lower().split() for line in file if line[0] not in "#:"]
    known = [line for line in lines if all(word in wv.key_to_index for word in line[:n_words])]
    numbers = np.array([[wv.key_to_index[word] for word in line[:n_words]] for line in known])
    return numbers, [line[n_words:] for line in known]


def _unit(wv):
    return wv.vectors / np.linalg.norm(wv.vectors, axis=1, keepdims=True).clip(1e-30)


def wordsim(wv):
    """Spearman's correlation of the cosines with WordSim-353."""
    pairs, ratings = _rows("wordsim353.tsv.gz", wv, 2)
    cosines = _unit(wv)[pairs].prod(axis=1).sum(axis=1)
    return spearmanr(cosines, np.array(ratings, float).ravel()).statistic


def analogies(wv):
    """The share of Google's analogies that the nearest word to b - a + c answers."""
    questions, unit, right = _rows("questions-words.txt.gz", wv, 4)[0], _unit(wv), 0
    for block in np.array_split(questions, 64):
        a, b, c, answer = block.T
        scores = (unit[b] - unit[a] + unit[c]) @ unit.T
        np.put_along_axis(scores, block[:, :3], -np.inf, axis=1)
        right += np.count_nonzero(scores.argmax(axis=1) == answer)
    return right / len(questions)
