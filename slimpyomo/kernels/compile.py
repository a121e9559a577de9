"""How kernels are compiled, and where the machine code is kept."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite.binding
import numba
import numpy as np
import platformdirs
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering

# Numba compiles a callee once more for an argument that starts as a constant, unless it is wrapped in this.
variable: Callable[[int], int] = cast(Any, np.int64)

Function = TypeVar("Function", bound=Callable[..., Any])


def _cache_folder() -> str:
    """Name a per-user folder after the source of all kernels.

    Numba notices a change in a kernel's own file only, and would reuse a stale copy of a callee.
    """
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    base = numba.config.CACHE_DIR or platformdirs.user_cache_dir("slimpyomo")
    return str(Path(base) / hashlib.sha256(sources).hexdigest()[:16])


_CACHE_FOLDER = _cache_folder()


class _Part(JITCodeLibrary):
    """The code of a kernel that only other kernels call. It is optimized as part of them, and not by itself.

    Numba would otherwise optimize and assemble a kernel again at every level above it.
    """

    _final_module: Any

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        whole = self._final_module
        self._finalized = True
        self._get_module_for_linking()
        # All that is ever run from here is the lookup of the kernel's environment.
        self._final_module = llvmlite.binding.parse_assembly(
            "\n".join(str(variable) for variable in whole.global_variables if "NumbaEnv" in variable.name)
        )
        super()._finalize_final_module()


# _Part leans on Numba's internals, so a later release than the tested ones gets the slower, usual way.
_CAN_DEFER = numba.version_info.short <= (0, 68)


def _pipeline(*attributes: str) -> type:
    """Return Numba's usual compiler, with these LLVM attributes on the function that it emits.

    Keeping the glue code small and out of line takes a quarter off the compile time.
    """

    class MarkingLower(Lower):
        def setup_function(self, description: Any) -> None:
            super().setup_function(description)
            for attribute in attributes:
                self.function.attributes.add(attribute)

    @register_pass(mutates_CFG=True, analysis_only=False)
    class MarkingLowering(NativeLowering):
        _name = "_".join(("slimpyomo", *attributes))
        lowering_class = MarkingLower

        def run_pass(self, state: Any) -> bool:
            if state.flags.no_cpython_wrapper and _CAN_DEFER:
                state.library = _Part(state.targetctx.codegen(), state.func_id.func_qualname)
            return bool(super().run_pass(state))

    class Pipeline(CompilerBase):
        def define_pipelines(self) -> list[Any]:
            manager = DefaultPassBuilder.define_nopython_pipeline(self.state)
            manager.passes = [(MarkingLowering if p is NativeLowering else p, text) for p, text in manager.passes]
            manager.finalize()
            return [manager]

    return Pipeline


_COMPACT, _MERGED = _pipeline("noinline", "optsize"), _pipeline("alwaysinline")


def _compiler(**options: Any) -> Callable[[Function], Function]:
    common = {"nogil": True, "error_model": "numpy", "fastmath": False, "no_cfunc_wrapper": True}
    return numba.njit(**(common | {"no_cpython_wrapper": True} | options))


def entry(function: Function) -> Function:
    """Compile a kernel that Python calls, on first use, and keep it on disk with all that it calls."""
    compiled: Any = _compiler(_nrt=True, no_cpython_wrapper=False, pipeline_class=_COMPACT)(function)
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE_FOLDER
    try:
        with contextlib.suppress(RuntimeError):  # no folder is writable
            compiled.enable_caching()
    finally:
        numba.config.CACHE_DIR = users_folder
    return compiled


# The rest can be called by other kernels only. Those that allocate nothing keep no reference counts,
# which threads would fight over.
kernel = _compiler(_nrt=True, pipeline_class=_COMPACT)
inner = _compiler(_nrt=False, pipeline_class=_COMPACT)
# A step of a hot loop, merged into its caller.
inline = _compiler(_nrt=False, pipeline_class=_MERGED)
# A hot loop. Its sums may be reordered, but infinities keep their meaning.
_REORDERING = {"contract", "reassoc", "nsz"}
simd = _compiler(_nrt=False, pipeline_class=_pipeline("noinline"), fastmath=_REORDERING)
simd_inline = _compiler(_nrt=False, pipeline_class=_MERGED, fastmath=_REORDERING)
