"""Built-in blocks. Each is a rule for a Pyomo Block, and uses only what your own rules can use."""

from slimpyomo.constraints.logic import AtLeast, AtMost, EitherOr, Exactly, Forbid, Implies, Require
from slimpyomo.constraints.prices import MissingDataPrice, Prices
from slimpyomo.constraints.prototypes import FixedPrediction, RiskRange
from slimpyomo.constraints.signs import Signs
from slimpyomo.constraints.size import MaxCutsPerSource, MaxSize, MaxSources, MinSize

__all__ = [
    "AtLeast",
    "AtMost",
    "EitherOr",
    "Exactly",
    "FixedPrediction",
    "Forbid",
    "Implies",
    "MaxCutsPerSource",
    "MaxSize",
    "MaxSources",
    "MinSize",
    "MissingDataPrice",
    "Prices",
    "Require",
    "RiskRange",
    "Signs",
]
