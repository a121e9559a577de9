"""An estimator goes by what a block looks up and states, and never by its class."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from scipy.special import expit

import slimpyomo as sp
from slimpyomo import constraints as c

random = np.random.default_rng(0)
X = pd.DataFrame(random.normal(size=(300, 40)).round(2)).add_prefix("x")
y = random.random(300) < expit(2 * X.x0 - 1.5 * X.x1 + X.x2 + 0.7 * X.x3)
X["x4"] = X.x4.mask(X.x2 > 1)
X["sex"] = np.where(X.x1 + random.normal(size=300) > 0, "F", "M")

ON_COLUMNS = [
    c.Require("x38"),
    c.Require("x37 >= 0.123"),
    c.Forbid(["x0", "x1"]),
    c.KeepFeatures(["x30", "x31"]),
    c.AtMost(1, ["x0", "x1"]),
    c.AtLeast(1, ["x35", "x36"]),
    c.Exactly(1, ["x33", "x34"]),
    c.Implies("x0", ["x32"]),
    c.EitherOr(["x0"], ["x1"]),
    c.Signs(negative="x0", positive="x1"),
    c.MaxSources(1),
    c.MaxCutsPerSource(1),
    c.MaxPointsPerSource(2),
    c.Prices({"x0": 0.2, "x1": 0.2}),
    c.MissingDataPrice({"x0": 60, "x4": 40}),
    c.DisparateImpact("sex", 0.8),
    c.RiskRange({"x0": 2.0, "x39": 0.0}, high=0.5),
]


def estimator(*blocks, size=2):
    return sp.RiskScoreClassifier(size, constraints=blocks, n_jobs=1)


@pytest.fixture(autouse=True)
def thinned(monkeypatch):
    """Thin as for a card of five lines, but prove cards of two."""
    monkeypatch.setattr("slimpyomo.estimators.choosing._MOST_SUBSETS", math.comb(50, 2))


@pytest.mark.wide
@pytest.mark.parametrize("block", ON_COLUMNS, ids=lambda block: type(block).__name__)
def test_a_plain_function_gets_the_card_of_the_class_that_it_wraps(block):
    of_class, of_function = estimator(block).fit(X, y), estimator(lambda b: block(b)).fit(X, y)
    assert ("the most promising of" in of_class.result_.notes[0]) != isinstance(block, c.KeepFeatures)  # it names all
    assert of_function.binarizer_.cuts_ == of_class.binarizer_.cuts_
    assert of_function.scorecard_ == of_class.scorecard_
    assert of_function.result_.status == "optimal"


def test_a_rule_written_by_hand_gets_the_card_of_the_built_in_one():
    def needs_x38(block):
        block.on_the_card = pyo.Constraint(expr=block.model().asked["x38"] == 1)

    def needs_a_line(block):
        block.on_the_card = pyo.Constraint(expr=block.model().selected["x37>=0.123"] == 1)

    assert "x38" not in estimator().fit(X, y).binarizer_.sources_.values()
    for rule, block in [(needs_x38, c.Require("x38")), (needs_a_line, c.Require("x37 >= 0.123"))]:
        assert estimator(rule).fit(X, y).scorecard_ == estimator(block).fit(X, y).scorecard_


def test_a_block_that_asks_for_a_fixed_scale_gets_one():
    def at_most_triple(block):
        most = math.floor(math.log(3) / sp.fixed_scale(block))
        block.modest = pyo.ConstraintList(rule=[(-most, points, most) for points in block.model().points.values()])

    free, fixed = (estimator(*blocks).fit(X, y).scorecard_ for blocks in ([], [at_most_triple]))
    assert fixed.scale * max(map(abs, fixed.points.values())) <= math.log(3) < free.scale * max(free.points.values())
    with pytest.raises(sp.InputError, match="needs a fixed scale"):
        estimator(at_most_triple).set_params(scale="free").fit(X, y)


@pytest.mark.parametrize("reads_risks", [True, False])
def test_a_lazy_rule_says_whether_it_reads_risks(reads_risks):
    card = estimator(lambda block: sp.LazyConstraint(bool, reads_risks=reads_risks)).fit(X, y).scorecard_
    assert isinstance(card.intercept, int) == reads_risks


def test_a_column_that_is_read_by_row_stays_off_the_card():
    seen = []
    fitted = estimator(lambda block: seen.append(block.model().data.by_row("x0"))).fit(X, y)
    assert seen[-1].tolist() == X.x0.tolist()
    assert "x0" not in fitted.binarizer_.sources_.values()


def test_a_misspelt_name_is_refused():
    with pytest.raises(sp.InputError, match="No column or line is named 'x400'"):
        estimator(lambda block: block.model().asked["x400"] == 0).fit(X, y)


def test_a_field_of_raw_data_that_is_not_looked_up_is_refused_with_the_step():
    @dataclass(frozen=True)
    class Parity:
        groups: str

        def __call__(self, block):
            pass

    with pytest.raises(sp.InputError, match=r"m\.data\.by_row\(self\.groups\)"):
        estimator(Parity("sex")).fit(X, y)
