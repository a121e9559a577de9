"""Which bin a column's gaps and special codes join. Left to meet no line, they would always fall into the lowest."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from slimpyomo.data.columns import Floats
from slimpyomo.data.cuts import Cut
from slimpyomo.data.raw import Flags, RawColumn

_PRIOR_ROWS = 10.0  # of average risk, which are added to every rate


def joined(cuts: Sequence[Cut], column: RawColumn, weights: Floats, is_event: Flags, least: float) -> list[Cut]:
    """Let the gaps, and each code, meet the lines that values of like risk meet.

    Those with a weight under `least` are taken to be of the column's average risk.
    """
    of_values = [cut for cut in cuts if cut.tests_values]
    if not of_values or not (column.missing.any() or of_values[0].special):
        return list(cuts)
    is_value = ~column.without(codes := of_values[0].special).missing
    met = np.array([replace(cut, known=()).holds(column)[is_value] for cut in of_values])
    value_weights, events = weights[is_value], (weights * is_event)[is_value]
    average = events.sum() / value_weights.sum()

    def rate(event_weight: Floats, weight: Floats) -> Floats:
        return ((event_weight + _PRIOR_ROWS * average) / (weight + _PRIOR_ROWS)).clip(1e-9, 1 - 1e-9)

    on_each_side = np.array([rate(side @ events, side @ value_weights) for side in (~met, met)])
    bins = np.unpackbits(np.unique(np.packbits(met, axis=0), axis=1), axis=0, count=len(met)).astype(bool)

    def lines_met(rows: Flags) -> Flags:
        """Any one line may be on a card, so take the bin whose sides of all the lines explain these rows best."""
        own = rate(weights @ (rows & is_event), weights @ rows) if weights @ rows >= least else average
        likelihood = own * np.log(on_each_side) + (1 - own) * np.log1p(-on_each_side)
        return bins[:, ((likelihood[1] - likelihood[0]) @ bins).round(12).argmax()]

    by_gaps = lines_met(column.missing)
    by_code = {code: lines_met(column.is_among([code])) for code in codes}
    placed = {
        cut: replace(
            cut,
            if_missing=("one" if by_gaps[k] else "zero") if column.missing.any() else cut.if_missing,
            codes_met=tuple(code for code in codes if by_code[code][k]),
        )
        for k, cut in enumerate(of_values)
    }
    return [placed.get(cut, cut) for cut in cuts]


def with_share(cut: Cut, column: RawColumn, weights: Floats) -> Cut:
    """Note the share of the rows that meet a line, from which a neutral gap gets its points."""
    return replace(cut, share=min(round(float(weights @ cut.holds(column) / weights.sum()), 9), 1.0))
