"""Ctrl-C and SIGTERM while Numba works. An exception in one of LLVM's callbacks or destructors would be lost."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from numba.core import event


class _HeldSignals(event.Listener):
    """Keeps signals from their handlers until the next pass of the compiler begins."""

    def __init__(self) -> None:
        self.handlers: dict[int, Any] = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
        self.pending: list[int] = []

    def hold(self, number: int, _: Any) -> None:
        self.pending.append(number)

    def deliver(self) -> None:
        while self.pending and _is_main_thread():
            number = self.pending.pop(0)
            self.handlers[number](number, None)

    def on_start(self, _: Any) -> None:
        self.deliver()

    def on_end(self, _: Any) -> None:
        pass


@contextmanager
def interrupts_between_passes() -> Iterator[None]:
    """Run Python's signal handlers only where the compiler lets an exception through."""
    with ExitStack() as undo:
        if _is_main_thread():
            held = _HeldSignals()
            undo.callback(held.deliver)
            for number, handler in held.handlers.items():
                if callable(handler):
                    undo.callback(signal.signal, number, handler)
                    signal.signal(number, held.hold)
            undo.enter_context(event.install_listener("numba:run_pass", held))
        yield


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
