"""Step 3 for a full-size card: the ridge, each column's shape, and the lines to offer within each column.

Spare thresholds loosen the bound, and dropped columns spoil the card. So a column search runs on the model of all the
lines, under the blocks, and every column keeps the lines that serve it best.
"""

import math
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pyomo.environ as pyo

from slimpyomo.data.checks import number
from slimpyomo.data.columns import Floats
from slimpyomo.data.raw import Flags
from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.core.search import DEFAULT_GAP, Settings
from slimpyomo.drivers.scores.logistic.by_column import ColumnSearch
from slimpyomo.drivers.scores.logistic.integer_points import integer_cards
from slimpyomo.drivers.scores.logistic.routes import RISK_SCORES
from slimpyomo.drivers.scores.search import ScoreSearch
from slimpyomo.estimators.choosing import MOST_CELLS_ON_OFFER, Choice, Chooser, chosen_note, named_lines, scale_note
from slimpyomo.estimators.found_rules import FoundRules, rare_lines, shapes_in
from slimpyomo.estimators.needs import Needs
from slimpyomo.estimators.problem import Problem
from slimpyomo.estimators.proposing import Proposal
from slimpyomo.estimators.training import Training
from slimpyomo.estimators.tuning import ridge_for
from slimpyomo.kernels.process import one_blas_thread, paused_collector
from slimpyomo.kernels.warm_up import warm_up
from slimpyomo.linear.linearize import Linearized

_MOST_CELLS = 2.5e7  # rows times lines, for the search among all lines
_FEWEST_ROWS = 10_000  # in a sample
_LEAST_GAIN = 1.0  # of a line that is worth offering, in log-likelihood
_SPARE_LOOSENESS = 0.003  # what spare lines may take off the bound, as a share of the loss
_SPARES_A_LINE = 2
_FILL_OF_THE_RANGE = 0.85  # at a fixed scale: the upper points are left spare, for the blocks may call for them


class Thinner(NamedTuple):
    """Takes a `Chooser`'s settings to a card that is limited in columns."""

    settings: Chooser

    @property
    def trial_terms(self) -> dict[str, Any]:
        return self.settings.trial_terms

    def choose(self, proposal: Proposal, needs: Needs, whole: Problem, seconds: float) -> Choice:
        settings, cuts, terms = self.settings, proposal.binarizer.cuts_, self.settings.trial_terms
        rare, named, rules = rare_lines(proposal), named_lines(proposal, needs), FoundRules(shapes_in(proposal))
        usual = [line for line in cuts if line not in rare or line in named]
        whole = whole._replace(lines=whole.lines[usual], found=rules, blocks=[*whole.blocks, _ranked_by_risk])
        search = _search_of(whole.on_a_sample(max(_FEWEST_ROWS, int(_MOST_CELLS / len(usual)))), seconds)
        if search.bound == math.inf:  # `solve` will say which blocks conflict, or do without the found rules
            return Choice(usual, terms | self._scale(needs, np.ones(1)), rules, [])
        with one_blas_thread:
            found, terms["ridge"] = self._best_card(search, proposal.training)
            scale = settings.scale if isinstance(settings.scale, int | float) else None
            lines = {
                *compress(usual, _worth_offering(found, scale, MOST_CELLS_ON_OFFER // whole.training.all_rows)),
                *named,
            }
        used = {cuts[usual[j]].column for j in found.fit.lines}
        lines |= {line for line in usual if cuts[line].column in used and not cuts[line].tests_values}
        binned = {cuts[line].column for line in lines if cuts[line].tests_values}
        tied = [j for j in rare if j not in named and cuts[j].column in binned] if settings.size is None else []
        listed, terms = [j for j in cuts if j in lines or j in tied], terms | self._scale(needs, found.fit.effects)
        notes = chosen_note(terms["ridge"] if settings.chooses_the_ridge else None, listed, cuts, needs)
        notes += scale_note(terms["scale"] if settings.scale == "auto" and needs.most_points else 0)
        return Choice(listed, terms, rules._replace(rare=tied), notes)

    def _best_card(self, search: ScoreSearch, training: Training) -> tuple[ColumnSearch, float]:
        """Return the finished search and its ridge. A first card under a slight ridge shows how strong effects are."""
        settings, unit, total = self.settings, training.weight_of_a_row, float(training.weights.sum())
        ridge = unit if settings.chooses_the_ridge else number(settings.ridge, "ridge", low=0)
        price = _LEAST_GAIN * unit / float(search.standard_form.data.sample_weight.sum())
        found = ColumnSearch(search, ridge / total, price)
        found.fill()
        if settings.chooses_the_ridge:
            ridge = float(f"{unit * ridge_for(found.fit.effects[found.fit.lines], settings.shrinkage):.2g}")
            found.set_ridge(ridge / total)
        found.run()
        return found, ridge

    def _scale(self, needs: Needs, effects: Floats) -> dict[str, Any]:
        if self.settings.scale != "auto" or not needs.most_points:
            return {"scale": "free"} if self.settings.scale == "auto" else {}
        return {"scale": float(f"{(np.abs(effects).max() or 1.0) / (_FILL_OF_THE_RANGE * needs.most_points):.2g}")}


def _search_of(problem: Problem, seconds: float) -> ScoreSearch:
    warm_up(RISK_SCORES.kernels, silent=False)
    with paused_collector:
        standard_form: Any = RISK_SCORES.read(Linearized(problem.model()))
    return ScoreSearch(standard_form, Settings(DEFAULT_GAP, 0, 1), Clock(seconds))


def _ranked_by_risk(block: Any) -> None:
    """Groups of categories split one ranking. With their signs known, propagation can tell which bins they make."""
    m = block.model()
    rows, cuts = m.data.merged, m.data.table.cuts
    grouped = {cut.column for cut in cuts.values() if cut.test == "in"}
    residuals = rows.positive * rows.negative.sum() - rows.negative * rows.positive.sum()
    block.sign = pyo.ConstraintList(doc="A group of categories moves the score as its event rate suggests.")
    for line, values in zip(m.data.features, rows.X.T, strict=True):
        if cuts[line].column in grouped and cuts[line].tests_values:
            block.sign.add((1 if values @ residuals > 0 else -1) * m.points[line] >= 0)


def _worth_offering(found: ColumnSearch, scale: float | None, most: int) -> Flags:
    """Mark the lines of the card, the best of each other column, and then the spare ones, up to about `most`."""
    offered = found.fit.effects != 0
    for card in integer_cards(found, scale)[:1]:
        offered |= card[:-1] != 0
    further: dict[int, float] = {}
    for gains in found.best_lines_of_others():
        offered[max(gains, key=lambda line: gains[line])] = True
        further |= gains
    offered[_spare_lines(found)] = True
    ranked = [line for line in sorted(further, key=lambda line: -further[line]) if not offered[line]]
    offered[ranked[: max(most - int(offered.sum()), 0)]] = True
    return offered


def _spare_lines(found: ColumnSearch) -> list[int]:
    """Return the lines that come nearest to replacing one of the card's, for as long as the bound can afford them."""
    runners_up = sorted(pair for line in found.fit.lines.tolist() for pair in found.replacements(line)[:_SPARES_A_LINE])
    given, chosen, looseness = found.model.given(found.fit.lines), dict[int, list[int]](), dict[int, float]()
    for _, line in runners_up:
        block = given.block(column := int(found.column_of[line]))
        more = list(dict.fromkeys([*chosen.get(column, []), block.lines.tolist().index(line)]))
        if sum((looseness | {column: block.gain(more)}).values()) <= _SPARE_LOOSENESS * found.fit.loss:
            chosen[column], looseness[column] = more, block.gain(more)
    return [int(found.columns[column][k]) for column, places in chosen.items() for k in places]
