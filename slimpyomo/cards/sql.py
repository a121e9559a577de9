"""A card as one SQL query, which reads raw values by the same rules as `Cut`."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol

from slimpyomo.cards import formulas
from slimpyomo.cards.sql_dialects import DIALECTS, Dialect, literal
from slimpyomo.data.cuts import Cut
from slimpyomo.data.raw import MISSING_WORDS, NUMBER, category_key
from slimpyomo.errors import InputError, list_some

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


class Queried(Protocol):
    """What a query reads from a card."""

    @property
    def features(self) -> tuple[str, ...]: ...

    @property
    def inputs(self) -> tuple[str, ...]: ...

    @property
    def cuts(self) -> Mapping[str, Cut]: ...


def as_sql(
    card: Queried,
    table: str | tuple[str, ...],
    dialect: str,
    total_terms: Callable[[Mapping[str, str]], list[str]],
    outputs: Mapping[str, formulas.Formula],
) -> str:
    if dialect not in DIALECTS:
        raise InputError(f"There is no SQL dialect {dialect!r}. Choose from {list_some(DIALECTS)}.")
    parts = table if isinstance(table, tuple) else (table,)
    if not parts or not all(isinstance(part, str) and part for part in parts):
        raise InputError(f"table must be a name, or a (schema, name) tuple, not {table!r}.")
    syntax = DIALECTS[dialect]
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
        f"WHEN {_TOTAL} {'<=' if formula.strictly else '<'} {edge!r} THEN {literal(label)}"
        for edge, label in zip(formula.edges, formula.labels[:-1], strict=True)
    ]
    return f"CASE {' '.join(cases)} WHEN {_TOTAL} IS NOT NULL THEN {literal(formula.labels[-1])} END"


def _output_name(name: str) -> str:
    return f"card_{name}" if re.fullmatch("[a-z0-9_]+", name) else _name(f"card_{name}")


def _aliases(card: Queried, column: str) -> list[str]:
    """Name a column's gap, text and number. Its place comes first, since PostgreSQL keeps only 63 bytes of a name."""
    return [_name(f"{part} {card.inputs.index(column) + 1}: {column[:12]}") for part in ("gap", "text", "number")]


def _line(card: Queried, name: str, syntax: Dialect) -> str:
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
    if cut.special:
        cases += f" WHEN {is_among(cut.special)} THEN 0"
    if cut.levels:
        steps = zip(cut.levels, cut.reached_by(), strict=True)
        holds = f"CASE {' '.join(f'WHEN {is_among([level])} THEN {int(on)}' for level, on in steps)} END"
    elif cut.is_threshold:
        holds = " AND ".join(f"{number} {end.test} {syntax.exact(end.value)}" for end in cut.ends)
    else:
        holds = is_among(cut.values) if cut.test in ("=", "in") else f"NOT ({is_among(cut.values)})"
    return f"CASE {cases} ELSE CAST({holds} AS INTEGER) END"


def _reading(card: Queried, syntax: Dialect) -> str:
    """Clean each column once. Its name is qualified, or SQLite would take an absent column for a string."""
    texts, values = [], []
    for column in card.inputs:
        raw, (missing, text, number) = f"source.{_name(column)}", _aliases(card, column)
        cuts = [cut for cut in card.cuts.values() if cut.column == column]
        tested = [value for cut in cuts for value in (*cut.values, *cut.levels, *cut.special)]
        categories = [category_key(value) for value in tested if isinstance(value, str)]
        spelt = syntax.spelling.format(raw=raw) if any(map(NUMBER.fullmatch, categories)) else raw
        cleaned = syntax.cleaned.format(text=f"COALESCE(CAST({spelt} AS TEXT), '')")
        texts.append(f"{cleaned} AS {text}")
        values.append(f"{text} IN ({', '.join(map(literal, MISSING_WORDS))}) AS {missing}")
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
