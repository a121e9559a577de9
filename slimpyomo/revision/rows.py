"""New rows, as a Dataset in a card's own terms."""

from typing import Any

import numpy as np
import pandas as pd

from slimpyomo.cards.card import Card, as_labels
from slimpyomo.data.dataset import Dataset
from slimpyomo.evaluation.predictions import outcomes
from slimpyomo.evaluation.sample import Sample


def dataset_for(card: Card, features: pd.DataFrame, raw: pd.DataFrame, sample: Sample, **options: Any) -> Dataset:
    """The labels keep the card's order and names."""
    happened = outcomes(card, sample)
    place = np.asarray(next(iter(happened.values())), np.intp)
    y: Any = pd.Series(as_labels(card.classes)[place], name=card.outcome or sample.y.name)
    if sample.time is not None:
        y = pd.concat([y, pd.Series(happened["time"], name=getattr(card, "time", "") or sample.time.name)], axis=1)
    labels: dict[str, Any] = {"grades": card.classes} if "rank" in happened else {"positive": card.classes[1]}
    data = Dataset(features, y, sample_weight=sample.weight, **labels, **options)
    data.raw, data.positive_is_a_guess = raw, getattr(card, "positive_is_a_guess", False)
    return data
