"""Module paths that released pickles name, and where their contents live now."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

MOVED = {
    "slimpyomo.cards.column_bands": "slimpyomo.cards.bins",
    "slimpyomo.drivers.heavy_result": "slimpyomo.drivers.regions.result",
    "slimpyomo.drivers.rule_result": "slimpyomo.drivers.rules.result",
}


class MovedModules(MetaPathFinder, Loader):
    """Answers an import of an old path with the module at the new one."""

    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MOVED[module.__name__])
