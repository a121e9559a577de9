"""Leaving out the lines that, together with others, would make a bin of too few rows."""

import numpy as np

from slimpyomo.data.columns import Floats
from slimpyomo.data.raw import Flags


def keeping_bins_large(met: Flags, weights: Floats, events: Floats, least: float) -> Flags:
    """Say which lines to keep, so that no bin has a weight under `least`, whichever of them a card takes.

    `met` says, by line, which groups of rows meet it. The lines that tell most about the events have the first claim.
    """
    inside, total = met @ weights, weights.sum()
    strength = (met @ events - inside * events.sum() / total) ** 2 / np.maximum(inside * (total - inside), 1e-300)
    bin_of, kept = np.zeros(len(weights), np.intp), np.zeros(len(met), np.bool_)
    for line in np.argsort(-(strength / (strength.max() or 1.0)).round(9), kind="stable"):
        split = np.unique(2 * bin_of + met[line], return_inverse=True)[1]
        sizes = np.bincount(split, weights)
        if not ((sizes > 0) & (sizes < least - 1e-9)).any():
            bin_of, kept[line] = split, True
    return kept
