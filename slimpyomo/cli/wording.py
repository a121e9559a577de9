"""Reading a TOML file of the user's own words: each column's label, unit, reason code and reason."""

from pathlib import Path
from typing import Any, NamedTuple

from slimpyomo.cli.blocks import read_toml
from slimpyomo.errors import InputError

_KEYS = ("label", "unit", "code", "reason")


class Wording(NamedTuple):
    labels: dict[str, str]
    units: dict[str, str]
    codes: dict[str, tuple[Any, str]]


def read_wording(path: Path | None) -> Wording:
    tables = {} if path is None else read_toml(path, "Put a column's name in quotes if it has spaces.")
    for name, table in tables.items():
        if not isinstance(table, dict) or not set(table) <= set(_KEYS) or ("reason" in table and "code" not in table):
            raise InputError(f"[{name}] in {path} takes a label, a unit, and a code with any reason, not {table!r}.")
    labels, units = ({name: str(own[key]) for name, own in tables.items() if key in own} for key in _KEYS[:2])
    codes = {name: (own["code"], str(own.get("reason", ""))) for name, own in tables.items() if "code" in own}
    return Wording(labels, units, codes)
