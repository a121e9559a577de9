"""Active-set polishing, and polish-and-cover (Algorithm 2 of Ustun, 2017)."""

import numpy as np

from slimpyomo.drivers.cuts.master import Cuts
from slimpyomo.drivers.scores.boxes import solve_box
from slimpyomo.drivers.scores.search import ScoreSearch
from slimpyomo.drivers.scores.zero_one.start import ZeroOneHeuristics
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.tree.propagation import HIGH
from slimpyomo.solvers.base import Row, Solver
from slimpyomo.solvers.registry import adapter

MOST_CELLS = 150
_SECONDS_A_SUBSET = 5.0


class Polisher(Cuts):
    """Solves subsets to the end, and keeps a cut that covers each, so that no solver searches it again."""

    def __init__(self, search: ScoreSearch, heuristics: ZeroOneHeuristics) -> None:
        self.search, self.heuristics = search, heuristics
        self.selected = np.arange(search.layout.selected, search.layout.size)
        self.covers: dict[bytes, list[Row]] = {}

    def polish(self, solver: Solver, box: Floats) -> bool:
        """Solve the polishing IP, under all of the model's constraints, if its rows merge into few cells."""
        on = box[HIGH, self.selected] > 0
        if on.tobytes() not in self.covers:
            self.covers[on.tobytes()] = []
            cells = len(np.unique(self.search.standard_form.data.merged.X[:, on], axis=0))
            if cells <= MOST_CELLS and solve_box(self.search, solver, box, "mip", None, _SECONDS_A_SUBSET):
                self.covers[on.tobytes()] = [Row(self.selected, 1.0 - 2 * on, 1.0 - on.sum())]
        return bool(self.covers[on.tobytes()])

    def initial(self, box: Floats, is_root: bool) -> list[Row]:
        if self.search.best is not None:
            self.at_point(self.search.best.candidate, self.search.best.values)
        return [cut for cuts in self.covers.values() for cut in cuts]

    def at_point(self, point: Floats, values: Floats) -> list[Row]:
        on = point[:-1] != 0
        if on.tobytes() not in self.covers and not self.search.is_over:
            self.heuristics.polish(point)
            if (box := self.search.box_of_subset(on)) is not None:
                self.polish(adapter("scip"), box)  # the chosen solver is busy with the whole model
        return self.covers.get(on.tobytes(), [])

    def at_fraction(self, values: Floats) -> list[Row]:
        """Return the covers that a node violates, and the loss that cards must now stay under."""
        search = self.search
        cuts = [cut for cuts in self.covers.values() for cut in cuts]
        if search.best is not None and search.loss_weight > 0:
            cuts.append(Row(np.array([search.layout.loss]), np.array([-1.0]), -search.most_loss()))
        return [cut for cut in cuts if cut.shortfall(values) > 1e-7]
