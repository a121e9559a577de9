"""A file's rows with their outcome, and with the columns that serve only to measure a card."""

from argparse import Namespace
from typing import Any, NamedTuple

import pandas as pd

from slimpyomo.cli.number_formats import text_of, values_of
from slimpyomo.cli.tables import Sheet, find_column


class Cohort(NamedTuple):
    X: pd.DataFrame
    y: Any
    weights: Any
    subgroups: pd.Series | None = None
    together: pd.Series | None = None
    against: pd.DataFrame = pd.DataFrame()

    def of(self, rows: Any) -> "Cohort":
        return Cohort(*(part if part is None or not len(part) else part[rows] for part in self))

    def evaluated(self, card: Any) -> Any:
        from slimpyomo.evaluation import evaluate

        scored = evaluate(
            card, self.X, self.y, sample_weight=self.weights, groups=self.subgroups, together=self.together
        )
        return scored.against(dict(self.against.items()))


def measuring_columns(sheet: Sheet, options: Namespace) -> tuple[dict[str, Any], list[str]]:
    """Return the last three fields of a `Cohort`, and the names of their columns."""

    def found(name: str) -> str:
        return find_column(name, sheet.cells.columns, "An option names")

    subgroups, together = (getattr(options, role, None) for role in ("subgroups", "together"))
    against = [found(name) for name in getattr(options, "against", ()) if not is_a_card(name)]
    parts = {
        "subgroups": values_of(sheet, found(subgroups))[0] if subgroups else None,
        "together": text_of(sheet.cells[found(together)]) if together else None,
        "against": pd.DataFrame({name: values_of(sheet, name)[0] for name in against}),
    }
    return parts, [*against, *map(found, filter(None, (subgroups, together)))]


def is_a_card(name: str) -> bool:
    return name.lower().endswith(".json")
