"""The improvements of section 6.3 in Ustun (2017), each a switch, and the moments of a search at which they act."""

from collections.abc import Callable

import numpy as np

from slimpyomo.drivers.cuts.chained_updates import broken_bounds, chained_updates, ends_of_the_objective
from slimpyomo.drivers.cuts.initialization import initialize
from slimpyomo.drivers.cuts.lattice import Lattice
from slimpyomo.drivers.cuts.master import Cuts
from slimpyomo.drivers.cuts.polishing import polish
from slimpyomo.drivers.cuts.sequential_rounding import round_sequentially
from slimpyomo.drivers.cuts.tangents import Tangents
from slimpyomo.kernels.arrays import Floats
from slimpyomo.solvers.base import Row
from slimpyomo.solvers.program import Program

_WORTH_POLISHING = 0.1  # how far above the best a point may be, as a share of it
_FIRST_CALLS = 3000  # that rounding and polishing may make to the oracle. Each point from the solver earns one more.


class Improved(Cuts):
    """Tangents, with the improvements that the search's settings turn on. With none, just the tangent at each point."""

    carries_the_objective = True

    def __init__(self, tangents: Tangents, program: Callable[[], Program]) -> None:
        self.tangents, self.search, self.program = tangents, tangents.search, program
        self.switches = self.search.settings.improvements
        self.is_lavish = "initialization" in self.switches
        self._calls_allowed, self._updated = _FIRST_CALLS, (np.nan, np.zeros((2, 0)))

    def initial(self, box: Floats, is_root: bool) -> list[Row]:
        self.lattice = Lattice(self.tangents, self.program, box)
        cuts = []
        if "initialization" in self.switches:
            with self.search.overtime():
                cuts = initialize(self.lattice, is_root)
        self.lattice.calls, self._calls_allowed = 0, _FIRST_CALLS
        return cuts

    def at_point(self, point: Floats, values: Floats) -> list[Row]:
        best = self.search.objective
        if self._may("polishing") and self.lattice.value(point) <= best + _WORTH_POLISHING * abs(best):
            polish(self.lattice, point)
        return self.tangents.at_point(point, values)

    def at_fraction(self, values: Floats) -> list[Row]:
        if self._may("rounding"):
            point = np.clip(values[self.tangents.point], *self.lattice.reach)
            if (rounded := round_sequentially(self.lattice, point)) is not None:
                self.lattice.value(rounded)
                if "polishing" in self.switches:
                    polish(self.lattice, rounded)
        cuts = self.tangents.at_fraction(values) if "initialization" in self.switches else []
        return cuts + self._broken_bounds(values) if "chained_updates" in self.switches else cuts

    def around_point(self, point: Floats, box: Floats) -> list[Row]:
        return self.tangents.around_point(point, box)

    def narrowed(self, box: Floats) -> Floats | None:
        if "chained_updates" not in self.switches:
            return box
        return chained_updates(self.program(), box, *ends_of_the_objective(self.search))

    def _broken_bounds(self, values: Floats) -> list[Row]:
        """A tree gets only the integers' bounds, since a floor under the loss would hide which branches are good."""
        if self._updated[0] != self.search.objective:
            box = self.narrowed(self.lattice.box)
            self._updated = self.search.objective, self.lattice.box if box is None else box
        return broken_bounds(self._updated[1], values, np.flatnonzero(self.program().integer))

    def _may(self, switch: str) -> bool:
        """Heuristics get a steady share of the work, counted in calls so that no clock decides."""
        if switch not in self.switches:
            return False
        self._calls_allowed += 1
        return self.lattice.calls < self._calls_allowed
