"""Reading the feature and column names that blocks are given."""

from collections.abc import Iterable
from typing import Any

from slimpyomo.errors import InputError

Names = str | Iterable[str]


def keep_names(block_rule: Any, field: str, may_be_empty: bool = False) -> None:
    """Store a frozen block rule's field as a tuple of distinct names. One name may be given bare."""
    given = getattr(block_rule, field)
    if isinstance(given, set | frozenset):
        given = sorted(given, key=str)
    names = tuple(
        dict.fromkeys(map(str, [given] if isinstance(given, str) or not isinstance(given, Iterable) else given))
    )
    if not names and not may_be_empty:
        raise InputError(f"{type(block_rule).__name__} got no names in {field}. List at least one feature or column.")
    object.__setattr__(block_rule, field, names)


def on_card(block: Any, names: Names) -> list[Any]:
    """Return a binary for each name: `selected` for a feature, and `asked` for a column."""
    m = block.model()
    listed = [names] if isinstance(names, str) else list(names)
    return [m.asked[name] if name in m.SOURCES and name not in m.FEATURES else _selected(m, name) for name in listed]


def _selected(m: Any, name: str) -> Any:
    m.data.features_of(name)  # which refuses an unknown name, and suggests another
    return m.selected[name]
