"""The time limit and Ctrl-C."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from slimpyomo.errors import NoSolutionError

_MOST_OVERTIME = 2.0  # seconds


class Clock:
    def __init__(self, time_limit: float | None) -> None:
        self.time_limit = math.inf if time_limit is None else time_limit
        self.started = time.perf_counter()
        self.interrupted = False
        self._whole: Clock | None = None

    def share(self, seconds: float) -> "Clock":
        """Return a clock that runs out after so long, or with this one."""
        part = Clock(seconds)
        part._whole = self
        return part

    @contextmanager
    def overtime(self) -> Iterator[None]:
        """Extend the limit for finding a first card: by the time spent so far, up to `_MOST_OVERTIME`.

        Otherwise a model that takes all of the limit to read would give no result.
        """
        limit = self.time_limit
        self.time_limit = limit and max(limit, self.elapsed + min(self.elapsed, _MOST_OVERTIME))
        try:
            yield
        finally:
            self.time_limit = limit

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self.started

    @property
    def remaining(self) -> float:
        left = 0.0 if self.interrupted else max(0.0, self.time_limit - self.elapsed)
        return left if self._whole is None else min(left, self._whole.remaining)

    @property
    def expired(self) -> bool:
        return self.remaining == 0

    @property
    def status(self) -> str:
        """The status of a search that ends now without a proof."""
        return "interrupted" if self.interrupted else "time_limit" if self.expired else "feasible"

    def no_solution(self, what: str, limit: str = "a block") -> NoSolutionError:
        cause = "was interrupted" if self.interrupted else "ran out of time" if self.expired else "was stopped"
        return NoSolutionError(f"The search {cause} before it found {what}. Raise time_limit, or relax {limit}.")

    @contextmanager
    def catching_interrupts(self) -> Iterator[None]:
        """Let a first Ctrl-C end the search in good order. A second one raises as usual."""

        def note(*_: Any) -> None:
            if self.interrupted:
                raise KeyboardInterrupt
            self.interrupted = True

        previous = signal.getsignal(signal.SIGINT)
        if threading.current_thread() is not threading.main_thread() or previous is None:
            yield
            return
        signal.signal(signal.SIGINT, note)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, previous)
