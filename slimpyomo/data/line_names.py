"""A line's name: reading a cut from it, and printing it truly."""

import re
from collections.abc import Iterable, Mapping

from slimpyomo.data.cuts import Cut, written
from slimpyomo.data.raw import NUMBER

_AFTER_THE_COLUMN = re.compile(r"\s*(>=|<=|!=|>|<|=)\s*(.+)| is (not )?missing| (in|not in) \{(.+)\}")
_STATES_A_TEST = re.compile(r"[<>=]| is (not )?missing$| in \{")


def parse_line(text: str, columns: Iterable[str]) -> Cut | None:
    """Read a line such as "age >= 65", "sex = F", "state in {NY, NJ}" or "bmi is missing" of one of these columns."""
    for column in sorted(filter(text.startswith, columns), key=len, reverse=True):
        if match := _AFTER_THE_COLUMN.fullmatch(text, len(column)):
            test, value, negation, group_test, group = match.groups()
            if test is None and group_test is None:
                return Cut(column, "present" if negation else "missing")
            words = [word.strip() for word in ([value] if test else group.split(","))]
            # A number that is not written as we would write it, such as 12.10, may be a code.
            are_numbers = all(
                NUMBER.fullmatch(word.lower()) and (test not in (None, "=", "!=") or written(float(word)) == word)
                for word in words
            )
            values = list(map(float, words)) if are_numbers else words
            return Cut(column, test or group_test, values[0] if test else values)
    return None


def label_of(line: str, cuts: Mapping[str, Cut]) -> str:
    """Return a line's name, unless that states another test than its cut makes, as after an edit."""
    if (cut := cuts.get(line)) is None:
        return line
    if line == cut.column:
        return line if (cut.test, cut.value) == ("=", 1) else str(cut)
    is_true = line.replace(" ", "").lower() == str(cut).replace(" ", "").lower()
    return line if is_true or not _STATES_A_TEST.search(line) else str(cut)


def with_gaps(label: str, cut: Cut | None) -> str:
    """Add the gaps and codes that meet a line beside the values that it names."""
    if cut is None or not cut.joins_others:
        return label
    others = [f"code {written(code)}" for code in cut.codes_met] + (["missing"] if cut.if_missing == "one" else [])
    return f"{label} (or {' or '.join(others)})"


def in_words(line: str, cuts: Mapping[str, Cut]) -> str:
    """Return a line's label, unless a category that looks like a comparison garbles it, as in "size = <=20"."""
    cut, label = cuts.get(line), label_of(line, cuts)
    if (
        cut is None
        or label != str(cut)
        or cut.test not in ("=", "!=")
        or not str(cut.value).startswith(tuple("<>=!\u2264\u2265"))
    ):
        return with_gaps(label, cut)
    return with_gaps(f'{cut.column} {"is not" if cut.test == "!=" else "is"} "{cut.value}"', cut)
