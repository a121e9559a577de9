"""Built-in blocks. Each is a rule for a Pyomo Block, and uses only what your own rules can use."""

from slimpyomo.constraints.bins import MaxBins, MinBinShare, Shape
from slimpyomo.constraints.calibration import GroupCalibration
from slimpyomo.constraints.decision import DecisionPoint
from slimpyomo.constraints.fairness import DisparateImpact, EqualizedOdds, EqualOpportunity
from slimpyomo.constraints.group_loss import GroupLoss
from slimpyomo.constraints.logic import AtLeast, AtMost, EitherOr, Exactly, Forbid, Implies, KeepFeatures, Require
from slimpyomo.constraints.prices import MissingDataPrice, Prices
from slimpyomo.constraints.prototypes import FixedPrediction, RiskRange
from slimpyomo.constraints.rates import MaxFlagged, MaxFNR, MaxFPR, MinPrecision, MinTNR, MinTPR
from slimpyomo.constraints.signs import Signs
from slimpyomo.constraints.size import (
    MaxConditions,
    MaxCutsPerSource,
    MaxPointsPerSource,
    MaxRules,
    MaxSize,
    MaxSources,
    MinSize,
    MinSources,
)

__all__ = [
    "AtLeast",
    "AtMost",
    "DecisionPoint",
    "DisparateImpact",
    "EitherOr",
    "EqualOpportunity",
    "EqualizedOdds",
    "Exactly",
    "FixedPrediction",
    "Forbid",
    "GroupCalibration",
    "GroupLoss",
    "Implies",
    "KeepFeatures",
    "MaxBins",
    "MaxConditions",
    "MaxCutsPerSource",
    "MaxFNR",
    "MaxFPR",
    "MaxFlagged",
    "MaxPointsPerSource",
    "MaxRules",
    "MaxSize",
    "MaxSources",
    "MinBinShare",
    "MinPrecision",
    "MinSize",
    "MinSources",
    "MinTNR",
    "MinTPR",
    "MissingDataPrice",
    "Prices",
    "Require",
    "RiskRange",
    "Shape",
    "Signs",
]
