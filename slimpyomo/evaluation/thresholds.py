"""What happens when the rows from some total upwards are flagged."""

from typing import Any

import numpy as np
import pandas as pd

from slimpyomo.cards.card import YesNoCard
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.data.columns import Floats
from slimpyomo.errors import InputError
from slimpyomo.evaluation.fitted import card_of
from slimpyomo.evaluation.measures import weights_by
from slimpyomo.evaluation.scoring import Evaluation
from slimpyomo.evaluation.stages import with_known_outcome


def threshold_table(source: Any) -> pd.DataFrame:
    """Return `flagged` (a share), `sensitivity`, `specificity`, `ppv` and `npv` for each rule "total >= this".

    Parameters
    ----------
    source : Evaluation, Scorecard, Result or fitted estimator
        An evaluation gives the table on its rows. The others give it on the training rows, which a card has counted.

    Notes
    -----
    Risk scores also have the `risk` at each total. Totals from different folds cannot be compared, so for
    cross-validation the first column is `margin`, which is ``scale * (total + intercept)``.
    """
    if isinstance(source, Evaluation):
        rows = with_known_outcome(source.predictions)
        key = "total" if len(source.cards) == 1 else "margin"
        cutoffs, positives, negatives, place = weights_by(rows, rows[key].to_numpy())
        table = pd.DataFrame({key: cutoffs})
        if "risk" in rows:
            table["risk"] = rows["risk"].groupby(place).first()
        return table.join(rates(positives, negatives))
    card = card_of(source)
    if not card.bands or not isinstance(card, YesNoCard):
        raise InputError("This card has no yes/no counts of training rows. Use threshold_table(evaluate(card, X, y)).")
    cutoffs, _, _, weights, positives = np.array(card.bands, dtype=float).T
    table = pd.DataFrame({"total": cutoffs})
    if isinstance(card, Scorecard) and card.kind == "risk":
        table["risk"] = card.risk(cutoffs)
    return table.join(rates(positives, weights - positives))


def rates(positives: Floats, negatives: Floats) -> pd.DataFrame:
    """Return the rates at each cutoff, given the weight of each class there. Cutoffs rise."""
    caught, alarms = (pd.Series(side[::-1].cumsum()[::-1]) for side in (positives, negatives))
    missed, cleared = caught[0] - caught, alarms[0] - alarms
    return pd.DataFrame(
        {
            "flagged": (caught + alarms) / (caught[0] + alarms[0]),
            "sensitivity": caught / caught[0],
            "specificity": cleared / alarms[0],
            "ppv": caught / (caught + alarms),
            "npv": cleared / (cleared + missed),
        }
    )
