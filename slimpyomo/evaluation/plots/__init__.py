"""Plots. Each draws on the Matplotlib axes given, or on new ones, and returns them."""

from slimpyomo.evaluation.plots.bins import plot_bins
from slimpyomo.evaluation.plots.cards import plot_card
from slimpyomo.evaluation.plots.drift import plot_drift
from slimpyomo.evaluation.plots.evaluations import (
    Evaluations,
    plot_decision_curve,
    plot_kaplan_meier,
    plot_reliability,
    plot_roc,
)
from slimpyomo.evaluation.plots.fits import plot_bounds, plot_complexity_path, plot_size_path

__all__ = [
    "Evaluations",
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
]
