"""A card as one SQL query, which reads raw values by the same rules as `Cut`."""

import math
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, Protocol

from slimpyomo.data.cuts import Cut
from slimpyomo.data.raw import MISSING_WORDS, NUMBER, category_key
from slimpyomo.errors import InputError, list_some

_SPACES = [code for code in range(0x3001) if chr(code).isspace()]
_DOTTED_I = "\u0130"  # the one letter that becomes two in lower case

# The total comes before the table's columns: of two with one name, SQLite reads the first.
_QUERY = """\
-- A row that the card cannot score, such as one with an unexpected missing value, gets NULL.
SELECT
  {outputs},
  scored.*
FROM (
  SELECT (
    SELECT
      {total}{reading}
  ) AS card_total, source.*
  FROM {table} AS source
) AS scored
"""
_READING = """
    FROM (
      SELECT
        {values}
      FROM (
        SELECT
          {texts}
        FROM (SELECT {spaces} AS spaces) AS constants
      ) AS texts
    ) AS inputs"""


class Queried(Protocol):
    """What a query reads from a card."""

    @property
    def features(self) -> tuple[str, ...]: ...

    @property
    def inputs(self) -> tuple[str, ...]: ...

    @property
    def cuts(self) -> Mapping[str, Cut]: ...


class _Dialect(NamedTuple):
    spaces: str
    spelling: str  # of {raw}, such that 3.0 is "3"
    number: str  # the branch of a CASE that reads {text}, the cleaned form of {raw}
    equals: Callable[[str, str], str]  # whether cleaned text is a category


def as_sql(
    card: Queried,
    table: str | tuple[str, ...],
    dialect: str,
    total_terms: Callable[[Mapping[str, str]], list[str]],
    outputs: Mapping[str, str],
) -> str:
    if dialect not in _DIALECTS:
        raise InputError(f"There is no SQL dialect {dialect!r}. Choose from {list_some(_DIALECTS)}.")
    parts = table if isinstance(table, tuple) else (table,)
    if not parts or not all(isinstance(part, str) and part for part in parts):
        raise InputError(f"table must be a name, or a (schema, name) tuple, not {table!r}.")
    syntax = _DIALECTS[dialect]
    terms = total_terms({name: _line(name, card.cuts.get(name), syntax) for name in card.features})
    query = _QUERY.format(
        outputs=",\n  ".join(f"{expression} AS {_output_name(name)}" for name, expression in outputs.items()),
        total="\n      + ".join(terms) or "0",
        reading=_reading(card, syntax) if card.features else "",
        table=".".join(map(_name, parts)),
    )
    if "\0" in query:
        raise InputError("SQL cannot hold the NUL character in a name or category. Remove it, and fit again.")
    return query


def by_side(boundary: float, labels: Sequence[Any]) -> str:
    """Return the first label up to the boundary, and the second above it."""
    margin, (negative, positive) = _margin(-boundary), map(_literal, labels)
    return f"CASE WHEN {margin} > 0 THEN {positive} WHEN {margin} <= 0 THEN {negative} END"


def steps(least_totals: Sequence[Any], labels: Sequence[Any]) -> str:
    """Return the last label whose least total is reached. The first label has none."""
    cases = [
        f"WHEN card_total < {total!r} THEN {_literal(label)}"
        for total, label in zip(least_totals, labels[:-1], strict=True)
    ]
    return f"CASE {' '.join(cases)} WHEN card_total IS NOT NULL THEN {_literal(labels[-1])} END"


def logistic(scale: float, intercept: float) -> str:
    if math.isinf(intercept):
        return f"({float(intercept > 0)} + 0 * card_total)"
    log_odds = f"{scale!r} * ({_margin(intercept)})"
    return (
        f"CASE WHEN {log_odds} < -700 THEN 0.0 WHEN {log_odds} > 700 THEN 1.0\n    ELSE 1 / (1 + EXP(-{log_odds})) END"
    )


def _margin(intercept: float) -> str:
    return f"card_total {'-' if intercept < 0 else '+'} {abs(intercept)!r}"


def _output_name(name: str) -> str:
    return f"card_{name}" if re.fullmatch("[a-z0-9_]+", name) else _name(f"card_{name}")


def _line(name: str, cut: Cut | None, syntax: _Dialect) -> str:
    if cut is None:
        return _name(f"number in {name}")
    missing, text, number = (_name(f"{part} {cut.column}") for part in ("gap in", "text of", "number in"))
    if not cut.compares:
        return f"CAST({'' if cut.test == 'missing' else 'NOT '}{missing} AS INTEGER)"

    def is_among(values: Iterable[Any]) -> str:
        return " OR ".join(
            syntax.equals(text, v) if isinstance(v, str) else f"{number} = {_literal(v)}" for v in values
        )

    cases = f"WHEN {missing} THEN {0 if cut.if_missing == 'zero' else 'NULL'}"
    if cut.tests_a_code:
        return f"CASE {cases} WHEN {is_among(cut.values)} THEN {int(cut.test == '=')} ELSE {int(cut.test != '=')} END"
    cases += f" WHEN {is_among(cut.special)} THEN 0" * bool(cut.special)
    if cut.levels:
        steps = zip(cut.levels, cut.reached_by(), strict=True)
        holds = f"CASE {' '.join(f'WHEN {is_among([level])} THEN {int(on)}' for level, on in steps)} END"
    elif cut.is_threshold:
        holds = f"{number} {cut.test} {_literal(cut.value)}"
    else:
        holds = is_among(cut.values) if cut.test in ("=", "in") else f"NOT ({is_among(cut.values)})"
    return f"CASE {cases} ELSE CAST({holds} AS INTEGER) END"


def _reading(card: Queried, syntax: _Dialect) -> str:
    """Clean each column once. Its name is qualified, or SQLite would take an absent column for a string."""
    texts, values = [], []
    for column in card.inputs:
        raw, text = f"source.{_name(column)}", _name(f"text of {column}")
        cuts = [cut for cut in card.cuts.values() if cut.column == column]
        tested = [value for cut in cuts for value in (*cut.values, *cut.levels, *cut.special)]
        categories = [category_key(value) for value in tested if isinstance(value, str)]
        spelt = syntax.spelling.format(raw=raw) if any(map(NUMBER.fullmatch, categories)) else raw
        texts.append(f"LOWER(TRIM(COALESCE(CAST({spelt} AS TEXT), ''), spaces)) AS {text}")
        values.append(f"{text} IN ({', '.join(map(_literal, MISSING_WORDS))}) AS {_name(f'gap in {column}')}")
        if categories:
            values.append(text)
        if (column in card.features and column not in card.cuts) or len(categories) < len(tested):
            values.append(
                f"CASE WHEN {text} = 'true' THEN 1 WHEN {text} = 'false' THEN 0\n"
                f"          {syntax.number.format(raw=raw, text=text)} END AS {_name(f'number in {column}')}"
            )
    return _READING.format(values=",\n        ".join(values), texts=",\n          ".join(texts), spaces=syntax.spaces)


def _name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _literal(value: Any) -> str:
    if isinstance(value, int | float):
        return str(value).upper()
    return "'" + str(value).replace("'", "''") + "'"


def _equals_in_sqlite(text: str, category: str) -> str:
    """SQLite lowers only ASCII, so any other letter is matched by a class of its cases."""
    key = category_key(category)
    if key.isascii():
        return f"{text} = {_literal(key)}"
    if _DOTTED_I.lower() in key:
        text = f"REPLACE({text}, {_literal(_DOTTED_I)}, {_literal(_DOTTED_I.lower())})"
    classes = (letter + _capitals().get(letter, "") for letter in key)
    pattern = "".join(f"[{cases}]" if re.match(r"..|[*?[]", cases) else cases for cases in classes)
    return f"{text} GLOB {_literal(pattern)}"


@cache
def _capitals() -> dict[str, str]:
    capitals = defaultdict(str, {"\N{GREEK SMALL LETTER FINAL SIGMA}": "\N{GREEK CAPITAL LETTER SIGMA}"})
    for letter in map(chr, range(128, sys.maxunicode)):
        if letter.lower() != letter:
            capitals[letter.lower()] += letter
    return dict(capitals)


_DIALECTS = {
    "sqlite": _Dialect(
        spaces=f"CHAR({', '.join(map(str, _SPACES))})",
        spelling="CASE WHEN TYPEOF({raw}) = 'real' AND {raw} = ROUND({raw}) THEN CAST({raw} AS INTEGER) ELSE {raw} END",
        # The comparison converts the text only if all of it is a number. A stored real would lose digits as text.
        number="WHEN CAST({text} AS NUMERIC) = {text} AND ABS(CAST({text} AS REAL)) < 9e999\n"
        "          THEN CAST(CASE TYPEOF({raw}) WHEN 'real' THEN {raw} ELSE {text} END AS REAL)",
        equals=_equals_in_sqlite,
    ),
    "postgresql": _Dialect(
        spaces="U&'" + "".join(f"\\{code:04X}" for code in _SPACES) + "'",
        spelling="{raw}",
        number=f"WHEN {{text}} ~ '^{NUMBER.pattern}$' THEN CAST({{text}} AS DOUBLE PRECISION)",
        equals=lambda text, category: f"{text} = LOWER({_literal(category.strip())})",
    ),
}
