"""The conditions of a rule: which of them say nothing new, and how they read."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from slimpyomo.cards.columns import Column
from slimpyomo.data.cuts import Cut
from slimpyomo.data.line_names import in_words, label_of, with_gaps
from slimpyomo.data.raw import Flags
from slimpyomo.errors import InputError

Condition = tuple[str, bool]  # a 0/1 feature, and whether it must be 1
Rule = tuple[Condition, ...]


def read_rules(rules: Any) -> list[Rule]:
    """Accept a feature's name for the condition that it is 1."""
    example = "such as [['fever'], ['cough', ('vaccinated', False)]]"
    if not _is_list(rules) or not all(map(_is_list, rules := list(rules))):
        raise InputError(f"rules must be a list of lists of conditions, {example}, not {rules!r}.")

    def read(condition: Any) -> Condition:
        match condition:
            case str():
                return str(condition), True
            case [str() as name, bool() | np.bool_() as holds]:
                return str(name), bool(holds)
        raise InputError(f"A condition must be a name or a pair (name, False), {example}, not {condition!r}.")

    return [tuple(dict.fromkeys(map(read, rule))) for rule in rules]


def negated(rules: Iterable[Rule]) -> list[Rule]:
    return [tuple((name, not holds) for name, holds in rule) for rule in rules]


def merge(rules: Sequence[Rule], cuts: Mapping[str, Cut]) -> list[Rule]:
    """Shorten an OR of ANDs without changing where it holds.

    A condition goes if the rest of its rule implies it, and a rule if it never holds or implies another.
    """
    table = _truth_table({name for rule in rules for name, _ in rule}, cuts)

    def allowed(rule: Iterable[Condition]) -> dict[Any, Flags]:
        """Return the cases of each column that the rule lets through."""
        cases: dict[Any, Flags] = {}
        for name, holds in rule:
            column, truth = table[name]
            cases[column] = cases.get(column, True) & (truth == holds)
        return cases

    def implies(cases: dict[Any, Flags], rule: Iterable[Condition]) -> bool:
        return all(
            table[name][0] in cases and (table[name][1] == holds)[cases[table[name][0]]].all() for name, holds in rule
        )

    short = []
    for rule in rules:
        for condition in reversed(rule):
            rest = tuple(other for other in rule if other != condition)
            rule = rest if implies(allowed(rest), [condition]) else rule
        short.append((rule, allowed(rule)))
    kept = {k: pair for k, pair in enumerate(short) if all(cases.any() for cases in pair[1].values())}
    for k in reversed(list(kept)):
        if any(implies(kept[k][1], other) for j, (other, _) in kept.items() if j != k):
            del kept[k]
    return [rule for rule, _ in kept.values()]


def wording(rule: Rule, cuts: Mapping[str, Cut], joint: str, width: float = math.inf) -> list[str]:
    """Join a rule's conditions by "AND" or "OR", in lines of about this width. Under "AND", two bounds are a range."""
    phrases: dict[Condition, str] = {}
    bounds: dict[str, dict[str, tuple[Condition, Cut]]] = {}
    for condition in rule:
        name, holds = condition
        cut = cuts.get(name)
        if cut is None or name != str(cut) or not (holds or _has_exact_opposite(cut)):
            label = with_gaps(label_of(name, cuts), cut)
            phrases[condition] = label if holds else f"NOT ({label})"
            continue
        cut = cut if holds else cut.opposite()
        phrases[condition] = in_words(str(cut), {str(cut): cut})
        if joint == "AND" and cut.is_threshold and not (cut.levels or cut.is_range or cut.joins_others):
            bounds.setdefault(cut.column, {})[cut.test[0]] = condition, cut
    for (first, low), (second, high) in ((ends[">"], ends["<"]) for ends in bounds.values() if len(ends) == 2):
        least = str(low).removeprefix(f"{low.column} {low.test} ")
        phrases[first] = f"{least} {low.test.replace('>', '<')} {high}"
        del phrases[second]
    lines: list[str] = []
    for phrase in phrases.values():
        if lines and len(joined := f"{lines[-1]} {joint} {phrase}") <= width:
            lines[-1] = joined
        else:
            lines.append(f"  {joint} {phrase}" if lines else phrase)
    return lines


def _has_exact_opposite(cut: Cut) -> bool:
    """A missing value that is let through meets neither "age >= 40" nor "age < 40"."""
    return not cut.compares or (cut.if_missing == "error" and not (cut.scale or cut.special or cut.is_range))


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | Mapping)


def _truth_table(names: Iterable[str], cuts: Mapping[str, Cut]) -> dict[str, tuple[Any, Flags]]:
    """Return each feature's column, and its value in every case that the column's cuts can tell apart."""
    table: dict[str, tuple[Any, Flags]] = {name: ((name,), np.array([False, True])) for name in names}
    by_column: dict[str, dict[str, Cut]] = {}
    for name in table.keys() & cuts.keys():
        by_column.setdefault(cuts[name].column, {})[name] = cuts[name]
    for column, own in by_column.items():
        patterns = np.array([one.met for one in Column(column, own).tests_in_turn])
        table |= {name: (column, truth) for name, truth in zip(own, patterns.T, strict=True)}
    return table
