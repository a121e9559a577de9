"""An expert's edits by bin, as blocks: the points that a bin must print, and bins that become one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyomo.environ as pyo

from slimpyomo.cards.bins import Bin, bins_of
from slimpyomo.data.cuts import Cut
from slimpyomo.errors import InputError, list_some
from slimpyomo.models.parts.formulation import lines_met_by_bin


def find_bin(label: Any, column: str, cuts: Mapping[str, Cut]) -> tuple[int, Bin]:
    """Return the bin that prints so, with its place. "50 to 69" and "50 to under 70" are one."""
    if not cuts:
        raise InputError(f"The card has no bins in a column {column!r}. Name one of its columns, or add this one.")
    spellings = [bins_of(list(cuts.values()), are_integers) for are_integers in (False, True)]
    for bins in spellings:
        for place, one in enumerate(bins):
            if one.label.lower() == str(label).strip().lower():
                return place, one
    raise InputError(
        f"{column!r} has no bin {label!r}. Choose from {list_some([one.label for one in spellings[0]], 12)}."
    )


def _points_of(m: Any, cuts: Mapping[str, Cut], met: Sequence[Any]) -> Any:
    return pyo.quicksum(m.points[line] for line, is_met in zip(cuts, met, strict=True) if is_met)


@dataclass(frozen=True)
class BinPoints:
    """A bin prints these points. Where the safest bin scores 0, that is how far it lies above the safest."""

    cuts: Mapping[str, Cut]  # the lines of its column
    bin: Bin
    points: int

    def __call__(self, block: Any) -> None:
        m = block.model()
        own = _points_of(m, self.cuts, self.bin.met)
        if not m.formulation.starts_at_zero:
            if not any(self.bin.met):
                raise InputError(f"The bin {self.bin.label!r} meets no line, so it has 0 points. Set those of another.")
            block.as_given = pyo.Constraint(expr=own == self.points, doc="The bin has the points that were given.")
            return
        if self.points < 0:
            raise InputError(f"The bin {self.bin.label!r} cannot have {self.points} points: the safest bin has 0.")
        patterns = np.unique(lines_met_by_bin(tuple(self.cuts.values())), axis=0)
        most = self.points + sum(max(map(abs, m.points[line].bounds)) for line in self.cuts)
        block.is_safest = pyo.Var(
            range(len(patterns)), within=pyo.Binary, doc="Whether a bin is the one that scores 0."
        )
        block.one_is_safest = pyo.Constraint(expr=sum(block.is_safest.values()) == 1, doc="One bin scores 0.")
        block.as_given = pyo.ConstraintList(
            doc="The bin is so many points above the safest, and no more above another."
        )
        for met, is_safest in zip(patterns, block.is_safest.values(), strict=True):
            short = self.points - (own - _points_of(m, self.cuts, met))
            block.as_given.add(short <= most * (1 - is_safest))
            if (met != self.bin.met).any():
                block.as_given.add(short >= 0)


@dataclass(frozen=True)
class MergedBins:
    cuts: Mapping[str, Cut]
    bins: Sequence[Bin]

    def __call__(self, block: Any) -> None:
        m, (first, *others) = block.model(), self.bins
        block.equal = pyo.ConstraintList(doc="Merged bins have the same points.")
        for one in (one for one in others if one.met != first.met):
            differences = zip(self.cuts, np.subtract(one.met, first.met, dtype=int).tolist(), strict=True)
            block.equal.add(pyo.quicksum(sign * m.points[line] for line, sign in differences if sign) == 0)
