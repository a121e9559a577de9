"""Compiling the kernels, or loading them from the cache, before the clock starts."""

import gc
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import joblib
from numba.core import event
from pyomo.common.gc_manager import PauseGC

from slimpyomo.kernels import rule_samples, samples

_ready: set[bool] = set()
_NOTICE = "slimpyomo: compiling for this machine, once. It takes up to half a minute."


class _FirstCompile(event.Listener):
    """Says once that compiling has begun, and starts a second process that fills the cache from the other end."""

    def __init__(self, logistic: bool | None, silent: bool) -> None:
        self.logistic, self.silent, self.has_begun = logistic, silent, False
        self.helper: subprocess.Popen[bytes] | None = None

    def on_start(self, _: Any) -> None:
        if self.has_begun:
            return
        self.has_begun = True
        if not self.silent:
            print(_NOTICE, file=sys.stderr)
        if self.logistic is not None and joblib.cpu_count() > 1 and not getattr(sys, "frozen", False):
            command = [sys.executable, "-P", "-m", samples.__name__, str(self.logistic)]
            paths = filter(None, [str(Path(samples.__file__).parents[2]), os.environ.get("PYTHONPATH")])
            quiet = subprocess.DEVNULL
            with suppress(OSError):  # whatever it leaves undone is compiled here
                environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
                self.helper = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, env=environment)

    def on_end(self, _: Any) -> None:
        pass


def warm_up(logistic: bool, silent: bool) -> None:
    """Make ready the kernels of the logistic loss, or those of the 0-1 loss."""
    if logistic in _ready:
        return
    listener, collecting = _FirstCompile(logistic, silent), gc.isenabled()
    gc.disable()  # the compiler makes millions of objects, and scanning them takes seconds
    try:
        with event.install_listener("numba:compile", listener):
            samples.call_tree(logistic)
            if listener.helper is not None:
                with suppress(subprocess.TimeoutExpired):
                    listener.helper.wait(timeout=10)
            samples.call_shared(logistic)
        _ready.add(logistic)
    finally:
        if listener.helper is not None:
            listener.helper.kill()
            listener.helper.wait()
        if collecting:
            gc.enable()
            gc.collect()  # or the first search would pay for it


def warm_up_rules(with_walk: bool, silent: bool) -> None:
    """Make ready the search for one conjunction, and for rule sets also the walk. They need no second process."""
    with event.install_listener("numba:compile", _FirstCompile(None, silent)), PauseGC():
        rule_samples.call_conjunctions()
        if with_walk:
            rule_samples.call_walk()
