"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic

from slimpyomo.kernels.cache import Cache

try:
    from slimpyomo.kernels.shortcuts import options_for
except Exception:  # whatever has changed inside Numba, its public API still holds

    def options_for(placing: str, allocates: bool, is_entry: bool) -> dict[str, Any]:
        return {}


# Numba compiles a callee once more for an argument that starts as a constant, unless it is wrapped in this.
variable: Callable[[int], int] = cast(Any, np.int64)

Function = TypeVar("Function", bound=Callable[..., Any])

CACHE = Cache(manner=f"{options_for.__module__} {bool(numba.config.BOUNDSCHECK)}")


def _compiler(placing: str, allocates: bool, is_entry: bool = False, **options: Any) -> Callable[[Function], Function]:
    common = {"nogil": True, "error_model": "numpy", "fastmath": False}
    return numba.njit(**(common | options_for(placing, allocates, is_entry) | options))


def _cached(function: Function, allocates: bool, is_entry: bool) -> Function:
    if numba.config.DISABLE_JIT:
        return np.errstate(all="ignore")(function)  # as in machine code, whole numbers wrap and floats overflow
    compiled = _compiler("unit", allocates, is_entry)(function)
    CACHE.attach(compiled)
    return compiled


def entry(function: Function) -> Function:
    """Compile a kernel that Python calls, on first use, and keep it on disk with all that it calls."""
    return _cached(function, allocates=True, is_entry=True)


def shared(function: Function) -> Function:
    """Compile an `inner` kernel just once, since it is large and several entries call it."""
    return _cached(function, allocates=False, is_entry=False)


# The rest can be called by other kernels only. Those that allocate nothing keep no reference counts,
# which threads would fight over.
kernel = _compiler("compact", allocates=True)
inner = _compiler("compact", allocates=False)
# A step of a hot loop, merged into its caller.
inline = _compiler("merged", allocates=False)
# A hot loop. Its sums may be reordered, but infinities keep their meaning.
_REORDERING = {"contract", "reassoc", "nsz"}
simd = _compiler("apart", allocates=False, fastmath=_REORDERING)
simd_inline = _compiler("merged", allocates=False, fastmath=_REORDERING)


@intrinsic
def _compiled_trailing_zeros(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, False))

    return word(word), emit


def _plain_trailing_zeros(word: np.uint64) -> np.uint64:
    return np.uint64((int(word) & -int(word)).bit_length() - 1)


trailing_zeros: Callable[[Any], Any] = _plain_trailing_zeros if numba.config.DISABLE_JIT else _compiled_trailing_zeros
