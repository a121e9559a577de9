"""The steps of a fit, in their order. An estimator differs from another only in its recipe."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from slimpyomo.data.binarizer import check_size
from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.core.hints import Hints
from slimpyomo.drivers.core.search import DEFAULT_GAP
from slimpyomo.drivers.solve import solve
from slimpyomo.errors import InfeasibleError
from slimpyomo.estimators import found_rules
from slimpyomo.estimators.choosing import Choice, Chooser
from slimpyomo.estimators.found_rules import FoundRules
from slimpyomo.estimators.needs import Needs, needs_of
from slimpyomo.estimators.problem import Factory, Problem
from slimpyomo.estimators.proposing import Lines, Proposal, Proposer
from slimpyomo.estimators.sampling import holds_rows, sample_of
from slimpyomo.estimators.thinning import Thinner
from slimpyomo.estimators.training import Training
from slimpyomo.models.parts.blocks import BlockRule
from slimpyomo.warning_classes import SlimPyomoWarning

# A full-size card is seldom proved. Once its gap is this narrow, the proof gets only this share of the time limit.
NARROW_GAP, _SHARE_FOR_THE_PROOF = 0.0025, 0.1
_SHARE_FOR_PLANNING = 0.25  # at most, for the column search among all the lines


class Plan(NamedTuple):
    """A problem that is ready to solve, and how it came about."""

    problem: Problem
    binarizer: Any  # it holds the lines on offer
    notes: Sequence[str]
    is_full_size: bool = False


class Recipe(NamedTuple):
    proposer: Proposer
    factory: Factory
    terms: Mapping[str, Any]
    limits: Sequence[BlockRule] = ()  # the estimator's own blocks
    chooser: Chooser | Thinner | None = None
    starts_at_zero: bool = False
    is_textbook: bool = False  # whether its method needs a fixed scale
    full_size: "Recipe | None" = None  # to follow instead, if a block limits the number of columns

    def plan(self, training: Training, blocks: Sequence[BlockRule], time_limit: float) -> Plan:
        sample = sample_of(training) if isinstance(self.proposer, Lines) else training
        portable = [block for block in blocks if sample is training or not holds_rows(block, training)]
        needs = self._needs(sample if len(portable) == len(blocks) else training, blocks)
        if self.full_size is not None and needs.limits_columns:
            return self.full_size.plan(training, blocks, time_limit)
        proposal = self.proposer.propose(sample, needs.kept, needs.groups)
        choice = Choice(list(proposal.lines), {}, FoundRules(), [])
        if self.chooser is not None:
            whole = self._problem(proposal, portable)
            choice = self.chooser.choose(proposal, needs, whole, _SHARE_FOR_PLANNING * time_limit)
        binarizer = proposal.binarizer._offering(choice.lines)
        if sample is training:
            offered = Proposal(proposal.training, binarizer, proposal.lines[choice.lines])
        else:
            check_size(len(choice.lines), len(training.frame))
            offered = Proposal.of(training, binarizer)
        problem = self._problem(offered, blocks)._replace(terms={**self.terms, **choice.terms}, found=choice.found)
        return Plan(problem, binarizer, choice.notes, isinstance(self.chooser, Thinner))

    def proposed(self, training: Training, blocks: Sequence[BlockRule]) -> Proposal:
        """Return all the lines that a plan would choose from."""
        needs = self._needs(training, blocks)
        return self.proposer.propose(training, needs.kept, needs.groups)

    def _needs(self, training: Training, blocks: Sequence[BlockRule]) -> Needs:
        if not blocks and not self.is_textbook and not isinstance(self.terms.get("points"), Mapping):
            return Needs()
        with warnings.catch_warnings(action="ignore", category=SlimPyomoWarning):  # the real proposal gives them
            trial = self._problem(self.proposer.propose(training, (), None), blocks)._replace(blocks=blocks)
            terms = {name: value for name, value in trial.terms.items() if (name, value) != ("loss", "exact")}
            return needs_of(trial._replace(terms=terms), self.is_textbook)

    def _problem(self, proposal: Proposal, blocks: Sequence[BlockRule]) -> Problem:
        """Return the problem on all the proposed lines, under terms that refuse no block."""
        terms, cuts = {**self.terms, **(self.chooser.trial_terms if self.chooser else {})}, proposal.binarizer.cuts_
        problem = Problem(proposal.training, proposal.lines, cuts, self.factory, terms, [*self.limits, *blocks])
        return problem._replace(starts_at_zero=self.starts_at_zero)


def solve_plan(plan: Plan, clock: Clock, earlier_cards: Sequence[Any], **options: Any) -> tuple[Any, Plan]:
    """Steps 5 and 6: return the result with its card, and the plan that gave it. The user's blocks come first."""
    model = plan.problem.model("fit")
    try:
        seconds = max(clock.remaining, clock.time_limit / 4)
        result = solve_model(model, seconds, plan.is_full_size, start=Hints(list(earlier_cards)), **options)
    except InfeasibleError as error:
        if not found_rules.NAMES.intersection(error.blocks):
            raise InfeasibleError(f"{error}{_why_absent(plan, model.data.table)}", error.blocks) from None
        freed = plan.problem._replace(found=FoundRules())
        return solve_plan(plan._replace(problem=freed), clock, earlier_cards, **options)
    return replace(result, notes=(*plan.notes, *result.notes)), plan


def solve_model(model: Any, seconds: float | None, is_full_size: bool, start: Any = None, **options: Any) -> Any:
    if not is_full_size or seconds is None or seconds == math.inf:
        return solve(model, time_limit=seconds, start=start, **options)
    first: Any = solve(model, time_limit=seconds, start=start, gap=NARROW_GAP, **options)
    if first.status != "optimal" or first.gap <= DEFAULT_GAP:
        return first
    left = max(min(seconds - first.seconds, _SHARE_FOR_THE_PROOF * seconds), 0.0)
    last: Any = solve(model, time_limit=left, resume=first, **options)
    later = [point for point in last.trace if point.lower_bound >= first.lower_bound]
    trace = (*first.trace, *(point._replace(seconds=first.seconds + point.seconds) for point in later))
    status = "feasible" if last.status == "time_limit" else last.status
    return replace(last, status=status, seconds=first.seconds + last.seconds, route=first.route, trace=trace)


def is_near_enough(result: Any, plan: Plan) -> bool:
    return result.status == "optimal" or (plan.is_full_size and result.gap <= NARROW_GAP)


def _why_absent(plan: Plan, table: Any) -> str:
    reasons = {
        name: plan.binarizer.dropped_.get(table.column_of(name), "it is kept off the card")
        for name in table.requests.absent
    }
    return "".join(f" {name!r} cannot be on the card: {reason}." for name, reason in reasons.items())
