"""What a search for one conjunction returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slimpyomo.cards import layout
from slimpyomo.cards.conditions import wording
from slimpyomo.cards.rule_set import RuleSet
from slimpyomo.drivers.result import Certified


@dataclass(frozen=True, repr=False)
class HeavySet(Certified):
    """The best region found, and its certificate.

    Attributes
    ----------
    conditions : tuple of str
        The region is the rows that meet them all.
    rule_set : RuleSet
        The region as one rule, to save or export.
    size, rows : int
        The number of rows in the region, and in the table.
    total, average, average_elsewhere : float
        The sum and the mean of the region's weights, and the mean of the others.
    goal : {"sum", "average", "reduced cost"}
        What the search maximized or, for a reduced cost, minimized.
    objective : float
        The region's value of the goal.
    scope : str
        The regions that the proof covers, in words.
    bound : float
        No region within the limits has a better objective than this.
    status, gap, route, solver, seconds, blocks
        As in `Result`.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> region = sp.heavy_set(X, y, objective="average", max_conditions=1, min_size=50)
    >>> region.conditions, region.size, round(region.average), round(region.average_elsewhere)
    (('bmi >= 30.5',), 86, 220, 136)
    """

    conditions: tuple[str, ...]
    rule_set: RuleSet
    size: int
    rows: int
    total: float
    average: float
    average_elsewhere: float
    goal: str
    objective: float
    bound: float
    gap: float
    status: str
    scope: str
    route: str
    seconds: float
    blocks: tuple[str, ...] = field(default=(), kw_only=True)
    solver: str | None = field(default="", kw_only=True)
    _checkpoint: Any = field(default=None, kw_only=True, compare=False)

    def contains(self, X: Any) -> NDArray[np.bool_]:
        """Find the region's rows in a table.

        Parameters
        ----------
        X : DataFrame or 2-D array
            Raw rows.

        Returns
        -------
        bool array
            Whether each row is in the region.
        """
        return self.rule_set.total(X) > 0

    def __repr__(self) -> str:
        return f"<HeavySet: {self._wording()}, {self.size:,} rows, {self.goal} {self.objective:.6g}, {self.status}>"

    def _wording(self) -> str:
        return " ".join(wording(tuple((name, True) for name in self.conditions), self.rule_set.cuts, "AND"))

    def _sections(self) -> list[layout.Section]:
        parts = (("Inside", self.size, self.average), ("Elsewhere", self.rows - self.size, self.average_elsewhere))
        rows = [
            [name, f"{size:,}", f"{size / self.rows:.1%}", f"{size * mean:.6g}", f"{mean:.6g}"]
            for name, size, mean in parts
            if size
        ]
        verdict = f"{self.status}: no region with {self.scope} has a better {self.goal} than {self.bound:.6g}."
        return [
            f"Region: {self._wording()}",
            layout.Grid(["", "Rows", "Share", "Total weight", "Mean weight"], rows, labels=1),
            verdict,
            "The best of many regions looks better than it is. Check it on other rows.",
        ]
