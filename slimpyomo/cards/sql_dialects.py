"""What differs between SQLite and PostgreSQL in reading a raw value as `predict` does."""

import math
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from slimpyomo.cards.spaces import SPACES
from slimpyomo.data.cuts import written
from slimpyomo.data.raw import NUMBER, as_typed, category_key

_DOTTED_I = "\u0130"  # the one letter that becomes two in lower case

# The total comes before the table's columns: of two with one name, SQLite reads the first.
_NESTED_QUERY = """\
SELECT
  {outputs}scored.*
FROM (
  SELECT (
    SELECT
      {total}{reading}
  ) AS card_total{ranking}, source.*
  FROM {table} AS source
) AS scored
"""
# OFFSET keeps PostgreSQL from working the total out again wherever it is named.
_LATERAL_QUERY = """\
SELECT
  {outputs}scored.card_total,
  source.*
FROM {table} AS source
CROSS JOIN LATERAL (
    SELECT
      {total} AS card_total{ranking}{reading}
    OFFSET 0
) AS scored
"""

# Each byte of UTF-8 outside ASCII becomes an octal escape, so neither the database's encoding nor its locale matters.
# SQL_ASCII converts nothing, and would only refuse bytes that are not UTF-8.
_CLEANED_IN_POSTGRESQL = """\
LOWER(REGEXP_REPLACE(ENCODE(CONVERT_TO({text},
            CASE GETDATABASEENCODING() WHEN 'SQL_ASCII' THEN GETDATABASEENCODING() ELSE 'UTF8' END),
            'escape'), spaces, '', 'g') COLLATE "C")"""


class Dialect(NamedTuple):
    query: str
    ranking: str  # what adds the {packed} reasons to it
    spaces: str  # the value of the constant that `cleaned` may name
    cleaned: str  # {text} without its outer spaces, and with its ASCII letters in lower case
    spelling: str  # of {raw}, such that 3.0 is "3"
    number: Callable[[str, str, Sequence[float]], str]  # the branch of a CASE that reads a raw value and its clean text
    equals: Callable[[str, str], str]  # whether cleaned text is a category
    exact: Callable[[float], str]  # a number, to its last bit


def literal(value: Any) -> str:
    if isinstance(value, int | float):
        return str(value).upper()
    return "'" + str(value).replace("'", "''") + "'"


def _exact_in_sqlite(value: float) -> str:
    """SQLite can misread a decimal by its last bit. Integers are exact, and their quotient is rounded once."""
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
        return f"{text} = {literal(key)}"
    if _DOTTED_I.lower() in key:
        text = f"REPLACE({text}, {literal(_DOTTED_I)}, {literal(_DOTTED_I.lower())})"
    classes = (letter + _capitals().get(letter, "") for letter in key)
    pattern = "".join(f"[{cases}]" if re.match(r"..|[*?[]", cases) else cases for cases in classes)
    return f"{text} GLOB {literal(pattern)}"


def _escaped(text: str) -> str:
    """Write text as `_CLEANED_IN_POSTGRESQL` does."""
    return "".join(chr(byte) if byte < 128 else f"\\{byte:o}" for byte in text.replace("\\", "\\\\").encode())


def _any_of(letters: str) -> str:
    """Return a regular expression for one of these letters in escaped text."""
    patterns = [re.escape(_escaped(letter)) if letter >= " " else f"\\u{ord(letter):04x}" for letter in letters]
    return f"(?:{'|'.join(patterns)})" if len(patterns) > 1 else patterns[0]


def _equals_in_postgresql(text: str, category: str) -> str:
    key = category_key(category)
    if key.isascii():
        return f"{text} = {literal(_escaped(key))}"
    if _DOTTED_I.lower() in key:
        text = f"REPLACE({text}, {literal(_escaped(_DOTTED_I))}, {literal(_escaped(_DOTTED_I.lower()))})"
    pattern = "".join(_any_of(letter + _capitals().get(letter, "")) for letter in key)
    return f"{text} ~ {literal(f'^{pattern}$')}"


@cache
def _capitals() -> dict[str, str]:
    capitals = defaultdict(str, {"\N{GREEK SMALL LETTER FINAL SIGMA}": "\N{GREEK CAPITAL LETTER SIGMA}"})
    for letter in map(chr, range(128, sys.maxunicode)):
        if letter.lower() != letter:
            capitals[letter.lower()] += letter
    return dict(capitals)


DIALECTS = {
    "sqlite": Dialect(
        query=_NESTED_QUERY,
        ranking=", (\n    SELECT {packed}{reading}\n  ) AS card_ranking",
        spaces=f"CHAR({', '.join(str(ord(space)) for space in SPACES)})",
        cleaned="LOWER(TRIM({text}, spaces))",
        spelling="CASE WHEN TYPEOF({raw}) = 'real' AND {raw} = ROUND({raw}) THEN CAST({raw} AS INTEGER) ELSE {raw} END",
        number=_number_in_sqlite,
        equals=_equals_in_sqlite,
        exact=_exact_in_sqlite,
    ),
    "postgresql": Dialect(
        query=_LATERAL_QUERY,
        ranking=",\n      {packed} AS card_ranking",
        spaces=literal(f"^{_any_of(SPACES)}+|{_any_of(SPACES)}+$"),
        cleaned=_CLEANED_IN_POSTGRESQL,
        spelling="CASE WHEN PG_TYPEOF({raw}) = CAST('numeric' AS REGTYPE)\n"
        "            THEN REGEXP_REPLACE(CAST({raw} AS TEXT), '[.]0*$|(?<=[.][0-9]*[1-9])0+$', '')\n"
        "            ELSE CAST({raw} AS TEXT) END",
        number=_number_in_postgresql,
        equals=_equals_in_postgresql,
        exact=written,
    ),
}
