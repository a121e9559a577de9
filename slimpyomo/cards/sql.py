"""A card as one SQL query, which reads raw values by the same rules as `Cut`."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from slimpyomo.cards.columns import Column
from slimpyomo.cards.sql_dialects import DIALECTS, Dialect, literal
from slimpyomo.cards.sql_reasons import Ranking
from slimpyomo.data.cuts import Cut
from slimpyomo.data.raw import MISSING_WORDS, NUMBER, category_key
from slimpyomo.errors import InputError, list_some
from slimpyomo.outcomes import formulas

_HEAD = "-- A row that the card cannot score, such as one with an unexpected missing value, gets NULL.\n"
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


class Reader(NamedTuple):
    """Writes the expressions that read a card's columns."""

    columns: Mapping[str, Column]
    syntax: Dialect

    def number(self, column: Column) -> str:
        return self._aliases(column)[-1]

    def by_bin(self, column: Column, values: Sequence[int]) -> str:
        """Return the value of the first of its `tests_in_turn` that a row passes, or NULL if there is none."""
        cases = [f"WHEN {self._aliases(column)[0]} THEN NULL"] if column.is_required else []
        for one, value in zip(column.tests_in_turn, values, strict=True):
            cases.append(f"WHEN {' AND '.join(self._test(column, cut) for cut in one.tests)} THEN {value}")
        return f"CASE {' '.join(cases)} END"

    def _test(self, column: Column, cut: Cut) -> str:
        missing, text, number = self._aliases(column)
        if not cut.compares:
            return missing if cut.test == "missing" else f"NOT {missing}"
        if cut.is_threshold:
            return f"{number} {cut.test} {self.syntax.exact(cut.value)}"
        among = " OR ".join(
            self.syntax.equals(text, value) if isinstance(value, str) else f"{number} = {self.syntax.exact(value)}"
            for value in cut.values
        )
        return f"({among})" if cut.test in ("=", "in") else f"NOT ({among})"

    def _aliases(self, column: Column) -> list[str]:
        """Name a column's gap, text and number. Its place comes first, as PostgreSQL keeps only 63 bytes of a name."""
        place = list(self.columns).index(column.name) + 1
        return [_name(f"{part} {place}: {column.name[:12]}") for part in ("gap", "text", "number")]


def as_sql(
    columns: Mapping[str, Column],
    table: str | tuple[str, ...],
    dialect: str,
    total_terms: Callable[[Reader], list[str]],
    outputs: Mapping[str, formulas.Formula],
    ranking: Ranking | None,
) -> str:
    if dialect not in DIALECTS:
        raise InputError(f"There is no SQL dialect {dialect!r}. Choose from {list_some(DIALECTS)}.")
    parts = table if isinstance(table, tuple) else (table,)
    if not parts or not all(isinstance(part, str) and part for part in parts):
        raise InputError(f"table must be a name, or a (schema, name) tuple, not {table!r}.")
    syntax = DIALECTS[dialect]
    terms = total_terms(reader := Reader(columns, syntax))
    written, reading = (
        {name: _formula(formula) for name, formula in outputs.items()},
        _reading(reader) if columns else "",
    )
    written |= ranking.outputs() if ranking else {}
    query = _HEAD + syntax.query.format(
        outputs="".join(f"{text} AS {_output_name(name)},\n  " for name, text in written.items()),
        ranking=syntax.ranking.format(packed=ranking.packed(reader), reading=reading) if ranking else "",
        total="\n      + ".join(terms) or "0",
        reading=reading,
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
        f"WHEN {_TOTAL} {'<=' if formula.strictly else '<'} {edge!r} THEN {literal(label)}"
        for edge, label in zip(formula.edges, formula.labels[:-1], strict=True)
    ]
    return f"CASE {' '.join(cases)} WHEN {_TOTAL} IS NOT NULL THEN {literal(formula.labels[-1])} END"


def _output_name(name: str) -> str:
    return f"card_{name}" if re.fullmatch("[a-z0-9_]+", name) else _name(f"card_{name}")


def _reading(reader: Reader) -> str:
    """Clean each column once. Its name is qualified, or SQLite would take an absent column for a string."""
    texts, values, syntax = [], [], reader.syntax
    for column in reader.columns.values():
        raw, (missing, text, number) = f"source.{_name(column.name)}", reader._aliases(column)
        tested = column.tested_values
        categories = [category_key(value) for value in tested if isinstance(value, str)]
        spelt = syntax.spelling.format(raw=raw) if any(map(NUMBER.fullmatch, categories)) else raw
        cleaned = syntax.cleaned.format(text=f"COALESCE(CAST({spelt} AS TEXT), '')")
        texts.append(f"{cleaned} AS {text}")
        values.append(f"{text} IN ({', '.join(map(literal, MISSING_WORDS))}) AS {missing}")
        if categories:
            values.append(text)
        if column.stands_as_it_is or len(categories) < len(tested):
            numbers = sorted({float(value) for value in tested if not isinstance(value, str)})
            values.append(
                f"CASE WHEN {text} = 'true' THEN 1 WHEN {text} = 'false' THEN 0\n"
                f"          {syntax.number(raw, text, numbers)} END AS {number}"
            )
    return _READING.format(values=",\n        ".join(values), texts=",\n          ".join(texts), spaces=syntax.spaces)


def _name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
