"""The rules that a fit takes from its rows, and not from the user. They give way if they conflict with a block."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyomo.environ as pyo

from slimpyomo.constraints import Shape
from slimpyomo.data.cuts import Cut
from slimpyomo.estimators.proposing import Proposal
from slimpyomo.estimators.shapes import shape_of
from slimpyomo.models.parts.bins import column_bins
from slimpyomo.models.parts.blocks import BlockRule


class FoundRules(NamedTuple):
    shapes: Mapping[str, str] = {}  # by column with thresholds: "monotone", "valley", "peak" or "any"
    rare: Sequence[str] = ()  # the lines of gaps and codes that have too few rows for points of their own

    def blocks(self, cuts: Mapping[str, Cut], shaped: Collection[str]) -> list[BlockRule]:
        """Return the blocks for a model that has these lines, and whose `shaped` columns have a shape already."""
        rising = {line: cut.column for line, cut in cuts.items() if cut.rises and cut.column not in shaped}
        one_way = [line for line, column in rising.items() if self.shapes.get(column) == "monotone"]
        turns = {name: self.shapes[name] for name in rising.values() if self.shapes.get(name) in ("valley", "peak")}
        rare = [line for line in self.rare if line in cuts]
        rules = (partial(monotone, one_way), partial(one_turn, turns), partial(rare_at_average, rare))
        return [rule for rule in rules if rule.args[0]]


def monotone(lines: Sequence[str], block: Any) -> None:
    """Of these lines, those of one column all raise the score, or all lower it."""
    m = block.model()
    counts = Counter(m.data.sources[j] for j in lines)
    block.rises = pyo.Var(
        [column for column, count in counts.items() if count > 1],
        within=pyo.Binary,
        doc="Whether the score rises with a column.",
    )
    block.one_way = pyo.ConstraintList(doc="Each threshold's points have the sign of its column.")
    for j in (j for j in lines if m.data.sources[j] in block.rises):
        points, rises = m.points[j], block.rises[m.data.sources[j]]
        block.one_way.add(points <= max(points.ub, 0) * rises)
        block.one_way.add(points >= min(points.lb, 0) * (1 - rises))


def one_turn(shapes: Mapping[str, str], block: Any) -> list[Shape]:
    return [Shape(column, shape) for column, shape in shapes.items()]


def rare_at_average(lines: Sequence[str], block: Any) -> None:
    """The bin of each of these lines has the average points of its column's values, rounded."""
    m = block.model()
    block.is_average = pyo.ConstraintList(doc="A rare gap or code is within half a point of its column's average.")
    for line in lines:
        values, others, _ = column_bins(block, m.data.sources[line])
        shares = np.array([one.share for one in values]) / sum(one.share for one in values)
        average = pyo.quicksum(share * one.points for share, one in zip(shares.tolist(), values, strict=True))
        for own in (one for one in others if line in one.lines):
            block.is_average.add((-0.5, own.points - average, 0.5))


NAMES = frozenset(rule.__name__ for rule in (monotone, one_turn, rare_at_average))


def rare_lines(proposal: Proposal) -> list[str]:
    weights = proposal.training.weights / proposal.training.weight_of_a_row
    apart = [line for line, cut in proposal.binarizer.cuts_.items() if not cut.tests_values]
    return [line for line in apart if weights @ proposal.lines[line].to_numpy() < proposal.binarizer.min_rows - 1e-9]


def shapes_in(proposal: Proposal) -> dict[str, str]:
    """Find the shape of each column with thresholds, from its values alone."""
    training, by_column = proposal.training, dict[str, dict[str, Cut]]()
    for line, cut in proposal.binarizer.cuts_.items():
        by_column.setdefault(cut.column, {})[line] = cut
    weights, is_event, shapes = training.weights / training.weight_of_a_row, training.two_classes, {}
    for column, cuts in by_column.items():
        if rising := [line for line, cut in cuts.items() if cut.rises]:
            is_apart = (
                proposal.lines[[line for line, cut in cuts.items() if not cut.tests_values]].to_numpy().any(axis=1)
            )
            bin_of = proposal.lines[rising].to_numpy().sum(axis=1, dtype=np.int64)
            events, sizes = (np.bincount(bin_of, amounts * ~is_apart) for amounts in (weights * is_event, weights))
            shapes[column] = shape_of(events[sizes > 0], sizes[sizes > 0])
    return shapes
