"""The steps of a fit, in their order. An estimator differs from another only in its recipe."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.core.solution_pool import SolutionPool
from slimpyomo.drivers.solve import solve
from slimpyomo.errors import InfeasibleError
from slimpyomo.estimators.choosing import Choice, Chooser
from slimpyomo.estimators.needs import Needs, needs_of
from slimpyomo.estimators.problem import Factory, Problem, monotone
from slimpyomo.estimators.proposing import Proposal, Proposer
from slimpyomo.estimators.training import Training
from slimpyomo.models.parts.blocks import BlockRule
from slimpyomo.warning_classes import SlimPyomoWarning


class Plan(NamedTuple):
    """A problem that is ready to solve, and how it came about."""

    problem: Problem
    binarizer: Any  # it holds the lines on offer
    notes: Sequence[str]


class Recipe(NamedTuple):
    proposer: Proposer
    factory: Factory
    terms: Mapping[str, Any]
    limits: Sequence[BlockRule] = ()  # the estimator's own blocks, which name nothing
    chooser: Chooser | None = None

    def plan(self, training: Training, blocks: Sequence[BlockRule]) -> Plan:
        needs = self._needs(training, blocks)
        proposal = self.proposer.propose(training, needs.kept, needs.groups)
        choice = self.chooser.choose(proposal, needs) if self.chooser else Choice(list(proposal.lines), {}, [], [])
        binarizer = proposal.binarizer._offering(choice.lines)
        problem = Problem(
            proposal.training,
            proposal.lines[choice.lines],
            binarizer.cuts_,
            self.factory,
            {**self.terms, **choice.terms},
            [*self.limits, *blocks],
            choice.one_way,
        )
        return Plan(problem, binarizer, choice.notes)

    def proposed(self, training: Training, blocks: Sequence[BlockRule]) -> Proposal:
        """Return all the lines that a plan would choose from."""
        needs = self._needs(training, blocks)
        return self.proposer.propose(training, needs.kept, needs.groups)

    def _needs(self, training: Training, blocks: Sequence[BlockRule]) -> Needs:
        if not blocks and not isinstance(self.terms.get("points"), Mapping):
            return Needs()
        with warnings.catch_warnings(action="ignore", category=SlimPyomoWarning):  # the real proposal gives them
            training, binarizer, lines = self.proposer.propose(training, (), None)
            terms = {**self.terms, **(self.chooser.trial_terms if self.chooser else {})}
            return needs_of(Problem(training, lines, binarizer.cuts_, self.factory, terms, [*self.limits, *blocks]))


def solve_plan(plan: Plan, clock: Clock, earlier_cards: Sequence[Any], **options: Any) -> tuple[Any, Plan]:
    """Steps 5 and 6: return the result with its card, and the plan that gave it. The user's blocks come first."""
    model = plan.problem.model()
    start: Any = SolutionPool(list(earlier_cards))
    try:
        result: Any = solve(model, time_limit=max(clock.remaining, clock.time_limit / 4), start=start, **options)
    except InfeasibleError as error:
        if monotone.__name__ not in error.blocks:
            raise InfeasibleError(f"{error}{_why_absent(plan, model.data.table)}", error.blocks) from None
        return solve_plan(plan._replace(problem=plan.problem._replace(one_way=())), clock, earlier_cards, **options)
    return replace(result, notes=(*plan.notes, *result.notes)), plan


def _why_absent(plan: Plan, table: Any) -> str:
    reasons = {
        name: plan.binarizer.dropped_.get(table.column_of(name), "it is kept off the card")
        for name in table.requests.absent
    }
    return "".join(f" {name!r} cannot be on the card: {reason}." for name, reason in reasons.items())
