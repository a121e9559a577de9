"""A card as one SQL query, which reads raw values by the same rules as `Cut`."""

import math
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple, Protocol

import numpy as np

from slimpyomo.cards import formulas
from slimpyomo.data.cuts import Cut, written
from slimpyomo.data.raw import MISSING_WORDS, NUMBER, as_typed, category_key
from slimpyomo.errors import InputError, list_some

_SPACES = [code for code in range(0x3001) if chr(code).isspace()]
_DOTTED_I = "\u0130"  # the one letter that becomes two in lower case

_HEAD = "-- A row that the card cannot score, such as one with an unexpected missing value, gets NULL.\n"
# The total comes before the table's columns: of two with one name, SQLite reads the first.
_NESTED_QUERY = """\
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
# OFFSET keeps PostgreSQL from working the total out again wherever it is named.
_LATERAL_QUERY = """\
SELECT
  {outputs},
  scored.card_total,
  source.*
FROM {table} AS source
CROSS JOIN LATERAL (
    SELECT
      {total} AS card_total{reading}
    OFFSET 0
) AS scored
"""
_TOTAL = "scored.card_total"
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
    query: str
    spaces: str
    spelling: str  # of {raw}, such that 3.0 is "3"
    number: Callable[[str, str, Sequence[float]], str]  # the branch of a CASE that reads a raw value and its clean text
    equals: Callable[[str, str], str]  # whether cleaned text is a category
    exact: Callable[[float], str]  # a number, to its last bit


def as_sql(
    card: Queried,
    table: str | tuple[str, ...],
    dialect: str,
    total_terms: Callable[[Mapping[str, str]], list[str]],
    outputs: Mapping[str, formulas.Formula],
) -> str:
    if dialect not in _DIALECTS:
        raise InputError(f"There is no SQL dialect {dialect!r}. Choose from {list_some(_DIALECTS)}.")
    parts = table if isinstance(table, tuple) else (table,)
    if not parts or not all(isinstance(part, str) and part for part in parts):
        raise InputError(f"table must be a name, or a (schema, name) tuple, not {table!r}.")
    syntax = _DIALECTS[dialect]
    terms = total_terms({name: _line(card, name, syntax) for name in card.features})
    query = _HEAD + syntax.query.format(
        outputs=",\n  ".join(f"{_formula(formula)} AS {_output_name(name)}" for name, formula in outputs.items()),
        total="\n      + ".join(terms) or "0",
        reading=_reading(card, syntax) if card.features else "",
        table=".".join(map(_name, parts)),
    )
    if "\0" in query:
        raise InputError("SQL cannot hold the NUL character in a name or category. Remove it, and fit again.")
    return query


def _formula(formula: formulas.Formula) -> str:
    match formula:
        case formulas.Logistic(_, intercept) if math.isinf(intercept):
            return f"({float(intercept > 0)} + 0 * {_TOTAL})"
        case formulas.Logistic(scale, intercept):
            log_odds = f"{scale!r} * ({_TOTAL} {'-' if intercept < 0 else '+'} {abs(intercept)!r})"
            ends = f"WHEN {log_odds} < -700 THEN 0.0 WHEN {log_odds} > 700 THEN 1.0"
            return f"CASE {ends}\n    ELSE 1 / (1 + EXP(-{log_odds})) END"
        case formulas.Linear(at_zero, per_point):
            return f"{at_zero!r} + {_TOTAL} * {per_point!r}"
        case formulas.OneLess(other):
            return f"(1 - {_formula(other)})"
        case formulas.Product(factors):
            return "\n    * ".join(map(_formula, factors))
    cases = [
        f"WHEN {_TOTAL} {'<=' if formula.strictly else '<'} {edge!r} THEN {_literal(label)}"
        for edge, label in zip(formula.edges, formula.labels[:-1], strict=True)
    ]
    return f"CASE {' '.join(cases)} WHEN {_TOTAL} IS NOT NULL THEN {_literal(formula.labels[-1])} END"


def _output_name(name: str) -> str:
    return f"card_{name}" if re.fullmatch("[a-z0-9_]+", name) else _name(f"card_{name}")


def _aliases(card: Queried, column: str) -> list[str]:
    """Name a column's gap, text and number. Its place comes first, since PostgreSQL keeps only 63 bytes of a name."""
    return [_name(f"{part} {card.inputs.index(column) + 1}: {column[:12]}") for part in ("gap", "text", "number")]


def _line(card: Queried, name: str, syntax: _Dialect) -> str:
    if (cut := card.cuts.get(name)) is None:
        return _aliases(card, name)[-1]
    missing, text, number = _aliases(card, cut.column)
    if not cut.compares:
        return f"CAST({'' if cut.test == 'missing' else 'NOT '}{missing} AS INTEGER)"

    def is_among(values: Iterable[Any]) -> str:
        return " OR ".join(
            syntax.equals(text, v) if isinstance(v, str) else f"{number} = {syntax.exact(v)}" for v in values
        )

    cases = f"WHEN {missing} THEN {0 if cut.if_missing == 'zero' else 'NULL'}"
    if cut.tests_a_code:
        return f"CASE {cases} WHEN {is_among(cut.values)} THEN {int(cut.test == '=')} ELSE {int(cut.test != '=')} END"
    cases += f" WHEN {is_among(cut.special)} THEN 0" * bool(cut.special)
    if cut.levels:
        steps = zip(cut.levels, cut.reached_by(), strict=True)
        holds = f"CASE {' '.join(f'WHEN {is_among([level])} THEN {int(on)}' for level, on in steps)} END"
    elif cut.is_threshold:
        holds = " AND ".join(f"{number} {end.test} {syntax.exact(end.value)}" for end in cut.ends)
    else:
        holds = is_among(cut.values) if cut.test in ("=", "in") else f"NOT ({is_among(cut.values)})"
    return f"CASE {cases} ELSE CAST({holds} AS INTEGER) END"


def _reading(card: Queried, syntax: _Dialect) -> str:
    """Clean each column once. Its name is qualified, or SQLite would take an absent column for a string."""
    texts, values = [], []
    for column in card.inputs:
        raw, (missing, text, number) = f"source.{_name(column)}", _aliases(card, column)
        cuts = [cut for cut in card.cuts.values() if cut.column == column]
        tested = [value for cut in cuts for value in (*cut.values, *cut.levels, *cut.special)]
        categories = [category_key(value) for value in tested if isinstance(value, str)]
        spelt = syntax.spelling.format(raw=raw) if any(map(NUMBER.fullmatch, categories)) else raw
        texts.append(f"LOWER(TRIM(COALESCE(CAST({spelt} AS TEXT), ''), spaces)) AS {text}")
        values.append(f"{text} IN ({', '.join(map(_literal, MISSING_WORDS))}) AS {missing}")
        if categories:
            values.append(text)
        if (column in card.features and column not in card.cuts) or len(categories) < len(tested):
            numbers = sorted({float(value) for value in tested if not isinstance(value, str)})
            values.append(
                f"CASE WHEN {text} = 'true' THEN 1 WHEN {text} = 'false' THEN 0\n"
                f"          {syntax.number(raw, text, numbers)} END AS {number}"
            )
    return _READING.format(values=",\n        ".join(values), texts=",\n          ".join(texts), spaces=syntax.spaces)


def _name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _literal(value: Any) -> str:
    if isinstance(value, int | float):
        return str(value).upper()
    return "'" + str(value).replace("'", "''") + "'"


def _exact_in_sqlite(value: float) -> str:
    """SQLite can misread a decimal by its last bit. Whole numbers are exact, and their quotient is rounded once."""
    numerator, denominator = Decimal(written(value)).as_integer_ratio()
    if max(abs(numerator), denominator) > 2**53:
        fraction, power = math.frexp(value)
        steps, rest = divmod(abs(power - 53), 62)
        factors = "".join(f" {'/' if power < 53 else '*'} {2**bits}" for bits in [62] * steps + [rest])
        return f"({int(fraction * 2**53)} * 1.0{factors})"
    return str(numerator) if denominator == 1 else f"({numerator} * 1.0 / {denominator})"


def _number_in_sqlite(raw: str, text: str, tested: Sequence[float]) -> str:
    """The comparison converts the text only if all of it is a number. A stored real would lose digits as text.

    Beside a value that the card tests, two things matter: a float32 is stored widened, and text may be misread.
    """
    with np.errstate(over="ignore"):
        widened = np.array(
            [value for value in np.array(tested, np.float32).tolist() if math.isfinite(value) and value not in tested]
        )
    narrow = {
        _exact_in_sqlite(wide): typed for wide, typed in zip(widened.tolist(), as_typed(widened).tolist(), strict=True)
    }
    misread = {repr(value): value for value in tested if not value.is_integer()}

    def mended(number: str, meant: Mapping[str, float]) -> str:
        cases = "".join(f" WHEN {stored} THEN {_exact_in_sqlite(value)}" for stored, value in meant.items())
        return f"CASE {number}{cases} ELSE {number} END" if meant else number

    return (
        f"WHEN CAST({text} AS NUMERIC) = {text} AND ABS(CAST({text} AS REAL)) < 9e999\n"
        f"          THEN CASE TYPEOF({raw}) WHEN 'real' THEN {mended(raw, narrow)}\n"
        f"            ELSE {mended(f'CAST({text} AS REAL)', misread)} END"
    )


def _number_in_postgresql(raw: str, text: str, tested: Sequence[float]) -> str:
    """A cast that overflows would fail the whole query, so the size is first read from a wider type."""
    pattern, size = NUMBER.pattern.replace("[0-9]+)?", "0*[0-9]{1,4})?"), f"ABS(CAST({text} AS NUMERIC))"
    return (
        f"WHEN LENGTH({text}) < 1000 AND {text} ~ '^{pattern}$'\n"
        f"          THEN CASE WHEN {size} < 3e-324 THEN 0\n"
        f"            WHEN {size} <= {sys.float_info.max!r} THEN CAST({text} AS DOUBLE PRECISION) END"
    )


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
        query=_NESTED_QUERY,
        spaces=f"CHAR({', '.join(map(str, _SPACES))})",
        spelling="CASE WHEN TYPEOF({raw}) = 'real' AND {raw} = ROUND({raw}) THEN CAST({raw} AS INTEGER) ELSE {raw} END",
        number=_number_in_sqlite,
        equals=_equals_in_sqlite,
        exact=_exact_in_sqlite,
    ),
    "postgresql": _Dialect(
        query=_LATERAL_QUERY,
        spaces="U&'" + "".join(f"\\{code:04X}" for code in _SPACES) + "'",
        spelling="CASE WHEN PG_TYPEOF({raw}) = CAST('numeric' AS REGTYPE)\n"
        "            THEN REGEXP_REPLACE(CAST({raw} AS TEXT), '[.]0*$|(?<=[.][0-9]*[1-9])0+$', '')\n"
        "            ELSE CAST({raw} AS TEXT) END",
        number=_number_in_postgresql,
        equals=lambda text, category: f"{text} = LOWER({_literal(category.strip())})",
        exact=written,
    ),
}
