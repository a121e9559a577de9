"""Settings of the whole process that a solve changes for a while. Solves on several threads share each change."""

import gc
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController


class _Shared:
    """Applies a setting when the first thread enters, and undoes it when the last one leaves."""

    def __init__(self, setting: Callable[[], AbstractContextManager[Any]]) -> None:
        self._setting, self._lock, self._users, self._undo = setting, threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._undo.enter_context(self._setting())
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._undo.close()

    @contextmanager
    def lifted(self) -> Iterator[None]:
        """Leave for a while, from within."""
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()


@contextmanager
def _without_collection() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def _without_native_errors() -> Iterator[None]:
    with ExitStack() as undo:
        with suppress(OSError), open(os.devnull, "wb") as nowhere:  # there may be no standard error
            undo.callback(os.close, real := os.dup(2))
            undo.callback(os.dup2, real, 2)
            os.dup2(nowhere.fileno(), 2)
        yield


@lru_cache(maxsize=1)
def _thread_pools(_modules: int) -> ThreadpoolController:
    """Finding them takes milliseconds, so it is done again only once more modules have been imported."""
    return ThreadpoolController()


one_blas_thread = _Shared(lambda: _thread_pools(len(sys.modules)).limit(limits=1, user_api="blas"))
# For code that makes millions of objects, which the collector would scan again and again.
paused_collector = _Shared(_without_collection)


# For native code that writes to standard error whatever its options say.
muted_stderr = _Shared(_without_native_errors)
