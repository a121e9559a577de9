"""Handing a box of cards to the solver, until its answer is one that the feasibility check confirms."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from slimpyomo.drivers.core.feasibility import Completion
from slimpyomo.drivers.cuts.chained_updates import chained_updates, ends_of_the_objective
from slimpyomo.drivers.cuts.cpa import run_cpa
from slimpyomo.drivers.cuts.lcpa import run_lcpa
from slimpyomo.drivers.cuts.master import Cuts, Master
from slimpyomo.drivers.scores.restate import Mip, reduce_data, restate
from slimpyomo.drivers.scores.search import ScoreSearch
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.tree.propagation import HIGH, restrict
from slimpyomo.solvers.base import Row, Solver

# The loss and the objective are magnified, so that solver tolerances fall below the price of a feature.
_MAGNIFICATION = 1e3


def narrowed_box(search: ScoreSearch, box: Floats, strictly: bool) -> Floats | None:
    """Apply the chained updates. None means that the box holds no card as good as the best, or `strictly` better."""
    if "chained_updates" not in search.settings.improvements:
        return box.copy()
    standard_form, loss = search.standard_form, search.standard_form.layout.loss
    least, most = ends_of_the_objective(search)
    least, most = -math.inf if search.obstacle or strictly else least, search.cutoff if strictly else most
    if (narrowed := chained_updates(search.relaxation, box, least, most)) is None:
        return None
    step = standard_form.formulation.loss_step(standard_form.data) * standard_form.loss_is_true
    most_on_a_step = (np.floor(narrowed[HIGH, loss] / step + 1e-7) + 1e-3) * step if step else math.inf
    return narrowed if restrict(search.constraints, narrowed, loss, -math.inf, float(most_on_a_step)) else None


class _BoxMaster(Master):
    """Its program has the indicators merged, and may hold only the cards that are `strictly` better than the best."""

    def __init__(
        self, search: ScoreSearch, solver: Solver, mip: Mip, strictly: bool, cuts: Cuts | None, **terms: Any
    ) -> None:
        self.scores, self.mip, self.strictly, layout = search, mip, strictly, search.layout
        units = dict.fromkeys(
            (search.standard_form.layout.loss, search.standard_form.plain_loss, layout.loss), _MAGNIFICATION
        )
        in_cuts = () if cuts is None or cuts.carries_the_objective else range(layout.selected, layout.size)
        point = np.arange(layout.intercept + 1)
        super().__init__(
            search, solver, mip, point, _MAGNIFICATION, cuts=cuts, in_cuts=in_cuts, loss_units=units, **terms
        )

    def lift(self, completion: Completion) -> Floats:
        return completion.values[self.mip.member]

    def restated(self, cuts: Iterable[Row]) -> list[Row]:
        def merged(cut: Row) -> Row:
            columns, place = np.unique(self.mip.column_of[cut.columns], return_inverse=True)
            return Row(columns, np.bincount(place, cut.coefficients).astype(np.float64), cut.lower)

        return [merged(cut) if cut.columns.max(initial=0) >= self.scores.standard_form.width else cut for cut in cuts]

    def narrow(self) -> None:
        box = narrowed_box(self.scores, self.surrogate.box[:, : self.scores.standard_form.width], self.strictly)
        if box is not None:
            self.surrogate.narrow(box)

    def most_bound(self) -> float:
        return self.search.cutoff if self.strictly else super().most_bound()


def solve_box(
    search: ScoreSearch, solver: Solver, box: Floats, method: str, cuts: Cuts | None, seconds: float = math.inf
) -> bool:
    """Search a box with the solver, and return whether that left no card in it that beats the best.

    Bounds count for the whole model only if the box is the search's root.
    """
    is_root, is_mip, standard_form = box is search.root, method == "mip", search.standard_form
    search.note_step(f"{'polishing' if is_mip and not is_root else method} on {solver.name}", solver.name)
    first_cuts = [] if cuts is None else cuts.initial(box, is_root)
    if search.is_over:
        return not search.clock.expired
    narrowed = narrowed_box(search, box, strictly=is_mip)
    mip = None if narrowed is None else restate(search, narrowed)
    if mip is not None and is_mip and is_root:
        mip = reduce_data(search, mip)
    if mip is None:
        if is_root:
            search.raise_bound(search.cutoff if is_mip else math.inf)
        return True
    master = _BoxMaster(
        search, solver, mip, is_mip, cuts, clock=search.clock.share(seconds), bound_source="" if is_root else None
    )
    master.add(master.restated(first_cuts))
    for constraint in standard_form.nonlinear_constraints if method == "minlp" else ():
        master.surrogate.add_nonlinear_constraint(constraint, standard_form.variables)
    has_missing_constraints = cuts is not None or bool(standard_form.lazy)
    return (run_lcpa if solver.lazy_cuts and method in ("lcpa", "mip") and has_missing_constraints else run_cpa)(master)
