"""Every component that a factory or a built-in block creates says what it is, for `model.pprint()` to show."""

from functools import partial

import numpy as np
import pandas as pd

import slimpyomo as sp
from slimpyomo import constraints as c
from slimpyomo import models


def blocks_with_factories(groups):
    """Pair each block with a factory for each way in which it can state itself."""
    fixed, free = models.riskslim_mip, partial(models.riskslim_mip, scale="free")
    for block in (
        *(kind(1, ["fever", "cough"]) for kind in (c.AtLeast, c.AtMost, c.Exactly)),
        *(kind("fever") for kind in (c.Forbid, c.KeepFeatures, c.Require, c.Signs)),
        *(kind("fever", "cough") for kind in (c.EitherOr, c.Implies)),
        *(kind(2) for kind in (c.MaxCutsPerSource, c.MaxPointsPerSource, c.MaxSize, c.MaxSources, c.MinSize)),
        *(kind({"fever": 1}) for kind in (c.MissingDataPrice, c.Prices)),
        *(c.MaxBins(2), c.MinBinShare(0.1), c.MinSources(1), c.Shape(None, "valley")),
        c.DecisionPoint(0.5, 0.5),
        c.FixedPrediction({"fever": 1}, True),
        c.GroupCalibration(groups, 0.1),
        c.GroupLoss(groups, 0.6),
        c.RiskRange({"fever": 1}, 0.1, 0.9),
    ):
        yield block, fixed
    for block in (
        *(kind(0.5) for kind in (c.MaxFlagged, c.MaxFNR, c.MaxFPR, c.MinPrecision, c.MinTNR, c.MinTPR)),
        *(kind(groups, 0.5) for kind in (c.DisparateImpact, c.EqualizedOdds, c.EqualOpportunity)),
    ):
        for factory in (fixed, free, models.rule_set_hamming_ip):
            yield block, factory
    for block in (c.MaxConditions(2), c.MaxRules(2)):
        yield block, models.rule_set_ip


def factories_with_arguments(X, y):
    data, weights = sp.Dataset(X, y), y - 0.5
    times = pd.DataFrame({"event": y, "time": 1 + np.arange(len(y)) % 5})
    return [
        (models.any_of_ip, [data], {}),
        (models.checklist_ip, [data], {}),
        (models.convex_score_mip, [X], {"loss": lambda scores: (scores @ scores, 2 * scores)}),
        (models.decision_list_ip, [data], {}),
        (models.likert_minlp, [data], {"max_questions": 2}),
        (models.max_average_ip, [X, weights], {"min_size": 5}),
        (models.max_sum_ip, [X, weights], {}),
        (models.ordinal_mip, [sp.Dataset(X, y + X.fever, grades=[0, 1, 2])], {}),
        (models.pricing_ip, [X, weights], {}),
        (models.riskslim_mip, [data], {"points": {-2, 0, 2}, "ridge": 1, "loss": "exact"}),
        (models.riskslim_mip, [data], {"scale": "free", "ridge": 1}),
        (models.rule_set_hamming_ip, [data], {}),
        (models.rule_set_ip, [data], {"rules": [["fever"], ["fever", "cough"]]}),
        (models.slim_binary_ip, [data], {"positive_weight": "max"}),
        (models.slim_ip, [data], {}),
        (models.survival_mip, [sp.Dataset(X, times)], {"horizons": [3]}),
    ]


def test_every_component_has_a_doc(small):
    X, y = small
    factories, blocks = factories_with_arguments(X, y), list(blocks_with_factories(np.arange(len(y)) % 2))
    every_factory = {name for name in models.__all__ if not name.endswith("_range")}
    assert {factory.__name__ for factory, _, _ in factories} == every_factory
    assert {type(block).__name__ for block, _ in blocks} == set(c.__all__)

    built = [factory(*arguments, **options) for factory, arguments, options in factories]
    built += [factory(sp.Dataset(X, y), constraints=[block]) for block, factory in blocks]
    assert [(model.name, part.name) for model in built for part in model.component_objects() if not part.doc] == []
