"""A row's reasons in SQL.

One subquery ranks them. It may return just one value, so it packs their numbers into an integer, three digits each.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from slimpyomo.cards.reasons import Reason
from slimpyomo.cards.sql_dialects import literal
from slimpyomo.errors import InputError

MOST_REASONS, _BASE = 6, 1000  # so that they fit 64 bits
_RANKED = """(
        SELECT CAST(SUM(number * CASE place {weights} ELSE 0 END) AS BIGINT)
        FROM (
          SELECT number, ROW_NUMBER() OVER (ORDER BY points DESC, number) AS place
          FROM (
            {columns}
          ) AS by_column
          WHERE points > 0
        ) AS ranked
      )"""


class Ranking(NamedTuple):
    reasons: Mapping[str, Sequence[Reason]]  # by column, for each of its tests in turn
    top: int

    def packed(self, reader: Any) -> str:
        """Return the subquery, given the `Reader` of the columns."""
        selects, first = [], 1
        for name, reasons in self.reasons.items():
            column = reader.columns[name]
            number, terms = str(first), [f"-({column.least_points!r})"]
            if column.lines:
                number = reader.by_bin(column, range(first, first + len(reasons)))
                terms.append(reader.by_bin(column, [one.points for one in column.tests_in_turn]))
            if column.per_unit:
                terms.append(f"{column.per_unit} * {reader.number(column)}")
            selects.append(f"SELECT {number} AS number,\n              {' + '.join(terms[::-1])} AS points")
            first += len(reasons)
        if first > _BASE:
            raise InputError(f"The card has {first - 1:,} bins, and SQL takes reasons for {_BASE - 1}. Leave them out.")
        weights = " ".join(f"WHEN {k + 1} THEN {_BASE**k}" for k in range(self.top))
        return _RANKED.format(weights=weights, columns="\n            UNION ALL ".join(selects))

    def outputs(self) -> dict[str, str]:
        numbered = list(enumerate((reason for reasons in self.reasons.values() for reason in reasons), 1))
        kinds = {"reason": [(number, one.text) for number, one in numbered]}
        if codes := [(number, one.code) for number, one in numbered if one.code is not None]:
            kinds["code"] = codes
        return {f"{kind}_{k + 1}": _unpacked(k, texts) for k in range(self.top) for kind, texts in kinds.items()}


def _unpacked(rank: int, texts: Sequence[tuple[int, str]]) -> str:
    cases = "".join(f"\n    WHEN {number} THEN {literal(text)}" for number, text in texts)
    number = f"scored.card_ranking / {_BASE**rank} % {_BASE}"
    return f"CASE WHEN scored.card_total IS NOT NULL THEN CASE {number}{cases} END END"
