"""Running the slices of a round on joblib's workers."""

import ctypes
import math
import os
import pickle
import platform
import threading
import warnings
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, NamedTuple

import joblib
import numpy as np

from slimpyomo.drivers.scores.search import ScoreSearch
from slimpyomo.drivers.scores.slices import Round, Slice, Tree
from slimpyomo.kernels.arrays import Floats, Ints, Words
from slimpyomo.kernels.warm_up import warm_up
from slimpyomo.warning_classes import SearchWarning

_GRACE_SECONDS = 0.5
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # glibc's numbers for these settings
_FIRST_MMAP_BYTES, _MOST_MMAP_BYTES = 128 << 10, 32 << 20  # the range in which it adapts the second by itself


def warm_up_workers(kernels: str, shards: int) -> None:
    """Have the workers compile before the clock starts. A fault here shows again in the first round."""
    _start_on_workers([joblib.delayed(warm_up)(kernels, True)] * shards).exception()


def packed(tree: Tree) -> bytes:
    """Pack a tree once for all rounds. Every job carries it, so any worker can stand in for a lost one."""
    return zlib.compress(pickle.dumps(tree), level=1)


def run_in_shards(search: ScoreSearch, work: Round, batch: Sequence[Floats], shards: int, tree: bytes) -> list[Slice]:
    """Deal the slices out to the workers. If they fail, this machine does the round."""
    count, stacks = min(shards, len(batch)), [_Changes.of(nodes) for nodes in batch]
    run = joblib.delayed(_run_shard)
    done = _start_on_workers([run(tree, work[1:], stacks[k::count], search.clock.remaining) for k in range(count)])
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


@contextmanager
def _reusing_memory() -> Iterator[None]:
    """Let glibc reuse freed memory for a while, as it does by default.

    Dask has its workers hand all of it back at once. A node's scratch arrays then cost a fifth of the search.
    """
    threshold = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    if not threshold.isdecimal() or platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_MMAP_THRESHOLD, _MOST_MMAP_BYTES)
    libc.mallopt(_TRIM_THRESHOLD, 2 * _MOST_MMAP_BYTES)
    try:
        yield
    finally:
        libc.mallopt(_MMAP_THRESHOLD, int(os.environ.get("MALLOC_MMAP_THRESHOLD_", _FIRST_MMAP_BYTES)))
        libc.mallopt(_TRIM_THRESHOLD, int(threshold))


@_reusing_memory()
def _run_shard(
    tree: bytes, terms: tuple[Any, ...], batch: list[_Changes], seconds: float
) -> list[tuple[_Changes, list[Floats], float]]:
    work = Round(pickle.loads(zlib.decompress(tree)), *terms)
    timer = threading.Timer(min(seconds, 1e6), work.tree.table.halt.fill, [seconds < math.inf])
    timer.start()
    try:
        slices = (work.run(stack.nodes()) for stack in batch)
        return [(_Changes.of(left), cards, nanoseconds) for left, cards, nanoseconds in slices]
    finally:
        timer.cancel()
