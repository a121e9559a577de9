"""A search that ends with only its tie-break open says so in words."""

import numpy as np
import pandas as pd
import pytest

import slimpyomo as sp
from slimpyomo.models import riskslim_mip, rule_set_ip, slim_binary_ip

X = pd.DataFrame(np.random.default_rng(0).integers(2, size=(300, 12))).add_prefix("x")
SEPARABLE = sp.Dataset(X, X.x0 & X.x1 | X.x2)


@pytest.mark.parametrize(
    ("model", "better"),
    [
        (lambda: slim_binary_ip(SEPARABLE), "fewer items"),
        (lambda: riskslim_mip(SEPARABLE, scale="free"), "fewer items"),
        (lambda: rule_set_ip(SEPARABLE, c0=1e-6), "less complexity"),
    ],
)
def test_no_errors_is_not_called_a_gap(model, better):
    result = sp.solve(model(), callback=lambda progress: progress.loss < 1e-9)
    assert result.status == "interrupted"
    assert result.gap > 0.3
    assert f"has a lower loss, but one with {better} may do as well" in " ".join(str(result).split())
    assert "only the tie-break is open" in repr(result)
    assert f"{result.gap:.2%}" not in str(result) + repr(result)


def test_a_loss_that_is_not_proved_keeps_its_gap():
    result = sp.solve(riskslim_mip(SEPARABLE), callback=lambda progress: progress.card is not None)
    assert result.loss > 0
    assert "gap 100.00%" in repr(result)
