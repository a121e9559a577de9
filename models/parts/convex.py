"""A score's loss as a modeler's own convex function of the rows' scores, on features that have no labels."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from slimpyomo.data.columns import Floats, as_frame
from slimpyomo.data.dataset import Features
from slimpyomo.data.merging import merge_rows
from slimpyomo.errors import InputError
from slimpyomo.models.parts.formulation import Formulation

LossOfScores = Callable[[Floats], tuple[float, Any]]


class Unlabelled(Features):
    """What blocks on features and points read of a `Dataset`."""

    def __init__(self, X: Any, sources: Mapping[str, str] | None) -> None:
        frame = as_frame(X)
        if 0 in frame.shape:
            raise InputError(f"X has {len(frame)} rows and {frame.shape[1]} columns. It needs some of each.")
        super().__init__(frame.columns, sources)
        self.sample_weight = np.ones(len(frame))
        self.merged = merge_rows(frame, np.zeros(len(frame), np.bool_), self.sample_weight)
        self.X = self.merged.X[self.merged.index]

    def __deepcopy__(self, memo: dict[int, Any]) -> "Unlabelled":
        return self


class ConvexLoss(Formulation):
    kind = "total"
    methods = ("lcpa", "cpa")
    loss_constraints = ("loss_is_convex",)
    is_exact = False

    def __init__(self, function: LossOfScores, scale: float) -> None:
        super().__init__()
        self.function, self.scale = function, scale

    def touch(self, data: Unlabelled, card: Floats) -> tuple[Any, Floats]:
        """Return the loss of some points and an intercept, and its gradient in them."""
        answer = self.function(self.scale * (data.X @ card[:-1] + card[-1]))
        try:
            loss, by_row = answer
            slopes = self.scale * np.asarray(by_row, np.float64).reshape(len(data.X))
        except (TypeError, ValueError) as error:
            raise InputError(
                f"loss must return the mean loss, and its gradient with a number for each of the {len(data.X):,} rows, "
                f"not {answer!r:.200}."
            ) from error
        return loss, np.append(slopes @ data.X, slopes.sum())


def loss_at(model: Any, values: Floats) -> float:
    return float(model.formulation.touch(model.data, values)[0])
