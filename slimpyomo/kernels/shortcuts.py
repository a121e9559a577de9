"""Two shortcuts through Numba's internals. The manual's page on the architecture says what each saves.

A *unit* becomes machine code once, and its callers link to it by name, where Numba would compile it into each of them.
And a kernel that allocates nothing keeps no reference counts, which threads would fight over.

Importing this module fails if the internals are not as it expects. `compile.py` then uses the public API alone.
"""

from importlib import import_module
from typing import Any, NamedTuple

import llvmlite.binding
import numba
from numba.core import cpu, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.typed_passes import NativeLowering

_IS_TESTED_RELEASE = numba.version_info.short <= (0, 68)
_RELIED_ON = {
    JITCodeLibrary: (
        "_optimize_functions",
        "_optimize_final_module",
        "_finalize_final_module",
        "_get_module_for_linking",
        "enable_object_caching",
    ),
    NativeLowering: ("run_pass",),
    DefaultPassBuilder: ("define_nopython_pipeline",),
    cpu.CPUTargetOptions: ("_nrt", "no_cpython_wrapper", "no_cfunc_wrapper"),
}
if not all(hasattr(owner, name) for owner, names in _RELIED_ON.items() for name in names):
    raise ImportError("Numba's internals have changed.")


class _Load(NamedTuple):
    """Loads a unit, or compiles it. Numba runs this before it loads the cached code of a caller."""

    module: str
    name: str
    argument_types: Any

    def __call__(self) -> None:
        getattr(import_module(self.module), self.name).compile(self.argument_types)


class _Code(JITCodeLibrary):
    """The code of one kernel. It calls units by their symbols, and holds no copy of them."""

    _final_module: Any
    _linking_libraries: list[Any]

    def __init__(self, state: Any) -> None:
        super().__init__(state.targetctx.codegen(), state.func_id.func_qualname)
        self._units, loads = set(), set()
        for callee in {kind.dispatcher for kind in state.typemap.values() if isinstance(kind, types.Dispatcher)}:
            if callee._compiler.pipeline_class is _PIPELINES[True]:
                self._units |= {compiled.library for compiled in callee.overloads.values()}
                loads |= {_Load(callee.__module__, callee.__name__, kinds) for kinds in callee.overloads}
            else:
                loads |= {load for compiled in callee.overloads.values() for load in compiled.reload_init}
        state.reload_init.extend(loads)

    def add_linking_library(self, library: Any) -> None:
        if library not in self._units:
            super().add_linking_library(library)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class _Part(_Code):
    """A kernel that is linked, optimized and assembled only as part of a unit, and not at every level above it."""

    def finalize(self) -> None:
        self._shared_module, self._finalized = self._final_module, True
        # All that is ever run from here is the lookup of the kernel's environment.
        self._final_module = llvmlite.binding.parse_assembly(
            "\n".join(str(variable) for variable in self._shared_module.global_variables if "NumbaEnv" in variable.name)
        )
        self._finalize_final_module()


class _Unit(_Code):
    """A kernel that becomes machine code, with all the parts that it reaches."""

    def __init__(self, state: Any) -> None:
        super().__init__(state)
        state.func_ir.func_id.unique_id = 0  # its symbol must be the same in every process
        self.enable_object_caching()

    def finalize(self) -> None:
        reached = self._linking_libraries
        for library in reached:
            if isinstance(library, _Part):
                reached += [callee for callee in library._linking_libraries if callee not in reached]
        reached.sort(key=lambda library: not isinstance(library, _Part))  # Numba's own code is kept only if called
        self._exported = {function.name for function in self.get_defined_functions()}
        super().finalize()

    def _optimize_final_module(self) -> None:
        """LLVM may drop the unused arguments of an internal function, and most fields of a table are unused."""
        for function in self.get_defined_functions():
            if function.name not in self._exported:
                function.linkage = "internal"
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


def _pipeline(is_unit: bool) -> type:
    """Return Numba's usual compiler, which emits into our own kind of library."""

    @register_pass(mutates_CFG=True, analysis_only=False)
    class Lowering(NativeLowering):
        _name = f"slimpyomo_{is_unit}"

        def run_pass(self, state: Any) -> bool:
            if _IS_TESTED_RELEASE:
                state.library = (_Unit if is_unit else _Part)(state)
            return bool(super().run_pass(state))

    class Pipeline(CompilerBase):
        def define_pipelines(self) -> list[Any]:
            manager = DefaultPassBuilder.define_nopython_pipeline(self.state)
            manager.passes = [(Lowering if p is NativeLowering else p, text) for p, text in manager.passes]
            manager.finalize()
            return [manager]

    return Pipeline


_PIPELINES = {is_unit: _pipeline(is_unit) for is_unit in (False, True)}


def options_for(is_unit: bool, allocates: bool, is_entry: bool) -> dict[str, Any]:
    """Return the options of `njit` for a kernel."""
    wrappers = {"no_cfunc_wrapper": True, "no_cpython_wrapper": not is_entry}
    return {"pipeline_class": _PIPELINES[is_unit], "_nrt": allocates, **wrappers}


def _try_out() -> None:
    """Compile a kernel that calls another. It takes a moment, so only an untested release has to pass it."""
    doubled = numba.njit(**options_for(False, False, False))(lambda x: 2 * x)
    if numba.njit(**options_for(True, True, True))(lambda x: doubled(x) + 1)(20) != 41:
        raise ImportError("Numba's internals have changed.")


if not _IS_TESTED_RELEASE:
    _try_out()
