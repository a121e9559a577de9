"""A user's loss, with every answer checked against earlier ones."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from slimpyomo.drivers.cuts.tangents import Touch
from slimpyomo.errors import InputError
from slimpyomo.kernels.arrays import Floats

_TOLERANCE = 1e-6  # relative; an oracle may work in single precision
_MOST_COMPARED = 128  # of the first answers, and of the latest
_OVERFLOWING = 1e150  # a loss beyond this is taken to be infinite, as its gradient may be


class Oracle:
    """Each answer gives a plane that a convex loss lies above. One that falls below another's plane ends the solve."""

    def __init__(self, function: Callable[[Floats], Any], count: int) -> None:
        self.function, self.count = function, count
        self.on_answer: Callable[[Touch], None] = lambda touch: None
        self._known: dict[bytes, Touch] = {}
        self._answers, self._finite = np.empty((64, 2 * count + 1)), 0  # by row: a point, the gradient and the loss

    def touch(self, point: Floats) -> Touch:
        """A loss that overflows is infinite, and says only that the point is far off."""
        if (key := point.tobytes()) not in self._known:
            self._known[key] = touch = self._ask(point)
            if touch.loss < math.inf:
                self._record(touch)
                self.on_answer(touch)
        return self._known[key]

    def compare_with_all(self, point: Floats) -> None:
        self._compare(self.touch(point), self._answers[: self._finite])

    def _record(self, touch: Touch) -> None:
        seen = self._answers[: self._finite]
        is_long = len(seen) > 2 * _MOST_COMPARED
        self._compare(touch, np.vstack([seen[:_MOST_COMPARED], seen[-_MOST_COMPARED:]]) if is_long else seen)
        if len(seen) == len(self._answers):
            self._answers = np.vstack([self._answers, self._answers])
        self._answers[len(seen)] = np.concatenate([touch.point, touch.gradient, [touch.loss]])
        self._finite += 1

    def _ask(self, point: Floats) -> Touch:
        with np.errstate(over="ignore", invalid="ignore"):
            answer = self.function(point.copy())
        try:
            value, gradient = answer
            touch = Touch(point.copy(), float(value), np.array(gradient, np.float64).reshape(self.count))
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The oracle must return a number, and a gradient of {self.count} numbers, not {answer!r:.200}."
            ) from error
        if touch.loss > _OVERFLOWING and self._finite:
            return Touch(touch.point, math.inf, np.zeros(self.count))
        if not (math.isfinite(touch.loss) and np.isfinite(touch.gradient).all()):
            raise InputError(
                f"The oracle returned NaN or an infinity at {_shown(point)}. It must be finite wherever the bounds "
                "allow, also between integers: mend it, or narrow the bounds."
            )
        return touch

    def _compare(self, touch: Touch, answers: Floats) -> None:
        points, gradients, losses = answers[:, : self.count], answers[:, self.count : -1], answers[:, -1]
        steps = touch.point - points
        for sign, terms in ((1, gradients * steps), (-1, touch.gradient * steps)):
            excess = sign * (terms.sum(axis=1) - (touch.loss - losses))
            sizes = abs(touch.loss) + np.abs(losses) + np.abs(terms).sum(axis=1)
            wrong = excess > _TOLERANCE * sizes + 1e-12 * np.abs(losses[:1])
            if wrong.any():
                plane, below = (points[wrong.argmax()], touch.point)[::sign]
                raise InputError(
                    f"The oracle is not convex, or its gradient is wrong: its value at {_shown(below)} is "
                    f"{excess[wrong.argmax()]:.3g} below its tangent at {_shown(plane)}. No bound holds, so mend it."
                )


def _shown(point: Floats) -> str:
    return np.array2string(point + 0.0, precision=4, threshold=12, separator=", ", max_line_width=1000)
