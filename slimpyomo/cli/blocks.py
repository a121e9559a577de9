"""Reading blocks from a TOML file, in which each table is named after a block and holds its arguments."""

import inspect
import tomllib
from collections.abc import Callable
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from slimpyomo import constraints
from slimpyomo.data.binarizer import Binarizer
from slimpyomo.errors import InputError, suggest

ENTRY_POINT_GROUP = "slimpyomo.blocks"


def read_toml(path: Path, hint: str) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}. {hint}") from error


def read_blocks(path: Path, default: Binarizer) -> tuple[list[Any], Binarizer]:
    """Return the file's blocks, and the default binarizer as its optional [Binarizer] table changes it."""
    tables = read_toml(path, "To repeat a block, write [[Name]] each time.")
    binarizer = _build(
        partial(Binarizer, **default.get_params()), tables.pop("Binarizer", {}), f"[Binarizer] in {path}"
    )
    blocks = [
        _build(_find(name, path), arguments, f"[{name}] in {path}")
        for name, entry in tables.items()
        for arguments in (entry if isinstance(entry, list) else [entry])
    ]
    return blocks, binarizer


def _find(name: str, path: Path) -> Callable[..., Any]:
    if name in constraints.__all__:
        return getattr(constraints, name)
    plugins = entry_points(group=ENTRY_POINT_GROUP)
    if name not in plugins.names:
        known = [*constraints.__all__, *sorted(plugins.names), "Binarizer"]
        raise InputError(f"{path} names the unknown block {name!r}. {suggest(name, known)}")
    try:
        return plugins[name].load()
    except (ImportError, AttributeError) as error:
        raise InputError(f"The plugin {name!r} cannot be loaded: {error}. Reinstall its package.") from error


def _build(maker: Callable[..., Any], arguments: Any, where: str) -> Any:
    """Call a class or factory with the arguments. A function whose first parameter is `block` is a rule already."""
    parameters = list(inspect.signature(maker).parameters.values())
    is_rule = not isinstance(maker, type) and bool(parameters) and parameters[0].name == "block"
    signature = inspect.Signature(parameters[is_rule:])
    takes = f"It takes {', '.join(signature.parameters) or 'no arguments'}."
    if not isinstance(arguments, dict):
        raise InputError(f"{where} must be a table of arguments, not {arguments!r}. {takes}")
    try:
        signature.bind(**arguments)
        return partial(maker, **arguments) if is_rule else maker(**arguments)
    except TypeError as error:
        raise InputError(f"{where}: {error}. {takes}") from error
    except ValueError as error:
        raise InputError(f"{where}: {error}") from error
