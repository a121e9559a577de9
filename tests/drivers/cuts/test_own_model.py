"""`lcpa` and `cpa` on hand-written models, against brute force."""

import itertools
import pickle

import numpy as np
import pyomo.environ as pyo
import pytest
from scipy.optimize import minimize_scalar

import slimpyomo as sp
from slimpyomo.constraints import MaxSize
from slimpyomo.drivers.cuts.master import Master
from slimpyomo.models import riskslim_mip
from tests.drivers.cuts.examples import COUNT, all_points, assert_proved, every_route, least, problem, run, sparse_model


@pytest.mark.wide
@every_route
@pytest.mark.parametrize("name", ["poisson", "hinge", "huber"])
@pytest.mark.parametrize("seed", range(3))
def test_the_optimum_is_that_of_brute_force(algorithm, solver, name, seed, capfd):
    oracle, model = problem(name, seed), sparse_model(price := 0.02 * seed)
    result = run(algorithm, model, oracle, solver)
    assert_proved(result, least(oracle, price))
    assert oracle(np.array([w.value for w in model.w.values()]))[0] == model.L.value == result.loss
    assert pyo.value(model.goal) == pytest.approx(result.objective)
    assert capfd.readouterr() == ("", "")


@every_route
@pytest.mark.parametrize("scale", [1e-9, 1e-4, 1e7])
def test_the_size_of_the_loss_does_not_matter(algorithm, solver, scale):
    oracle = problem("poisson", scale=scale)
    assert_proved(run(algorithm, sparse_model(), oracle, solver), least(oracle))


@pytest.mark.parametrize("solver", ["cbc", "glpk"])
def test_cpa_runs_on_a_separate_program(solver):
    assert_proved(run(sp.cpa, sparse_model(), problem("huber"), solver), least(problem("huber")))


@every_route
def test_the_thesis_objective_variable_and_ranges_from_constraints(algorithm, solver):
    model, oracle = sparse_model(bounds=None), problem("hinge")
    model.V = pyo.Var()
    model.defined = pyo.Constraint(expr=model.L + 0.01 * sum(model.on.values()) == model.V)
    model.goal.set_value(model.V)
    assert_proved(run(algorithm, model, oracle, solver), least(oracle, 0.01))


@every_route
def test_the_loss_may_be_only_a_limit(algorithm, solver):
    model, oracle = sparse_model(), problem("huber")
    model.good = pyo.Constraint(expr=(limit := 1.3 * least(oracle)) >= model.L)
    model.goal.set_value(sum(model.w.values()))
    model.goal.sense = pyo.maximize
    assert_proved(run(algorithm, model, oracle, solver), -max(p.sum() for p in all_points() if oracle(p)[0] <= limit))


@every_route
def test_a_real_variable_among_integer_ones(algorithm, solver):
    model, oracle = sparse_model(), problem("hinge")
    model.w[0].domain = pyo.Reals
    model.on[0].fix(1)
    rest = [point for point in all_points() if point[0] == 1]
    best = min(
        minimize_scalar(lambda t, p=p: oracle(np.r_[t, p[1:]])[0], bounds=(-3, 3), options={"xatol": 1e-9}).fun
        for p in rest
    )
    assert_proved(run(algorithm, model, oracle, solver), best)


@every_route
def test_its_cuts_are_valid_and_can_be_added_to_the_model(algorithm, solver):
    model, oracle = sparse_model(), problem("huber")
    result = run(algorithm, model, oracle, solver)
    assert pickle.loads(pickle.dumps(result)) == result
    assert "no solution that the model allows" in str(result)
    model.cuts = pyo.ConstraintList()
    for cut in result.cuts:
        slopes = np.array([cut.coefficients.get(f"w[{j}]", 0) for j in range(COUNT)])
        assert all(oracle(point)[0] + slopes @ point >= cut.lower - 1e-9 for point in all_points()[::7])
        model.cuts.add(sum(c * model.find_component(name) for name, c in cut.coefficients.items()) >= cut.lower)
    assert_proved(run(algorithm, model, oracle, solver), result.objective)


def failing(after, answer):
    oracle, calls = problem("huber"), itertools.count()
    return lambda weights: oracle(weights) if next(calls) < after else answer(*oracle(weights))


@every_route
@pytest.mark.parametrize("after", [0, 3, 30])
@pytest.mark.parametrize(
    ("answer", "error", "words"),
    [
        (lambda value, gradient: 1 / 0, ZeroDivisionError, "division"),
        (lambda value, gradient: (np.nan, gradient), sp.InputError, "NaN"),
        (lambda value, gradient: (value, gradient * np.inf), sp.InputError, "infinity"),
        (lambda value, gradient: (value, gradient[1:]), sp.InputError, "gradient of 5"),
        (lambda value, gradient: value, sp.InputError, "must return"),
        (lambda value, gradient: (value, -gradient), sp.InputError, "not convex"),
        (lambda value, gradient: (value, 0 * gradient), sp.InputError, "not convex"),
        (lambda value, gradient: (-value, -gradient), sp.InputError, "not convex"),
    ],
)
def test_a_faulty_oracle_gives_no_result(algorithm, solver, after, answer, error, words):
    model = sparse_model()
    with pytest.raises(error, match=words):
        run(algorithm, model, failing(after, answer), solver)
    assert model.L.value is None


@pytest.mark.parametrize(
    ("edit", "error", "words"),
    [
        (lambda m: m.L.setlb(0), sp.InputError, "holds L at 0"),
        (lambda m: m.L.fix(1), sp.InputError, "L is fixed"),
        (lambda m: m.goal.set_value(-m.L), sp.InputError, "rewards a larger loss"),
        (lambda m: (m.link.deactivate(), m.w[1].setub(None)), sp.InputError, r"w\[1\] has no finite range"),
        (
            lambda m: m.add_component("more", pyo.Constraint(expr=sum(m.on.values()) >= 3)),
            sp.InfeasibleError,
            "'few', 'more'",
        ),
        (
            lambda m: (m.w.setub(None), m.add_component("far", pyo.Constraint(expr=m.w[0] >= 5))),
            sp.InfeasibleError,
            "'far'",
        ),
        (lambda m: m.L.setub(-50), sp.InfeasibleError, "No solution"),
    ],
)
def test_a_model_that_cannot_be_solved_is_explained(edit, error, words):
    edit(model := sparse_model())
    with pytest.raises(error, match=words):
        run(sp.lcpa, model, problem("poisson"))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda m: {"solver": "highs"}, "Call cpa instead"),
        (lambda m: {"loss": m.w}, "one Pyomo variable"),
        (lambda m: {"variables": [m.w[0], m.w[0]]}, "each once"),
        (lambda m: {"variables": [m.w[0] + 1]}, "must list Pyomo variables"),
        (lambda m: {"variables": sparse_model().w}, "not in the model"),
        (lambda m: {"oracle": 3}, "must be a function"),
    ],
)
def test_bad_arguments_are_named(change, words):
    model = sparse_model()
    with pytest.raises(sp.InputError, match=words):
        sp.lcpa(model, **{"loss": model.L, "variables": model.w, "oracle": problem("huber")} | change(model))


@pytest.mark.parametrize("method", ["lcpa", "cpa"])
def test_our_methods_and_the_public_functions_are_one_algorithm(small, method, monkeypatch):
    calls, solve = [], Master.solve
    monkeypatch.setattr(Master, "solve", lambda master, nodes=None: calls.append(type(nodes)) or solve(master, nodes))
    design, signs = np.column_stack([small[0], np.ones(200)]), np.where(small[1], 1, -1)

    def logistic(values):
        margins = signs * (design @ values)
        return np.logaddexp(0, -margins).mean(), -design.T @ (signs / (1 + np.exp(margins))) / 200

    model = riskslim_mip(sp.Dataset(*small), constraints=[MaxSize(2)])
    ours, kinds = sp.solve(model, method=method), set(calls)
    calls.clear()
    model.loss_is_logistic.deactivate()
    public = getattr(sp, method)(model, loss=model.loss, variables=[model.points, model.intercept], oracle=logistic)
    assert_proved(public, ours.objective)
    assert len(kinds) == 1
    assert set(calls) == kinds


def bowl(centre, domain, reach):
    model = pyo.ConcreteModel()
    model.w, model.L = pyo.Var(range(2), within=domain, bounds=(-reach, reach)), pyo.Var()
    model.goal = pyo.Objective(expr=model.L)
    return model, lambda w: (((w - centre) ** 2).sum(), 2 * (w - centre))


@every_route
@pytest.mark.parametrize(("centre", "best"), [(300.3, 0.18), (300, 0)])
def test_an_optimum_far_below_the_loss_at_zero(algorithm, solver, centre, best):
    assert_proved(run(algorithm, *bowl(centre, pyo.Integers, 1000), solver), best + 1e-13)


@every_route
def test_real_variables_at_a_limit_on_the_loss(algorithm, solver):
    model, oracle = bowl(1, pyo.Reals, 3)
    model.L.setub(1)
    model.goal.set_value(sum(model.w.values()))
    assert_proved(run(algorithm, model, oracle, solver), 2 - np.sqrt(2))


@every_route
def test_an_objective_variable_in_the_millions(algorithm, solver):
    model, oracle = sparse_model(), problem("huber", scale=100)
    model.V = pyo.Var()
    model.defined = pyo.Constraint(expr=1e5 * model.L == model.V)
    model.goal.set_value(model.V)
    assert_proved(run(algorithm, model, oracle, solver), 1e5 * least(oracle))
