"""The root relaxation and its duals, against a general optimizer and finite differences."""

import numpy as np
import pyomo.environ as pyo
import pytest
from scipy.optimize import minimize

import slimpyomo as sp
from slimpyomo.constraints import MaxSize
from slimpyomo.models import riskslim_mip, slim_binary_ip


def test_its_optimum_is_that_of_real_points(small):
    design, signs = np.column_stack([small[0], np.ones(200)]), np.where(small[1], 1, -1)
    real = minimize(
        lambda w: np.logaddexp(0, -signs * (design @ w)).mean(), np.zeros(6), bounds=[(-2, 2)] * 5 + [(None, None)]
    )
    model = riskslim_mip(sp.Dataset(*small), points=(-2, 2), c0=0)
    assert sp.relaxation(model).objective() == pytest.approx(real.fun, abs=1e-5)
    assert model.loss.value is None


def test_a_dual_is_the_slope_in_its_limit(small):
    def relaxed(limit):
        model = riskslim_mip(sp.Dataset(*small), points=(-2, 2))
        model.few = pyo.Constraint(expr=model.size <= limit)
        return sp.relaxation(model)

    middle = relaxed(1.5)
    slope = (relaxed(1.55).objective() - relaxed(1.45).objective()) / 0.1
    assert middle.dual[middle.few] == pytest.approx(slope, rel=0.05)
    assert slope < -0.01


def test_it_bounds_a_count_of_errors(small):
    model = slim_binary_ip(sp.Dataset(*small), constraints=[MaxSize(2)])
    assert 0 < sp.relaxation(model).objective() <= sp.solve(model).objective


def test_a_free_scale_has_none(small):
    with pytest.raises(sp.InputError, match="fixed"):
        sp.relaxation(riskslim_mip(sp.Dataset(*small), scale="free"))
