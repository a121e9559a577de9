"""Reading the options that name columns, such as `exclude`, `ordered` and `cuts`."""

from collections.abc import Collection, Iterable, Mapping, Set
from typing import Any

from slimpyomo.data.columns import plain
from slimpyomo.data.cuts import Cut
from slimpyomo.errors import InputError, suggest


def as_names(given: Any) -> list[str]:
    """Read a list of names, or one given bare."""
    if given is None:
        return []
    return [str(name) for name in (given if isinstance(given, Iterable) and not isinstance(given, str) else [given])]


def columns_named(given: Any, columns: tuple[str, ...], what: str) -> set[str]:
    names = as_names(given)
    for name in names:
        if name not in columns:
            raise InputError(f"{what} names {name!r}, which is not a column. {suggest(name, columns)}")
    return set(names)


def by_column(given: Any, columns: tuple[str, ...], what: str) -> dict[str, tuple[Any, ...]]:
    """Read a mapping from columns to lists, in which one value may be given bare."""
    if not isinstance(given, Mapping | None):
        raise InputError(f"{what} must map columns to lists, such as {{'stage': [1, 2]}}, not {given!r}.")
    columns_named(given, columns, what)
    if what == "ordered" and any(
        isinstance(levels, str | Set) or not isinstance(levels, Iterable) for levels in (given or {}).values()
    ):
        raise InputError("ordered must give each column a list of its levels, from low to high.")
    return {
        str(name): tuple(
            map(plain, values if isinstance(values, Iterable) and not isinstance(values, str) else [values])
        )
        for name, values in (given or {}).items()
    }


def special_codes(given: Any, columns: tuple[str, ...]) -> dict[str, tuple[Any, ...]]:
    """Read the codes by column, or one list of them for all columns."""
    return by_column(given if isinstance(given, Mapping | None) else dict.fromkeys(columns, given), columns, "special")


def own_cuts(given: Any, columns: tuple[str, ...], ordered: Collection[str]) -> dict[str, list[Cut]]:
    def as_cut(name: str, value: Any) -> Cut:
        if isinstance(value, list | tuple | Set):
            return Cut(name, "in", value)
        test = "=" if isinstance(value, str) and name not in ordered else ">="
        cut = value if isinstance(value, Cut) else Cut(name, test, value)
        if cut.column != name:
            raise InputError(f"cuts[{name!r}] holds a cut of another column. List it under its own.")
        return cut

    return {
        name: [as_cut(name, value) for value in values] for name, values in by_column(given, columns, "cuts").items()
    }
