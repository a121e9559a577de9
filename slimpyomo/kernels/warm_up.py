"""Compiling kernels, or loading them from the cache, before the clock starts.

Each folder of kernels has a `samples.py`, whose `call_first`, `call_meanwhile` and `call_last` reach all of its entry
kernels. Run as a program, this makes the second call, so that another core shares the work of a first compile.
"""

import gc
import os
import pkgutil
import subprocess
import sys
import threading
import warnings
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import joblib
import numba
from numba.core import event

from slimpyomo.errors import InputError
from slimpyomo.kernels.compile import CACHE
from slimpyomo.kernels.interrupts import interrupts_between_passes
from slimpyomo.kernels.process import paused_collector
from slimpyomo.warning_classes import SearchWarning

_ready: set[str] = set()
_NOTICE = "slimpyomo: compiling for this machine, once. It takes up to half a minute."


class _FirstCompile(event.Listener):
    """Says once that compiling has begun, and starts a second process that takes on a part of it."""

    def __init__(self, shared: str | None, silent: bool, must_save: bool) -> None:
        self.shared, self.silent, self.must_save, self.has_begun = shared, silent, must_save, False
        self.helper: subprocess.Popen[bytes] | None = None

    def on_start(self, _: Any) -> None:
        if self.has_begun:
            return
        self.has_begun = True
        CACHE.check_writing()
        if self.must_save:
            _require_saving()
        if not self.silent:
            print(_NOTICE, file=sys.stderr)
        if self.shared is not None and CACHE.fault is None and joblib.cpu_count() > 1:
            self.helper = _start_helper(self.shared)

    def on_end(self, _: Any) -> None:
        pass


def warm_up(folder: str, silent: bool) -> None:
    """Make ready the kernels of one folder: "logistic", "zero_one", "rules", or "tree" for propagation alone."""
    if folder in _ready:
        return
    has_compiled = _call_samples(folder, silent, must_save=False)
    _ready.add(folder)
    if has_compiled and CACHE.fault is not None:
        warnings.warn(f"The next run will compile again, since {CACHE.fault}", SearchWarning, stacklevel=2)


def fill_cache() -> Path | None:
    """Compile every kernel that the cache lacks, and return its folder."""
    if numba.config.DISABLE_JIT:
        raise InputError("NUMBA_DISABLE_JIT is set, so nothing can be compiled. Unset it.")
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if module.ispkg and _call_samples(module.name, silent=True, must_save=True):
            _require_saving()
    return CACHE.folder


def _require_saving() -> None:
    if CACHE.fault is not None:
        raise InputError(f"Cannot fill the cache, since {CACHE.fault}")


def _call_samples(folder: str, silent: bool, must_save: bool) -> bool:
    """Return whether anything had to be compiled."""
    samples = _samples_of(folder)
    later_calls = [getattr(samples, name) for name in ("call_meanwhile", "call_last") if hasattr(samples, name)]
    listener = _FirstCompile(folder if later_calls else None, silent, must_save)
    try:
        with paused_collector, event.install_listener("numba:compile", listener):
            with interrupts_between_passes():
                samples.call_first()
            if listener.helper is not None:
                with suppress(subprocess.TimeoutExpired):
                    listener.helper.wait(timeout=10)
            with interrupts_between_passes():
                for call in later_calls:
                    call()
    finally:
        if listener.helper is not None:
            with listener.helper:
                listener.helper.kill()
    if listener.has_begun and gc.isenabled():
        gc.collect()  # or the first search would pay for it
    return listener.has_begun


def _samples_of(folder: str) -> Any:
    return import_module(f"slimpyomo.kernels.{folder}.samples")


def _start_helper(folder: str) -> subprocess.Popen[bytes] | None:
    """Whatever it leaves undone is compiled in this process."""
    if CACHE.folder is None or getattr(sys, "frozen", False):
        return None
    paths = filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")])
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths), "NUMBA_CACHE_DIR": str(CACHE.folder.parent)}
    command, quiet = [sys.executable, "-P", "-m", __name__, folder], subprocess.DEVNULL
    try:
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, env=environment)
    except OSError:
        return None


def _exit_with_parent() -> None:
    """The parent never writes to this pipe, and the system closes it however the parent ends."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with paused_collector:
        _samples_of(sys.argv[1]).call_meanwhile()
