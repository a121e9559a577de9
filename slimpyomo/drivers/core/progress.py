"""What a solve shows on standard error."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.text import Text

from slimpyomo.drivers.result import UNSEEN_LOSS, TracePoint, share_searched

_SECONDS_BETWEEN_LOG_LINES = 2.0


def describe(trace: list[TracePoint]) -> str:
    point = trace[-1]
    loss, gap = ("none yet", "-") if point.loss == math.inf else (f"{point.loss:.6f}", f"{point.gap:.2%}")
    gap = "only in ties" if max(point.loss, point.objective) < UNSEEN_LOSS and point.gap > 0 else gap
    return (
        f"{point.seconds:6.1f} s  best loss {loss}  bound {point.lower_bound:.6f}  gap {gap}  "
        f"searched {'100%' if point.searched == 1 else share_searched(trace)}"
    )


@contextmanager
def progress_display(verbose: bool | None) -> Iterator[Callable[[TracePoint], None]]:
    """Yield a function to report to: one live line on a terminal, and elsewhere a log if it is asked for."""
    ends: list[TracePoint] = []  # the first point of the tree's search, and the latest

    def line(point: TracePoint) -> str:
        ends[1 if ends and 0 < ends[0].searched <= point.searched else 0 :] = [point]
        return describe(ends)

    on_terminal = sys.stderr is not None and sys.stderr.isatty()
    if on_terminal and (verbose is None or verbose):
        console = Console(stderr=True)
        with Live(console=console, auto_refresh=False, redirect_stdout=False) as live:
            yield lambda point: live.update(Text(line(point), no_wrap=True), refresh=True)
        return
    logged_at = -math.inf

    def log(point: TracePoint) -> None:
        nonlocal logged_at
        if verbose and (point.seconds >= logged_at + _SECONDS_BETWEEN_LOG_LINES or point.searched == 1):
            logged_at = point.seconds
            print(line(point), file=sys.stderr, flush=True)

    yield log
