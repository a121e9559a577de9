"""One suite over all adapters. It pins the facts about Pyomo's interfaces and the solvers that drivers rely on."""

import math

import numpy as np
import pytest

from slimpyomo.solvers.base import Row
from tests.solvers.examples import loaded, terms

every_solver = pytest.mark.parametrize("solver", ["scip", "gurobi", "highs", "cbc", "glpk", "cplex", "xpress"])
lazy_solvers = pytest.mark.parametrize("solver", ["scip", "gurobi"])


class Parabola:
    """Stands for the missing constraints y >= (x - 2.3) ** 2."""

    carries_the_objective, may_rise_freely, involved = True, (1,), (0,)

    def cuts_at_incumbent(self, values):
        x = round(values[0])
        slope = 2 * (x - 2.3)
        cut = Row(np.arange(2), np.array([-slope, 1.0]), (x - 2.3) ** 2 - slope * x)
        return [cut] if cut.shortfall(values) > 1e-7 else []

    def cuts_at_fraction(self, values):
        return []

    def proposal(self):
        return None


@every_solver
def test_new_constraints_and_bounds_reach_the_next_run(solver):
    model, adapter = loaded(solver)
    assert adapter.run(terms()).solutions[0] == pytest.approx([-5, -0.5])
    adapter.add_rows([model.rows.add(2 * model.x >= 1)])
    assert adapter.run(terms(start=np.array([5.0, 1.0]))).bound == pytest.approx(0.1)
    model.x.setlb(3)
    outcome = adapter.run(terms())
    assert outcome.finished
    assert outcome.solutions[0] == pytest.approx([3, 0.3])


@every_solver
def test_infeasible_is_an_infinite_bound(solver):
    model, adapter = loaded(solver)
    adapter.add_rows([model.rows.add((0.2, model.x + 0 * model.y, 0.8))])
    assert adapter.run(terms()) == (True, [], math.inf)


@lazy_solvers
def test_lazy_constraints_decide_the_optimum(solver):
    outcome = loaded(solver)[1].run(terms(separator=Parabola()))
    assert outcome.solutions[0] == pytest.approx([2, 0.2])
    assert outcome.bound == pytest.approx(0.2)


@lazy_solvers
def test_an_exception_in_a_callback_comes_out_as_itself(solver):
    separator = Parabola()
    separator.cuts_at_incumbent = lambda values: 1 / 0
    with pytest.raises(ZeroDivisionError):
        loaded(solver)[1].run(terms(separator=separator))
