"""Which features a card uses. Every formulation has these components, so that one block works on all of them."""

from typing import Any

import pyomo.environ as pyo

from slimpyomo.data.dataset import Features


def add_selection(model: pyo.ConcreteModel, data: Features) -> None:
    """Add `data`, the sets `FEATURES` and `SOURCES`, `selected` (as a Boolean, `used`), `asked` and `size`."""
    lines: dict[str, list[str]] = {}
    for feature, column in data.sources.items():
        lines.setdefault(column, []).append(feature)
    model.data = data
    model.FEATURES = pyo.Set(initialize=data.features)
    model.SOURCES = pyo.Set(initialize=list(lines))
    model.selected = pyo.Var(model.FEATURES, within=pyo.Binary)
    model.asked = pyo.Var(model.SOURCES, within=pyo.Binary)
    model.size = pyo.Var(within=pyo.Integers, bounds=(0, len(data.features)))
    model.used = pyo.BooleanVar(model.FEATURES)
    for j in model.FEATURES:
        model.used[j].associate_binary_var(model.selected[j])

    @model.Constraint()
    def size_counts_the_selected(m: Any) -> Any:
        return m.size == pyo.quicksum(m.selected.values())

    @model.Constraint(model.FEATURES)
    def selecting_asks_the_column(m: Any, j: str) -> Any:
        return m.selected[j] <= m.asked[data.sources[j]]

    @model.Constraint(model.SOURCES)
    def asking_needs_a_selection(m: Any, column: str) -> Any:
        return m.asked[column] <= pyo.quicksum(m.selected[j] for j in lines[column])
