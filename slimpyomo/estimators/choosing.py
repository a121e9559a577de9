"""Step 3 of a fit: the ridge, the lines to offer, their directions and any scale, chosen from the training rows."""

import itertools
import math
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from slimpyomo.data.checks import number
from slimpyomo.data.column_options import as_names
from slimpyomo.data.merging import MergedRows, merge_rows
from slimpyomo.data.raw import Flags
from slimpyomo.data.raw_table import RawTable
from slimpyomo.errors import InputError
from slimpyomo.estimators.needs import Needs
from slimpyomo.estimators.proposing import Proposal
from slimpyomo.estimators.tuning import Tuner

# Lines are thinned until there are about as many subsets as a proof gets through in seconds.
_MOST_SUBSETS, _FEWEST_LINES = math.comb(80, 5), 50


class Choice(NamedTuple):
    lines: list[str]
    terms: dict[str, Any]  # for the factory
    one_way: list[str]
    notes: list[str]


class Chooser(NamedTuple):
    """An estimator's settings for a logistic loss."""

    size: int | None
    ridge: float | str
    scale: float | str | None = None  # "auto" is free, unless a block needs it fixed. None if the factory has none.
    guards_lines: bool = True  # whether to thin them, and to keep each column's direction
    # The effects on a card are the best of many, and overstate what new rows will show. The prior halves them.
    shrinkage: float = 2.0

    @property
    def trial_terms(self) -> dict[str, Any]:
        """Terms under which any block can be attached."""
        ridge = {"ridge": 1.0 if self._chooses_the_ridge else self.ridge}
        return ridge if self.scale is None else ridge | {"scale": 1.0 if self.scale == "auto" else self.scale}

    @property
    def _chooses_the_ridge(self) -> bool:
        if isinstance(self.ridge, str) and self.ridge != "auto":
            raise InputError(f"ridge must be a number or 'auto', not {self.ridge!r}.")
        return isinstance(self.ridge, str)

    def choose(self, proposal: Proposal, needs: Needs) -> Choice:
        cuts, chosen = proposal.binarizer.cuts_, []
        choice = Choice(list(cuts), self.trial_terms, [], [])
        if not (self._chooses_the_ridge or self.guards_lines or self.scale == "auto"):
            return choice
        tuner = Tuner(_pooled_rows(proposal), list(cuts.values()), self.size, proposal.training.weight_of_a_row)
        ridge = tuner.ridge(self.shrinkage) if self._chooses_the_ridge else number(self.ridge, "ridge", low=0)
        choice.terms["ridge"] = ridge
        if self._chooses_the_ridge:
            chosen.append(f"a ridge of {ridge:g}")
        if self.guards_lines:
            tuner.allow_turns(ridge)
            named = _named_columns(proposal) | needs.singled_out
            offered = _promising(tuner, ridge, named, needs.weighs_all_columns)
            one_way = itertools.compress(cuts, offered & (tuner.one_way >= 0))
            choice = choice._replace(lines=list(itertools.compress(cuts, offered)), one_way=list(one_way))
            count = f"{len(choice.lines):,} lines to offer"
            chosen.append(count if offered.all() else f"{count}, the most promising of {len(cuts):,}")
        if chosen:
            choice.notes.append(f"Chosen from the training rows: {', and '.join(chosen)}.")
        if self.scale == "auto":
            choice.terms["scale"] = tuner.scale(ridge, needs.most_points) if needs.most_points else "free"
        if self.scale == "auto" and needs.most_points:
            choice.notes.append(
                f"A block needs a fixed scale, so a point is worth {choice.terms['scale']:g} in log-odds."
            )
        return choice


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


def _promising(tuner: Tuner, ridge: float, named: Collection[str], spreads: bool) -> Flags:
    """Keep the lines of the named columns, and the best others. If it `spreads`, more columns keep their best line."""
    is_named = np.array([cut.column in named for cut in tuner.cuts])
    most = next(
        d for d in itertools.count(_FEWEST_LINES) if d >= len(is_named) or math.comb(d, tuner.size) >= _MOST_SUBSETS
    )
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
