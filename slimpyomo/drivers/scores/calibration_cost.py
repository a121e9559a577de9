"""What a constraint on the rows above a fixed risk has cost in calibration."""

import numpy as np

from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.data.trials import Trials
from slimpyomo.drivers.scores.standard_form import ScoreStandardForm
from slimpyomo.errors import list_some
from slimpyomo.kernels.arrays import Floats
from slimpyomo.models.parts.link import best_link
from slimpyomo.models.parts.logistic import MOST_SCALE

_NOTICEABLE_GAP = 0.02  # between printed and calibrated risks, as a root mean square


def calibration_cost(standard_form: ScoreStandardForm, card: Scorecard, totals: Floats, values: Floats) -> str:
    """Return a warning if a block has noticeably worsened the card's calibration, and else no text.

    A block is to blame if it would refuse the best risks for these totals, or the best integer intercept at the card's
    own scale.
    """
    if not card._gives_risks or not len(standard_form.flagged.row):
        return ""
    rows, total_weight = standard_form.data.merged, float(standard_form.data.sample_weight.sum())
    ridge_weight = (
        2 * total_weight * standard_form.formulation.penalty(np.array(list(card.points.values()), float), 1.0)
    )
    trials = Trials.of_rows(rows.positive, rows.negative)
    link = best_link(totals, trials, 1e-12, MOST_SCALE * card.scale, ridge_weight)
    shifted = totals + best_link(totals, trials, card.scale, card.scale, 0.0).intercepts[0].round()
    scores = link.scale * (totals + link.intercepts[0]) / card.scale
    shares = (rows.positive + rows.negative) / total_weight
    printed, calibrated = card.risk(totals), card.risk(scores - card.intercept)
    blocks = dict.fromkeys(block for better in (scores, shifted) for block in _refusing(standard_form, values, better))
    if not blocks or shares @ (printed - calibrated) ** 2 < _NOTICEABLE_GAP**2:
        return ""
    worst = (shares * (printed - calibrated) ** 2).argmax()
    return (
        f"The block {list_some(blocks)} has cost calibration: to meet it, the card prints a risk of "
        f"{printed[worst]:.0%} at a total of {totals[worst]:g}, where the rows bear out {calibrated[worst]:.0%}. "
        "For true risks, let rate and fairness blocks choose the total: give them no threshold, on an estimator or "
        "under scale='free'."
    )


def _refusing(standard_form: ScoreStandardForm, values: Floats, scores: Floats) -> list[str]:
    values = np.append(
        values[: standard_form.width], scores[standard_form.flagged.row] > standard_form.flagged.threshold
    )
    return list(filter(None, np.array(standard_form.owners, object)[standard_form.violated_constraints(values)]))
