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
    model.FEATURES = pyo.Set(initialize=data.features, doc="The features that a card may use.")
    model.SOURCES = pyo.Set(initialize=list(lines), doc="The columns from which the features come.")
    model.selected = pyo.Var(model.FEATURES, within=pyo.Binary, doc="Whether a feature is on the card.")
    model.asked = pyo.Var(model.SOURCES, within=pyo.Binary, doc="Whether any feature of a column is on the card.")
    model.size = pyo.Var(within=pyo.Integers, bounds=(0, len(data.features)), doc="The number of features on the card.")
    model.used = pyo.BooleanVar(model.FEATURES, doc="Whether a feature is on the card, as a Boolean for logic.")
    for j in model.FEATURES:
        model.used[j].associate_binary_var(model.selected[j])

    @model.Constraint(doc="The size is the number of selected features.")
    def size_counts_the_selected(m: Any) -> Any:
        return m.size == pyo.quicksum(m.selected.values())

    @model.Constraint(model.FEATURES, doc="A selected feature's column is asked.")
    def selecting_asks_the_column(m: Any, j: str) -> Any:
        return m.selected[j] <= m.asked[data.sources[j]]

    @model.Constraint(model.SOURCES, doc="A column is asked only if one of its features is selected.")
    def asking_needs_a_selection(m: Any, column: str) -> Any:
        return m.asked[column] <= pyo.quicksum(m.selected[j] for j in lines[column])
