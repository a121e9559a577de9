"""How well a card does: measures, resampling, plots, the report, baselines and bounds."""

from slimpyomo.evaluation import bounds
from slimpyomo.evaluation.baselines import rounding_baselines
from slimpyomo.evaluation.comparison import compare
from slimpyomo.evaluation.lending import approvals, cutoff_table
from slimpyomo.evaluation.monitoring import drift
from slimpyomo.evaluation.paths import complexity_path, size_path, weight_path
from slimpyomo.evaluation.plots import (
    plot_bins,
    plot_bounds,
    plot_card,
    plot_complexity_path,
    plot_decision_curve,
    plot_drift,
    plot_kaplan_meier,
    plot_reliability,
    plot_roc,
    plot_size_path,
)
from slimpyomo.evaluation.published import published_card
from slimpyomo.evaluation.report.page import write_report
from slimpyomo.evaluation.resampling import bootstrap_optimism, cross_validate
from slimpyomo.evaluation.rounding import round_logistic
from slimpyomo.evaluation.scoring import Evaluation, evaluate
from slimpyomo.evaluation.stability import Stability
from slimpyomo.evaluation.thresholds import threshold_table

__all__ = [
    "Evaluation",
    "Stability",
    "approvals",
    "bootstrap_optimism",
    "bounds",
    "compare",
    "complexity_path",
    "cross_validate",
    "cutoff_table",
    "drift",
    "evaluate",
    "plot_bins",
    "plot_bounds",
    "plot_card",
    "plot_complexity_path",
    "plot_decision_curve",
    "plot_drift",
    "plot_kaplan_meier",
    "plot_reliability",
    "plot_roc",
    "plot_size_path",
    "published_card",
    "round_logistic",
    "rounding_baselines",
    "size_path",
    "threshold_table",
    "weight_path",
    "write_report",
]
