"""Running slices of a compiled tree: on this machine's threads, or in shards on joblib's workers.

A slice's outcome follows from its nodes and its budget alone, so it does not matter where it runs.
"""

import math
import pickle
import threading
import warnings
import zlib
from collections.abc import Sequence
from concurrent.futures import Future, wait
from importlib import import_module
from itertools import pairwise
from typing import Any, NamedTuple

import joblib
import numpy as np
from scipy import sparse

from slimpyomo.drivers.scores.search import ScoreSearch
from slimpyomo.kernels.arrays import Floats, Ints, Words
from slimpyomo.kernels.tree.nodes import MOST_SURVIVORS
from slimpyomo.kernels.tree.propagation import Constraints
from slimpyomo.kernels.tree.table import Table
from slimpyomo.kernels.warm_up import warm_up
from slimpyomo.warning_classes import SearchWarning

_GRACE_SECONDS = 0.5


class Slice(NamedTuple):
    """What a slice of work has made of a stack."""

    nodes: Floats  # that are left
    cards: list[Floats]
    nanoseconds: float  # by estimate


class Tree(NamedTuple):
    """A compiled tree, and its arguments up to the constraints."""

    kernels: str  # the folder whose `tree.py` has it
    table: Table
    arguments: tuple[Any, ...]
    count_constraints: sparse.csr_array | None = None  # each equal to 0. They define integers that follow a box's own.


class Round(NamedTuple):
    """What the slices of one round share."""

    tree: Tree
    constraints: Constraints
    nanoseconds: float
    most_cards: int

    def run(self, nodes: Floats) -> Slice:
        explore = import_module(f"slimpyomo.kernels.{self.tree.kernels}.tree").explore
        stack = np.empty((len(nodes) + 2 * MOST_SURVIVORS, *nodes.shape[1:]))
        stack[: len(nodes)] = nodes
        height, cards, spent = len(nodes), list[Floats](), 0.0
        while height and len(cards) < self.most_cards:
            height, found, left = explore(
                self.tree.table, *self.tree.arguments, self.constraints, stack, height, self.nanoseconds
            )
            spent += self.nanoseconds - left
            if not found:
                break
            cards.append(stack[height].copy())
        return Slice(stack[:height].copy(), cards, spent)


def warm_up_workers(kernels: str, shards: int) -> None:
    """Have the workers compile before the clock starts. A fault here shows again in the first round."""
    _start_on_workers([joblib.delayed(warm_up)(kernels, True)] * shards).exception()


def run_in_shards(search: ScoreSearch, work: Round, batch: Sequence[Floats], shards: int) -> list[Slice]:
    """Deal the slices out to the workers. If they fail, this machine does the round."""
    payload, count = zlib.compress(pickle.dumps(work), level=1), min(shards, len(batch))
    done = _start_on_workers(
        [
            joblib.delayed(_run_shard)(
                payload, [_Changes.of(nodes) for nodes in batch[k::count]], search.clock.remaining
            )
            for k in range(count)
        ]
    )
    while wait([done], timeout=0.1).not_done and not search.clock.expired:
        search.report()
    if wait([done], timeout=_GRACE_SECONDS).not_done or (done.exception() and search.clock.expired):
        return [Slice(nodes, [], 0.0) for nodes in batch]
    if (error := done.exception()) is not None:
        warnings.warn(
            f"A shard failed ({type(error).__name__}), so its round was searched here.", SearchWarning, stacklevel=2
        )
        return search.in_parallel(work.run, batch)
    by_shard = [[Slice(left.nodes(), *rest) for left, *rest in slices] for slices in done.result()]
    return [by_shard[k % count][k // count] for k in range(len(batch))]


class _Changes(NamedTuple):
    """A stack in transit. Its nodes are nearly alike, so each is sent as the bits in which it differs from the last."""

    shape: tuple[int, ...]
    places: Ints
    bits: Words

    @classmethod
    def of(cls, nodes: Floats) -> "_Changes":
        words, length = nodes.reshape(-1).view(np.uint64), math.prod(nodes.shape[1:])
        later = np.flatnonzero(words[length:] != words[:-length])
        first = np.flatnonzero(words[:length])
        return cls(nodes.shape, np.r_[first, later + length], np.r_[words[first], words[later] ^ words[later + length]])

    def nodes(self) -> Floats:
        words = np.zeros(self.shape, np.uint64)
        words.put(self.places, self.bits)
        for before, node in pairwise(words):
            node ^= before
        return words.view(np.float64)


def _start_on_workers(calls: list[Any]) -> Future[list[Any]]:
    """Wait for joblib on another thread, so that this one can keep the time limit and hear Ctrl-C."""
    parallel, done = joblib.Parallel(n_jobs=-1, batch_size=1, max_nbytes=None), Future[list[Any]]()

    def run() -> None:
        try:
            done.set_result(parallel(calls))
        except BaseException as error:
            done.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return done


def _run_shard(payload: bytes, batch: list[_Changes], seconds: float) -> list[tuple[_Changes, list[Floats], float]]:
    work: Round = pickle.loads(zlib.decompress(payload))
    timer = threading.Timer(min(seconds, 1e6), work.tree.table.halt.fill, [seconds < math.inf])
    timer.start()
    try:
        return [(_Changes.of(left), *rest) for left, *rest in (work.run(stack.nodes()) for stack in batch)]
    finally:
        timer.cancel()
