"""Step 3 of a fit: the ridge, the lines to offer, their directions and any scale, chosen from the training rows."""

import itertools
import math
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from slimpyomo.cards.layout import counted
from slimpyomo.data.binarizer import MOST_LINES
from slimpyomo.data.checks import number
from slimpyomo.data.column_options import as_names
from slimpyomo.data.cuts import Cut
from slimpyomo.data.merging import MergedRows, merge_rows
from slimpyomo.data.raw import Flags
from slimpyomo.data.raw_table import RawTable
from slimpyomo.errors import InputError, list_some
from slimpyomo.estimators.found_rules import FoundRules
from slimpyomo.estimators.needs import Needs
from slimpyomo.estimators.problem import Problem
from slimpyomo.estimators.proposing import Proposal
from slimpyomo.estimators.tuning import Tuner

# Lines are thinned until there are about as many subsets as a proof gets through in seconds, but not below fifty.
_MOST_SUBSETS, _FEWEST_LINES = math.comb(80, 5), 50
MOST_CELLS_ON_OFFER = 25_000_000  # rows times lines. On a tall table their ranking is sure, so fewer will do,
_OFFERED_A_LINE = 4  # down to so many for each line of the card.


class Choice(NamedTuple):
    lines: list[str]
    terms: dict[str, Any]  # for the factory
    found: FoundRules
    notes: list[str]


class Chooser(NamedTuple):
    """An estimator's settings for a logistic loss."""

    size: int | None
    ridge: float | str
    scale: float | str | None = None  # "auto" is free, unless a block needs it fixed. None if the factory has none.
    guards_lines: bool = True  # whether to thin them, and to keep each column's direction
    # The effects on a card are the best of many, and overstate what new rows will show. The prior halves them.
    shrinkage: float = 2.0
    shaped: Collection[str] = ()  # the columns for which the user has given a shape

    @property
    def trial_terms(self) -> dict[str, Any]:
        """Terms under which any block can be attached."""
        ridge = {"ridge": 1.0 if self.chooses_the_ridge else self.ridge}
        return ridge if self.scale is None else ridge | {"scale": 1.0 if self.scale == "auto" else self.scale}

    @property
    def chooses_the_ridge(self) -> bool:
        if isinstance(self.ridge, str) and self.ridge != "auto":
            raise InputError(f"ridge must be a number or 'auto', not {self.ridge!r}.")
        return isinstance(self.ridge, str)

    def choose(self, proposal: Proposal, needs: Needs, whole: Problem, seconds: float) -> Choice:
        cuts = proposal.binarizer.cuts_
        lines, terms, shapes = list(cuts), self.trial_terms, dict[str, str]()
        if not (self.chooses_the_ridge or self.guards_lines or self.scale == "auto"):
            return Choice(lines, terms, FoundRules(), [])
        tuner = Tuner(_pooled_rows(proposal), list(cuts.values()), self.size, proposal.training.weight_of_a_row)
        ridge = tuner.ridge(self.shrinkage) if self.chooses_the_ridge else number(self.ridge, "ridge", low=0)
        terms["ridge"] = ridge
        if self.guards_lines:
            tuner.allow_turns(ridge)
            named = _named_columns(proposal) | needs.singled_out | set(self.shaped)
            most = _lines_to_offer(self.size, proposal.training.all_rows)
            lines = list(itertools.compress(cuts, _promising(tuner, ridge, named, needs.weighs_all_columns, most)))
            ways = zip(cuts.values(), tuner.one_way, strict=True)
            shapes = {cut.column: "monotone" if way >= 0 else "any" for cut, way in ways if cut.rises}
        notes = chosen_note(
            ridge if self.chooses_the_ridge else None, lines if self.guards_lines else None, cuts, needs
        )
        if self.scale == "auto":
            fixed = needs.most_points and tuner.scale(ridge, needs.most_points)
            terms["scale"], notes = fixed or "free", notes + scale_note(fixed)
        return Choice(lines, terms, FoundRules(shapes), notes)


def chosen_note(ridge: float | None, lines: list[str] | None, cuts: Mapping[str, Cut], needs: Needs) -> list[str]:
    chosen, notes = [] if ridge is None else [f"a ridge of {ridge:g}"], []
    if lines is not None:
        count = f"{len(lines):,} lines to offer"
        chosen.append(count if len(lines) == len(cuts) else f"{count}, the most promising of {len(cuts):,}")
        offered = {cuts[line].column for line in lines} | needs.singled_out  # one that has no line is forbidden
        if left_out := list(dict.fromkeys(cut.column for cut in cuts.values() if cut.column not in offered)):
            notes.append(
                f"The certificate leaves out {counted(len(left_out), 'column')} with no line among those: "
                f"{list_some(left_out, 30)}. To offer one, name it in a Binarizer's keep."
            )
    return [f"Chosen from the training rows: {', and '.join(chosen)}.", *notes] if chosen else []


def scale_note(fixed: float) -> list[str]:
    return [f"The scale has to be fixed, so a point is worth {fixed:g} in log-odds."] if fixed else []


def named_lines(proposal: Proposal, needs: Needs) -> set[str]:
    """Return the lines that the user has named, and those of the columns whose lines the user has given or kept."""
    binarizer = proposal.binarizer
    table = RawTable(proposal.training.frame, binarizer.cuts_, ())
    names = {*as_names(binarizer.keep), *as_names(binarizer.cuts)} - (needs.singled_out - set(as_names(binarizer.cuts)))
    whole = {line for line, cut in binarizer.cuts_.items() if cut.column in names}
    return whole.union(*(table.find(name) for name in names if table.column_of(name)))


def _pooled_rows(proposal: Proposal) -> MergedRows:
    """Forward selection has one intercept, so any strata are levelled and pooled for it."""
    outcome = proposal.training.outcome
    target = outcome.read(proposal.training.y, proposal.training.weights)
    rows = merge_rows(proposal.lines, target.is_positive, target.weights)
    trials = outcome.trials(rows.index, target)
    positive, negative = (trials.levelled() if trials.strata > 1 else trials.mixed()).by_row(len(rows.X))
    return rows._replace(positive=positive, negative=negative)


def _named_columns(proposal: Proposal) -> set[str]:
    table, binarizer = RawTable(proposal.training.frame, {}, ()), proposal.binarizer
    return set(filter(None, map(table.column_of, [*as_names(binarizer.keep), *as_names(binarizer.cuts)])))


def _lines_to_offer(size: int | None, rows: int) -> int:
    if size is None or _OFFERED_A_LINE * size >= _FEWEST_LINES:
        return _FEWEST_LINES
    most = min(MOST_CELLS_ON_OFFER // rows, MOST_LINES)
    enough = next(d for d in itertools.count(_FEWEST_LINES) if d >= most or math.comb(d, size) >= _MOST_SUBSETS)
    return min(enough, max(most, _OFFERED_A_LINE * size))


def _promising(tuner: Tuner, ridge: float, named: Collection[str], spreads: bool, most: int) -> Flags:
    """Keep the lines of the named columns, and the best others. If it `spreads`, more columns keep their best line."""
    is_named = np.array([cut.column in named for cut in tuner.cuts])
    if most >= len(is_named):
        return np.ones(len(is_named), np.bool_)
    merits = tuner.merits(ridge, np.ones(len(is_named), np.bool_))
    if is_named.any():  # a block may forbid the best lines
        merits = np.maximum(merits, tuner.merits(ridge, ~is_named))
    ranked = np.argsort(-merits, kind="stable")
    offered = is_named.copy()
    offered[ranked[~is_named[ranked]][:most]] = True
    if spreads:
        offered[ranked[~pd.Index([tuner.cuts[j].column for j in ranked]).duplicated()][: 2 * most]] = True
    return offered
