"""A block whose limit is a mutable Param follows it from solve to solve."""

from functools import partial

import numpy as np
import pyomo.environ as pyo
import pytest

import slimpyomo as sp
from slimpyomo import constraints as c
from slimpyomo.models import riskslim_mip, slim_binary_ip

GROUPS, FREE = np.arange(200) % 2, partial(riskslim_mip, scale="free")


@pytest.mark.parametrize(
    ("block", "factory", "limits"),
    [
        (c.MaxSize, riskslim_mip, (3, 1)),
        (c.MaxSources, FREE, (1, 2)),
        (lambda n: c.AtLeast(n, ["noise1", "noise2"]), riskslim_mip, (0, 2)),
        (c.MaxFPR, slim_binary_ip, (0.9, 0.02)),
        (c.MinTPR, slim_binary_ip, (0.1, 0.99)),
        (lambda limit: c.DisparateImpact(GROUPS, limit), slim_binary_ip, (0.1, 0.99)),
        (lambda limit: c.EqualOpportunity(GROUPS, limit), slim_binary_ip, (0.9, 0.003)),
    ],
)
def test_it_gives_what_a_number_would(small, block, factory, limits):
    data, objectives = sp.Dataset(*small), []
    model = factory(data, points=(-2, 2))
    model.limit = pyo.Param(initialize=limits[0], mutable=True)
    model.rule = pyo.Block(rule=block(model.limit))
    for limit in limits:
        model.limit = limit
        objectives.append(sp.solve(model).objective)
        assert objectives[-1] == pytest.approx(
            sp.solve(factory(data, points=(-2, 2), constraints=[block(limit)])).objective
        )
    assert objectives[0] != pytest.approx(objectives[1])


def test_a_limit_that_is_read_once_refuses_a_param():
    with pytest.raises(sp.InputError, match=r"pyo\.value"):
        c.MinBinShare(pyo.Param(initialize=0.1, mutable=True))
