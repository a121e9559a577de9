"""Shortcuts through Numba's internals, which make kernels quicker to compile and to share between threads.

Importing this module fails if the internals are not as it expects. `compile.py` then uses the public API alone.
"""

from typing import Any

import llvmlite.binding
import numba
from numba.core import cpu
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering

_IS_TESTED_RELEASE = numba.version_info.short <= (0, 68)
_RELIED_ON = {
    JITCodeLibrary: (
        "_optimize_functions",
        "_optimize_final_module",
        "_finalize_final_module",
        "_get_module_for_linking",
    ),
    Lower: ("setup_function",),
    NativeLowering: ("lowering_class", "run_pass"),
    DefaultPassBuilder: ("define_nopython_pipeline",),
    cpu.CPUTargetOptions: ("_nrt", "no_cpython_wrapper", "no_cfunc_wrapper"),
}
if not all(hasattr(owner, name) for owner, names in _RELIED_ON.items() for name in names):
    raise ImportError("Numba's internals have changed.")


class _Part(JITCodeLibrary):
    """The code of a kernel that only other kernels call. It is optimized as part of them, and not by itself.

    Numba would otherwise optimize and assemble a kernel again at every level above it.
    """

    _final_module: Any

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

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
            if state.flags.no_cpython_wrapper and _IS_TESTED_RELEASE:
                state.library = _Part(state.targetctx.codegen(), state.func_id.func_qualname)
            return bool(super().run_pass(state))

    class Pipeline(CompilerBase):
        def define_pipelines(self) -> list[Any]:
            manager = DefaultPassBuilder.define_nopython_pipeline(self.state)
            manager.passes = [(MarkingLowering if p is NativeLowering else p, text) for p, text in manager.passes]
            manager.finalize()
            return [manager]

    return Pipeline


_PIPELINES = {
    "compact": _pipeline("noinline", "optsize"),
    "apart": _pipeline("noinline"),
    "merged": _pipeline("alwaysinline"),
}


def options_for(placing: str, allocates: bool, is_entry: bool) -> dict[str, Any]:
    """Return the options of `njit` for a kernel. One that allocates nothing keeps no reference counts."""
    wrappers = {"no_cfunc_wrapper": True, "no_cpython_wrapper": not is_entry}
    return {"pipeline_class": _PIPELINES[placing], "_nrt": allocates, **wrappers}


def _try_out() -> None:
    """Compile a kernel that calls another. It takes a moment, so only an untested release has to pass it."""
    doubled = numba.njit(**options_for("merged", False, False))(lambda x: 2 * x)
    if numba.njit(**options_for("compact", True, True))(lambda x: doubled(x) + 1)(20) != 41:
        raise ImportError("Numba's internals have changed.")


if not _IS_TESTED_RELEASE:
    _try_out()
