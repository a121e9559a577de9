"""`GroupLoss` against brute force, on every method."""

import numpy as np
import pytest

import slimpyomo as sp
from slimpyomo.constraints import GroupLoss
from slimpyomo.models import riskslim_mip, slim_binary_ip
from tests.oracles.scores import Rule, random_problem


def limited(seed, losses_by_row, **options):
    """Return a problem whose limit refuses the best card but not all, with its cards and their plain loss."""
    for draw in range(100 * seed, 100 * seed + 100):
        case = random_problem(draw, **options)
        groups, by_row = np.arange(len(case.y)) % 3, losses_by_row(case, cards := case.cards())
        worst = np.max([np.average(by_row[:, groups == g], 1, case.weights[groups == g]) for g in range(3)], axis=0)
        loss = np.average(by_row, 1, case.weights)
        at_the_best = worst[loss + case.c0 * cards.size <= (loss + case.c0 * cards.size).min() + 1e-9].min()
        if at_the_best > worst.min() + 0.01:
            limit = (at_the_best + worst.min()) / 2 + 1e-4
            case.rules = [Rule(GroupLoss(groups, limit), lambda cards, allowed=worst <= limit: allowed)]
            return case, case.objectives(cards, loss).min()
    raise AssertionError("no limit binds")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("method", "solver"), [("auto", "scip"), ("lcpa", "scip"), ("lcpa", "gurobi"), ("cpa", "highs"), ("minlp", "scip")]
)
def test_on_a_risk_score(seed, method, solver):
    case, best = limited(
        seed, lambda case, cards: np.logaddexp(0, np.where(case.y, -1, 1) * case.scale * cards.scores), kind="binary"
    )
    model = case.build(riskslim_mip, scale=case.scale, loss="exact" if method == "minlp" else "cuts")
    result = sp.solve(model, method=method, solver=solver)
    assert (result.status, result.objective) == ("optimal", pytest.approx(best, rel=2e-6))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("method", "solver"), [("auto", "scip"), ("mip", "highs")])
def test_on_a_count_of_errors(seed, method, solver):
    case, best = limited(seed, lambda case, cards: (cards.scores > 0) != case.y, kind="binary")
    result = sp.solve(case.build(slim_binary_ip), method=method, solver=solver)
    assert (result.status, result.objective) == ("optimal", pytest.approx(best, rel=2e-6))


def test_an_estimator_takes_the_groups_from_a_column(small):
    X, y = small[0].assign(site=np.arange(200) % 2), small[1]

    def worst(score):
        risks = score.predict_proba(X)[:, 1]
        return (-np.log(np.where(y, risks, 1 - risks))).reshape(-1, 2).mean(axis=0).max()

    free = sp.RiskScoreClassifier(3, constraints=[GroupLoss("site", 1.0)]).fit(X, y)
    assert not any("site" in line for line in free.scorecard_.points)
    assert worst(free) <= 1.0
    with pytest.raises(sp.InfeasibleError, match="group_loss"):
        sp.RiskScoreClassifier(3, constraints=[GroupLoss("site", 0.7 * worst(free))]).fit(X, y)
