"""Which variables are a model's, and putting them back as they were."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyomo.environ as pyo

from slimpyomo.errors import InputError
from slimpyomo.models.parts.formulation import ALL_BLOCKS


@contextmanager
def keeping_variables(model: pyo.ConcreteModel, only_on_error: bool = False) -> Iterator[None]:
    """Undo any change to the values, bounds, domains and fixings of the variables."""
    variables = list(model.component_data_objects(pyo.Var, descend_into=ALL_BLOCKS))
    booleans = list(model.component_data_objects(pyo.BooleanVar, descend_into=ALL_BLOCKS))
    before = [(v._value, v._lb, v._ub, v._domain, v._fixed) for v in variables], [(b.value, b.fixed) for b in booleans]
    has_failed = True
    try:
        yield
        has_failed = False
    finally:
        if has_failed or not only_on_error:
            for boolean, (value, fixed) in zip(booleans, before[1], strict=True):
                boolean.fixed = fixed
                boolean.set_value(value, skip_validation=True)
            for v, state in zip(variables, before[0], strict=True):
                v._value, v._lb, v._ub, v._domain, v._fixed = state


def is_in(model: pyo.ConcreteModel, variable: Any) -> bool:
    """Say whether a variable is this model's, and not another's or one that was deleted."""
    return variable.parent_component() is not None and variable.model() is model


def foreign_variable_error(where: Any, variable: Any) -> InputError:
    return InputError(
        f"{where} holds {variable.name}, which is not in the model being solved. Take variables from block.model()."
    )


def bounds_of(variable: Any) -> tuple[Any, Any]:
    try:
        return variable.bounds
    except ValueError as error:
        raise InputError(f"A bound of {variable.name} is no number ({error}). Give every parameter a value.") from error
