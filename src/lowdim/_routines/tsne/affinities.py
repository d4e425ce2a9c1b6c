"""How strongly t-SNE wants each pair of rows to be neighbours."""

import numpy as np

from lowdim._routines.arrays import Matrix
from lowdim._routines.transposition import symmetrised
from lowdim._runtime.cpu import loops
from lowdim._runtime.memory import aligned_empty
from lowdim._runtime.pool import map_ranges


def conditional_affinities(lengths: np.ndarray, perplexity: float) -> np.ndarray:
    """float32 Gaussian weights of each row's ascending distances, with sum 1 and this perplexity."""
    module, (n, k) = loops("perplexity"), lengths.shape
    weights = np.empty((n, k), np.float32)

    def calibrate(start: int, stop: int) -> None:
        scratch = aligned_empty((2, k + -k % module.lanes), np.float64)
        rows = np.ascontiguousarray(lengths[start:stop], np.float64)
        module.calibrate(rows, perplexity, scratch, weights[start:stop])

    map_ranges(calibrate, n, n * k * 5e-9)
    return weights


def without_surplus_copies(
    lengths: np.ndarray, neighbors: np.ndarray
) -> tuple[np.ndarray | slice, np.ndarray]:
    """The rows to keep and their renumbered neighbours.

    Where a row has more copies than neighbours, all of them list the same first few. Those hubs would
    outweigh the rest of the graph, so the copies that no row lists are left out.
    """
    surplus = (lengths[:, -1] == 0) & (neighbors[:, 0] < np.arange(len(neighbors)))
    if surplus.any():
        surplus[neighbors] = False
    if not surplus.any():
        return slice(None), neighbors
    kept = np.flatnonzero(~surplus)
    return kept, (np.cumsum(~surplus, dtype=np.intc) - 1)[neighbors][kept]


def joint_affinities(conditional: Matrix) -> Matrix:
    """A CSR graph of conditional affinities plus its transpose: 2n times the joint probabilities."""
    return symmetrised(conditional, "blend")


def affinity_entropy(joint: Matrix) -> float:
    """The entropy of the joint probabilities."""

    def part(start: int, stop: int) -> float:
        weights = joint.data[start:stop]
        return float((weights * np.log(weights)).sum(dtype=np.float64))

    mass = 2 * joint.shape[0]
    return float(np.log(mass)) - sum(map_ranges(part, joint.nnz, joint.nnz * 2e-9)) / mass
