"""A score on 0/1 items, restated as the shortest Boolean rules that predict the same."""

import math
from collections.abc import Iterator
from itertools import islice

from slimpyomo.cards.conditions import Rule
from slimpyomo.cards.protocols import Score
from slimpyomo.cards.rule_set import RuleSet
from slimpyomo.errors import InputError, list_some

MOST_RULES = 1000


def boolean_rules(card: Score) -> RuleSet:
    """Count an item with negative points as its absence; then the rules are the least sets that reach the boundary."""
    if card.numeric:
        raise InputError(f"Boolean rules need 0/1 items, unlike {list_some(card.numeric)}. Binarize, and fit again.")
    if any(cut.if_missing == "neutral" for cut in card.cuts.values()):
        raise InputError("Boolean rules cannot give a gap its column's average. Fit without missing='neutral'.")
    items = sorted(card.points.items(), key=lambda item: -abs(item[1]))
    start = card._offset - math.floor(card.boundary) + sum(points for _, points in items if points < 0)
    rules = list(islice(_least_sets(items, start), MOST_RULES + 1))
    if len(rules) > MOST_RULES:
        raise InputError(f"This card takes more than {MOST_RULES} rules to state. Use its points, or a smaller card.")
    return RuleSet(
        tuple(sorted(rules, key=len)),
        classes=card.classes,
        outcome=card.outcome,
        columns=card.columns or card.inputs,
        cuts=card.cuts,
    )


def _least_sets(items: list[tuple[str, int]], score: float) -> Iterator[Rule]:
    """Items come heaviest first, so a set that only just passes zero has no item to spare."""
    if score > 0:
        yield ()
        return
    for k, (item, points) in enumerate(items):
        if score + sum(abs(later) for _, later in items[k:]) <= 0:
            return
        for rest in _least_sets(items[k + 1 :], score + abs(points)):
            yield ((item, points > 0), *rest)
