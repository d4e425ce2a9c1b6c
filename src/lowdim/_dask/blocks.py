"""Summarise the blocks of Dask collections where they are, and merge the summaries in a tree."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial, reduce
from typing import Any

import dask
import numpy as np

from lowdim._dask.parts import Parts, aligned, for_each, joined, n_rows
from lowdim._routines.streams import Blocks, Summary
from lowdim._runtime.memory import memory_budget

# The summaries that one task merges, and so holds at once.
_BRANCHES = 4

# The lengths of some blocks, and their summary: None if they have no rows.
Counted = tuple[tuple[int, ...], Any]


class DaskBlocks(Blocks):
    """The shape of the tree depends on the chunks alone, so every scheduler merges in the same order."""

    def __init__(self, inputs: list[Parts]) -> None:
        self._inputs = inputs

    @classmethod
    def of(cls, *inputs: Any) -> "DaskBlocks":
        return cls(aligned(inputs))

    @property
    def n_rows(self) -> int:
        """Free after any pass."""
        return sum(self._lengths())

    def reduce(
        self, summarise: Callable[..., Summary], merge: Callable[[Summary, Summary], Summary]
    ) -> Summary:
        lengths, summary = _merge_in_tree(self._summaries(summarise), merge)
        self._inputs[0] = self._inputs[0]._replace(lengths=lengths)
        return summary

    def only(self, position: int) -> "DaskBlocks":
        return DaskBlocks([self._inputs[position]])

    def take(self, indices: np.ndarray) -> Any:
        """Some rows of the first input. The indices ascend, and blocks that hold none are not read."""
        edges = np.cumsum([0, *self._lengths()])
        groups = np.split(indices, np.searchsorted(indices, edges[1:-1]))
        blocks = zip(groups, edges[:-1], *(parts.blocks for parts in self._inputs), strict=True)
        wanted = [(rows - start, *parts) for rows, start, *parts in blocks if len(rows)]
        return _aligned(dask.delayed(joined)(for_each(partial(_take, self._check), wanted, "take")).compute())

    def prepared(self, prepare: Callable[..., Any], n_bytes: float) -> Callable[..., Any]:
        """A `reduce` whose `summarise` gets a block's array `prepare(*parts)` and its number of rows.

        The arrays take `n_bytes` in all. A cluster keeps them for many passes, since it can spill to disk.
        A local scheduler keeps them if they fit in memory.
        """
        kept = self._summaries(prepare)
        if dask.config.get("scheduler", None) == "dask.distributed" or 2 * n_bytes < memory_budget(
            2 * n_bytes
        ):
            kept = list(dask.persist(*kept))

        def reduce_kept(summarise: Callable[..., Any], merge: Callable[..., Any]) -> Any:
            leaves = for_each(partial(_summarise_kept, summarise), [(block,) for block in kept], "summarise")
            return _merge_in_tree(leaves, merge)[1]

        return reduce_kept

    def _lengths(self) -> tuple[int, ...]:
        self._inputs[0] = self._inputs[0].measured()
        lengths = self._inputs[0].lengths or ()
        _require_some(lengths)
        return lengths

    def _summaries(self, summarise: Callable[..., Any]) -> list[Any]:
        blocks = list(zip(*(parts.blocks for parts in self._inputs), strict=True))
        return for_each(partial(_summarise, self._check, summarise), blocks, "summarise")


def _merge_in_tree(level: list[Any], merge: Callable[..., Any]) -> Counted:
    while len(level) > 1:
        groups = [level[start : start + _BRANCHES] for start in range(0, len(level), _BRANCHES)]
        level = for_each(partial(_merge, merge), groups, "merge")
    lengths, summary = _aligned(level[0].compute())
    _require_some(lengths)
    return lengths, summary


def _require_some(lengths: tuple[int, ...]) -> None:
    if not any(lengths):
        raise ValueError("Found a Dask collection with 0 samples, while at least 1 is required.")


def _summarise(check: Callable[..., Any], summarise: Callable[..., Any], *parts: Any) -> Counted:
    n = n_rows(*parts)
    return (n,), summarise(*check(*parts)) if n else None


def _summarise_kept(summarise: Callable[..., Any], kept: Counted) -> Counted:
    lengths, prepared = kept
    return lengths, None if prepared is None else summarise(_aligned(prepared), *lengths)


def _merge(merge: Callable[..., Any], *branches: Counted) -> Counted:
    summaries = (_aligned(summary) for _, summary in branches if summary is not None)
    lengths = tuple(n for lengths, _ in branches for n in lengths)
    return lengths, reduce(merge, summaries) if any(lengths) else None


def _aligned(received: Any) -> Any:
    """Dask leaves the arrays that it sends inside its network buffers, at any address."""
    is_sound = isinstance(received, np.ndarray) and received.flags.aligned
    return received if is_sound else deepcopy(received)


def _take(check: Callable[..., Any], rows: np.ndarray, *parts: Any) -> Any:
    return check(*parts)[0][rows]
