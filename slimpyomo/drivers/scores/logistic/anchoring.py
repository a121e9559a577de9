"""A second tree, for large cards on linearly dependent features, such as the levels of a category.

Adding a point to every level, and taking one from the intercept, changes no score. The main tree must search each of
those copies, and its bound stalls. Here each dependent feature is fixed at zero, and the others' ranges are widened to
make up for it. Every card has one here with the same scores, so the least loss here is a bound, whatever the blocks.
"""

from typing import Self

import numpy as np
from scipy import sparse

from slimpyomo.drivers.scores.branch_and_bound import Frontier
from slimpyomo.drivers.scores.search import ScoreSearch
from slimpyomo.drivers.scores.slices import Tree
from slimpyomo.kernels.arrays import Floats
from slimpyomo.kernels.tree.propagation import HIGH, LOW
from slimpyomo.kernels.tree.table import Table
from slimpyomo.solvers.program import Program

_MOST_SHIFTS = 10  # to try, each way


def dependencies(table: Table) -> dict[int, Floats]:
    """Find the integer features that are integer sums of rarer ones and the intercept.

    Returns, for each, the change of the points and the intercept that gives it one more point, and alters no score.
    """
    integer_features = [
        j for j in table.commonest_first[::-1].tolist() if (table.columns[j] == table.columns[j].round()).all()
    ]
    places = [len(table.columns), *integer_features]
    columns = np.vstack([np.ones(len(table.positive)), table.columns[integer_features]])
    gram = columns @ columns.T
    unexplained, basis, found = gram.copy(), list[int](), {}
    for k in range(len(gram)):
        if unexplained[k, k] > 1e-9 * gram[k, k]:
            unexplained[k:, k:] -= np.outer(unexplained[k, k:], unexplained[k, k:] / unexplained[k, k])
            basis.append(k)
            continue
        shift = np.eye(1, len(gram), k)[0]
        shift[basis] = -np.linalg.solve(gram[np.ix_(basis, basis)], gram[basis, k]).round()
        if np.abs(shift).max() <= _MOST_SHIFTS and gram[k, k] < 2.0**80 and not (shift @ columns).any():
            found[places[k]] = np.bincount(places, shift).astype(np.float64)
    return found


class AnchoredTree(Frontier):
    def __init__(self, search: ScoreSearch, tree: Tree, shifts: dict[int, Floats]) -> None:
        layout, root, box = search.layout, search.root, search.root.copy()
        box[:, layout.selected : layout.size], box[:, layout.size] = [[0], [1]], (0, layout.intercept)
        for j, shift in shifts.items():
            box[:, : layout.selected] += np.sort(-np.outer(root[:, j], shift), axis=0)
            box[:, [j, layout.selected + j]] = 0
        cost, no_constraints = np.eye(1, box.shape[1], layout.loss)[0], sparse.csr_array((0, box.shape[1]))
        self._program = Program(
            search.loss_weight * cost, 0.0, no_constraints, np.zeros((2, 0)), box, search.constraints.integer
        )
        self.shifts, self.least_found = shifts, np.inf
        super().__init__(search, tree, [box], search.settings.shards)

    def go_on(self, name: str) -> Self:
        if (saved := self.search.saved_trees.get(name)) is not None:
            self.least_found = (saved.cutoff - self.search.offset) / self.search.loss_weight
        return super().go_on(name)

    @property
    def program(self) -> Program:
        return self._program

    @property
    def ceiling(self) -> float:
        """The loss below which this tree still looks."""
        return min(self.least_found - 1e-10, self.search.most_loss())

    @property
    def cutoff(self) -> float:
        return self.search.loss_weight * self.ceiling + self.search.offset

    def run(self, effort: float = np.inf, rejections: float = np.inf) -> None:
        search, end = self.search, self.effort + effort
        while self.is_open and self.effort < end:
            self.run_round()
            least_open = self.tasks[0].nodes[:, LOW, search.layout.loss].min() if self.tasks else np.inf
            bound = search.least_costs + search.loss_weight * min(least_open, self.ceiling)
            search.raise_bound(min(bound, search.cutoff))

    def _settle(self, card: Floats) -> bool:
        """Offer the copy of a leaf that keeps within the ranges, and has the fewest items."""
        search = self.search
        points, root = card[LOW, search.standard_form.card_columns], search.root[:, search.standard_form.card_columns]
        self.least_found = min(self.least_found, search.loss.value(points))
        for shift in self.shifts.values():
            copies = points + np.outer(np.arange(-_MOST_SHIFTS, _MOST_SHIFTS + 1), shift)
            excess = np.abs(copies - copies.clip(root[LOW], root[HIGH])).sum(axis=1)
            points = copies[np.lexsort((np.abs(copies).sum(axis=1), (copies[:, :-1] != 0).sum(axis=1), excess))[0]]
        search.offer(points + 0.0)
        return True
