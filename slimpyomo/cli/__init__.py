"""The `slimpyomo` command. Results go to standard output; progress, timings and errors to standard error."""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import slimpyomo as sp
from slimpyomo.cli import compile, demo, drift, evaluate, export, fit, predict, recalibrate, solvers

_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000
_EXIT_CODES = {sp.InputError: 2, sp.InfeasibleError: 3, sp.NoSolutionError: 4, sp.SolverUnavailableError: 5}


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:  # a quarter of a short run would go on collecting, among the libraries' own objects
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
    parser = argparse.ArgumentParser("slimpyomo", description=sp.__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in (fit, predict, evaluate, recalibrate, drift, export, demo, solvers, compile):
        name = command.__name__.rpartition(".")[2]
        subparser = commands.add_parser(name, help=command.__doc__, description=command.__doc__)
        subparser.set_defaults(run=command.run)
        if hasattr(command, "add_arguments"):
            command.add_arguments(subparser)
    options = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    said: set[str] = set()

    def note(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in said:
            said.add(str(message))
            print(f"slimpyomo: warning: {message}", file=sys.stderr)

    try:
        with _sigterm_as_ctrl_c(), warnings.catch_warnings(action="always", category=UserWarning):
            warnings.showwarning = note
            outcome = options.run(options)
        sys.stdout.flush()
    except sp.SlimPyomoError as error:
        print(f"slimpyomo: {error}", file=sys.stderr)
        return next((code for kind, code in _EXIT_CODES.items() if isinstance(error, kind)), 1)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except MemoryError:
        print("slimpyomo: Memory ran out. Use fewer rows, columns or thresholds.", file=sys.stderr)
        return 1
    return outcome or 0


@contextmanager
def _sigterm_as_ctrl_c() -> Iterator[None]:
    """Only the first counts: `timeout` sends two, and a second Ctrl-C would give up the best card."""
    is_ending = False

    def interrupt(_: int, frame: Any) -> None:
        nonlocal is_ending
        if is_ending:
            return
        is_ending = True
        on_ctrl_c = signal.getsignal(signal.SIGINT)
        if not callable(on_ctrl_c):  # a shell's background job ignores Ctrl-C
            raise KeyboardInterrupt
        on_ctrl_c(signal.SIGINT, frame)

    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
