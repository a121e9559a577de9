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

    def options_for(is_unit: bool, allocates: bool, is_entry: bool) -> dict[str, Any]:
        return {}


# Numba compiles a callee once more for an argument that starts as a constant, unless it is wrapped in this.
variable: Callable[[int], int] = cast(Any, np.int64)
# An index of this type is not checked for being negative, which is worth it in the hottest loops.
unsigned: Callable[[int], int] = cast(Any, np.uint64)

Function = TypeVar("Function", bound=Callable[..., Any])

CACHE = Cache(manner=f"{options_for.__module__} {bool(numba.config.BOUNDSCHECK)}")


def _compiler(
    allocates: bool, is_unit: bool = False, is_entry: bool = False, **options: Any
) -> Callable[[Function], Function]:
    common = {"nogil": True, "error_model": "numpy", "fastmath": False}
    return numba.njit(**(common | options_for(is_unit, allocates, is_entry) | options))


def _cached(function: Function, allocates: bool, is_entry: bool) -> Function:
    if numba.config.DISABLE_JIT:
        return np.errstate(all="ignore")(function)  # as in machine code, integers wrap and floats overflow
    compiled = _compiler(allocates, is_unit=True, is_entry=is_entry)(function)
    CACHE.attach(compiled)
    return compiled


def entry(function: Function) -> Function:
    """Compile a kernel that Python calls, on first use, and keep it on disk with all that it calls."""
    return _cached(function, allocates=True, is_entry=True)


def shared(function: Function) -> Function:
    """Compile an `inner` kernel just once, since it is large and several entries call it."""
    return _cached(function, allocates=False, is_entry=False)


# The rest can be called by other kernels only.
kernel = _compiler(allocates=True)
inner = _compiler(allocates=False)
# A hot loop. Its sums may be reordered, but infinities keep their meaning.
simd = _compiler(allocates=False, fastmath={"contract", "reassoc", "nsz"})


@intrinsic
def _compiled_trailing_zeros(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, False))

    return word(word), emit


def _plain_trailing_zeros(word: np.uint64) -> np.uint64:
    return np.uint64((int(word) & -int(word)).bit_length() - 1)


trailing_zeros: Callable[[Any], Any] = _plain_trailing_zeros if numba.config.DISABLE_JIT else _compiled_trailing_zeros
