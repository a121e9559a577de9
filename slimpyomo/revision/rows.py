"""New rows to train on, in a fitted card's own terms."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from slimpyomo.data.follow_up import read_horizons
from slimpyomo.data.targets import read_weights
from slimpyomo.estimators.training import Training
from slimpyomo.evaluation.fitted import card_of, unwrap
from slimpyomo.evaluation.predictions import happened
from slimpyomo.evaluation.sample import Sample
from slimpyomo.outcomes.formulas import as_labels


def training_for(model: Any, X: Any, y: Any, sample_weight: Any, horizons: Any = None) -> Training:
    """The labels keep the card's order and names, and so do the horizons unless others are given."""
    card, sample = card_of(model), Sample.read(X, y, sample_weight)
    outcome, weights = card._outcome, read_weights(sample.weight, len(sample))
    place = np.asarray(next(iter(happened(card, sample).values())), np.intp)
    labels = sample.y.to_numpy() if outcome.competing else as_labels(card.classes)[place]
    y = pd.Series(labels, name=card.outcome or sample.y.name)
    if sample.time is not None:
        times = sample.time.to_numpy()
        y = pd.concat([y, pd.Series(times, name=outcome.time or sample.time.name)], axis=1)
        ends = read_horizons(outcome.horizons if horizons is None else horizons, times, place == 1, weights)
        outcome = replace(outcome, horizons=ends)
    return Training(card._frame(unwrap(model, sample.X)[1]), y, weights, outcome)
