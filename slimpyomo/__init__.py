"""Small scoring systems, proved best under your own constraints, on a free solver."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from slimpyomo._moved import MovedModules
from slimpyomo._registration import register_with_pyomo
from slimpyomo.errors import (
    InfeasibleError,
    InputError,
    NoSolutionError,
    SlimPyomoError,
    SolverUnavailableError,
    VerificationError,
)
from slimpyomo.warning_classes import (
    CalibrationWarning,
    CardWarning,
    CategoryWarning,
    LeakWarning,
    SearchWarning,
    SlimPyomoWarning,
    TableWarning,
)

if TYPE_CHECKING:
    from slimpyomo.cards.grade_card import GradeCard
    from slimpyomo.cards.loading import load
    from slimpyomo.cards.rule_set import RuleSet
    from slimpyomo.cards.scorecard import Scorecard
    from slimpyomo.cards.survival_card import SurvivalCard
    from slimpyomo.cards.total_card import TotalCard
    from slimpyomo.data.binarizer import Binarizer
    from slimpyomo.data.cuts import Cut
    from slimpyomo.data.dataset import Dataset
    from slimpyomo.drivers.column_roles import column_roles
    from slimpyomo.drivers.compare import alternatives, block_costs
    from slimpyomo.drivers.cuts.cpa import cpa
    from slimpyomo.drivers.cuts.lcpa import lcpa
    from slimpyomo.drivers.cuts.own_model import CutResult
    from slimpyomo.drivers.regions.result import HeavySet
    from slimpyomo.drivers.relaxation import relaxation
    from slimpyomo.drivers.result import Result
    from slimpyomo.drivers.rules.result import RuleResult
    from slimpyomo.drivers.solve import solve
    from slimpyomo.drivers.unproved import UnprovedWarning
    from slimpyomo.estimators.diagnose import where_different, where_varied, where_wrong
    from slimpyomo.estimators.heavy import heavy_set
    from slimpyomo.estimators.likert import LikertClassifier
    from slimpyomo.estimators.ordinal import OrdinalScoreClassifier
    from slimpyomo.estimators.risk_score import RiskScoreClassifier
    from slimpyomo.estimators.riskslim import RiskSLIMClassifier
    from slimpyomo.estimators.rule_set import RuleSetClassifier
    from slimpyomo.estimators.slim import ChecklistClassifier, SLIMClassifier
    from slimpyomo.estimators.survival import SurvivalScore
    from slimpyomo.linear.linearize import linearized
    from slimpyomo.models.parts.bins import column_bins
    from slimpyomo.models.parts.formulation import fixed_scale
    from slimpyomo.models.parts.indicators import predictions
    from slimpyomo.models.parts.lazy import LazyConstraint
    from slimpyomo.revision.recalibration import recalibrate
    from slimpyomo.revision.refitting import refit
    from slimpyomo.solvers.registry import register_solver

sys.meta_path.append(MovedModules())
register_with_pyomo()

# Imported on first use, so that a saved card predicts without loading Pyomo, Numba or a solver.
_HOMES = {
    "Binarizer": "data.binarizer",
    "ChecklistClassifier": "estimators.slim",
    "Cut": "data.cuts",
    "CutResult": "drivers.cuts.own_model",
    "Dataset": "data.dataset",
    "GradeCard": "cards.grade_card",
    "HeavySet": "drivers.regions.result",
    "LazyConstraint": "models.parts.lazy",
    "LikertClassifier": "estimators.likert",
    "OrdinalScoreClassifier": "estimators.ordinal",
    "Result": "drivers.result",
    "RiskSLIMClassifier": "estimators.riskslim",
    "RiskScoreClassifier": "estimators.risk_score",
    "RuleResult": "drivers.rules.result",
    "RuleSet": "cards.rule_set",
    "RuleSetClassifier": "estimators.rule_set",
    "SLIMClassifier": "estimators.slim",
    "Scorecard": "cards.scorecard",
    "SurvivalCard": "cards.survival_card",
    "SurvivalScore": "estimators.survival",
    "TotalCard": "cards.total_card",
    "UnprovedWarning": "drivers.unproved",
    "alternatives": "drivers.compare",
    "block_costs": "drivers.compare",
    "column_bins": "models.parts.bins",
    "column_roles": "drivers.column_roles",
    "cpa": "drivers.cuts.cpa",
    "fixed_scale": "models.parts.formulation",
    "heavy_set": "estimators.heavy",
    "lcpa": "drivers.cuts.lcpa",
    "linearized": "linear.linearize",
    "load": "cards.loading",
    "predictions": "models.parts.indicators",
    "recalibrate": "revision.recalibration",
    "refit": "revision.refitting",
    "register_solver": "solvers.registry",
    "relaxation": "drivers.relaxation",
    "solve": "drivers.solve",
    "where_different": "estimators.diagnose",
    "where_varied": "estimators.diagnose",
    "where_wrong": "estimators.diagnose",
}

__all__ = [
    "Binarizer",
    "CalibrationWarning",
    "CardWarning",
    "CategoryWarning",
    "ChecklistClassifier",
    "Cut",
    "CutResult",
    "Dataset",
    "GradeCard",
    "HeavySet",
    "InfeasibleError",
    "InputError",
    "LazyConstraint",
    "LeakWarning",
    "LikertClassifier",
    "NoSolutionError",
    "OrdinalScoreClassifier",
    "Result",
    "RiskSLIMClassifier",
    "RiskScoreClassifier",
    "RuleResult",
    "RuleSet",
    "RuleSetClassifier",
    "SLIMClassifier",
    "Scorecard",
    "SearchWarning",
    "SlimPyomoError",
    "SlimPyomoWarning",
    "SolverUnavailableError",
    "SurvivalCard",
    "SurvivalScore",
    "TableWarning",
    "TotalCard",
    "UnprovedWarning",
    "VerificationError",
    "alternatives",
    "block_costs",
    "column_bins",
    "column_roles",
    "cpa",
    "fixed_scale",
    "heavy_set",
    "lcpa",
    "linearized",
    "load",
    "predictions",
    "recalibrate",
    "refit",
    "register_solver",
    "relaxation",
    "solve",
    "where_different",
    "where_varied",
    "where_wrong",
]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"slimpyomo.{_HOMES[name]}"), name)
    if name in ("constraints", "evaluation", "models", "solvers"):
        return import_module(f"slimpyomo.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version("slimpyomo")
    raise AttributeError(f"module 'slimpyomo' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "constraints", "evaluation", "models", "solvers"]
