"""A user's control over a solve: a warm start, a result to resume, and a callback."""

import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from slimpyomo.cards.card import Card
from slimpyomo.drivers.core.hints import Hints
from slimpyomo.drivers.core.search import Search
from slimpyomo.drivers.result import Certified, Progress
from slimpyomo.errors import InputError
from slimpyomo.kernels.arrays import Floats
from slimpyomo.warning_classes import SearchWarning

Callback = Callable[[Progress], bool | None]


class Control(NamedTuple):
    start: Card | Hints | Floats | None = None
    resume: Certified | None = None
    callback: Callback | None = None

    def check(self, takes_values: bool = False) -> None:
        if not isinstance(self.start, Card | Hints | None) and not takes_values:
            raise InputError(f"start must be a card, such as result.scorecard, not {type(self.start).__name__}.")
        if self.resume is not None and getattr(self.resume, "_checkpoint", None) is None:
            raise InputError(
                f"resume must be a result of solve, and this {type(self.resume).__name__} has no search to go on with. "
                "To begin from a card, pass it as start=."
            )
        if self.callback is not None and not callable(self.callback):
            raise InputError(f"callback must be a function of the progress, not {type(self.callback).__name__}.")

    @contextmanager
    def over(self, search: Search) -> Iterator[None]:
        """Apply the start and the callback to a search. An error in the callback stops it, and is raised afterwards."""
        if self.resume is not None:
            self.resume._checkpoint.restore(search)
        if isinstance(self.start, Hints):
            self.start.hand_to(search)
        elif self.start is not None and search.bound < math.inf:
            _start_from(self.start, search)
        watcher = _Watcher(search, self.callback)
        search.on_report = watcher.tell
        watcher.tell()
        yield
        watcher.tell()
        search.on_report = lambda: None
        if watcher.error is not None:
            raise watcher.error


def _start_from(card: Any, search: Search) -> None:
    candidate = search.standard_form.candidate_of(card)
    if candidate is not None and search.complete(candidate) is not None:
        search.offer(candidate)
    else:
        what = "card" if isinstance(card, Card) else "values"
        warnings.warn(
            f"The model does not allow the start {what}, so the search begins without it.", SearchWarning, stacklevel=6
        )


class _Watcher:
    def __init__(self, search: Search, callback: Callback | None) -> None:
        self.search, self.callback = search, callback
        self.error: Exception | None = None
        self._objective, self._bound = math.inf, -math.inf
        self._card: Any = None

    def tell(self) -> None:
        """Call back if the card or the bound is better than at the last call."""
        search = self.search
        if self.callback is None or search.bound == math.inf:
            return
        point = search.trace_point()
        if point.objective >= self._objective and point.lower_bound <= self._bound:
            return
        if search.best is not None and point.objective < self._objective:
            self._card = search.standard_form.card(search.best.candidate)
        self._objective, self._bound = point.objective, point.lower_bound
        found = (None, self._card) if isinstance(self._card, np.ndarray) else (self._card, None)
        try:
            stops = bool(self.callback(Progress(*point, *found)))
        except Exception as error:
            self.error, stops = error, True
        if stops:
            self.callback, search.clock.interrupted = None, True
