"""Compiling kernels, or loading them from the cache, before the clock starts.

Each folder of kernels has a `samples.py`, whose `call_first`, `call_meanwhile` and `call_last` reach all of its entry
kernels. Run as a program, this makes the second call, so that another core shares the work of a first compile.
"""

import gc
import os
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import joblib
from numba.core import event

from slimpyomo.kernels.process import paused_collector

_ready: set[str] = set()
_NOTICE = "slimpyomo: compiling for this machine, once. It takes up to half a minute."


class _FirstCompile(event.Listener):
    """Says once that compiling has begun, and starts a second process that takes on a part of it."""

    def __init__(self, shared: str | None, silent: bool) -> None:
        self.shared, self.silent, self.has_begun = shared, silent, False
        self.helper: subprocess.Popen[bytes] | None = None

    def on_start(self, _: Any) -> None:
        if self.has_begun:
            return
        self.has_begun = True
        if not self.silent:
            print(_NOTICE, file=sys.stderr)
        if self.shared is not None and joblib.cpu_count() > 1 and not getattr(sys, "frozen", False):
            command = [sys.executable, "-P", "-m", __name__, self.shared]
            paths = filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")])
            quiet = subprocess.DEVNULL
            with suppress(OSError):  # whatever it leaves undone is compiled here
                environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
                self.helper = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, env=environment)

    def on_end(self, _: Any) -> None:
        pass


def warm_up(folder: str, silent: bool) -> None:
    """Make ready the kernels of one folder: "logistic", "zero_one", "rules", or "tree" for propagation alone."""
    if folder in _ready:
        return
    samples = _samples_of(folder)
    later_calls = [getattr(samples, name) for name in ("call_meanwhile", "call_last") if hasattr(samples, name)]
    listener = _FirstCompile(folder if later_calls else None, silent)
    try:
        with paused_collector, event.install_listener("numba:compile", listener):
            samples.call_first()
            if listener.helper is not None:
                with suppress(subprocess.TimeoutExpired):
                    listener.helper.wait(timeout=10)
            for call in later_calls:
                call()
        _ready.add(folder)
    finally:
        if listener.helper is not None:
            listener.helper.kill()
            listener.helper.wait()
    if listener.has_begun and gc.isenabled():
        gc.collect()  # or the first search would pay for it


def _samples_of(folder: str) -> Any:
    return import_module(f"slimpyomo.kernels.{folder}.samples")


if __name__ == "__main__":
    with paused_collector:
        _samples_of(sys.argv[1]).call_meanwhile()
