"""The state of a fit of real points in a box.

Log-odds are scale * (total + intercept). The loss is convex in the coefficients, scale * points. Where the scale is
free, so is the intercept. The loss here includes any ridge: half of it times the squares of the other coefficients.
Under strata the intercept has no effect, since each has its own. A guess lists the points, the intercept and the scale.
"""

from typing import NamedTuple

import numpy as np

from slimpyomo.kernels.arithmetic import clip, fill
from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.compile import inner, kernel
from slimpyomo.kernels.logistic.strips import Strips
from slimpyomo.kernels.tree.propagation import HIGH, LOW

# The rows of `Fit.vectors`, after LOW and HIGH, which hold the box. All follow the order of the strips' features.
BASE = 2  # a guess at which the loss, the gradient and the Hessian are exact: the quadratic model's centre
GRADIENT = 3
TARGET = 4  # the guess at which the model is least
SLOPE = 5  # the model's gradient there
PLANE = 6  # the slopes of the plane that gave the bound
IS_CANDIDATE = 7  # 1 if the point needs one of the slots in order not to be zero, else 0
SHARES = 8  # of a slot, by which the point's ridge is divided
GAINS = 9  # what each point has taken from that plane's height, or would if it had a slot
STEP, START, SLOPES, LEVEL, TILTED, NEW_GAINS, RANKED, _ROWS = range(10, 18)  # room to work in

# The entries of `Fit.figures`
LOSS = 0  # at the base
PREDICTED = 1  # at the target
DISTANCE = 2  # the model's quadratic term between the two
BOUND = 3
WORK = 4  # estimated nanoseconds
STEPS = 5  # since the box was entered
SLOTS = 6  # how many candidates may not be zero; or 0 if there are none
GAP = 7  # how far the prediction has been lowered, because the shares are not yet the best
LEVELS = 8  # from here on, each stratum's mean log-odds


class Scales(NamedTuple):
    least: float
    most: float
    ridge: float = 0.0


class Goal(NamedTuple):
    """A fit ends once its bound reaches the ceiling, or its model is least below the ceiling and can be trusted."""

    ceiling: float
    accuracy: float  # the distance that is trusted, as a share of the margin to the ceiling
    useful_bound: float  # a bound below the ceiling is worth a scan only if the model promises more than this
    steps: float


class Fit(NamedTuple):
    """The state of a fit. Every array makes a kernel slower to compile, so the vectors share one."""

    vectors: Floats
    hessian: Floats  # zero for the points that the model keeps where they are
    residuals: Floats  # at the base
    figures: Floats


@kernel
def new_fit(strips: Strips) -> Fit:
    size, trials = len(strips.features), strips.trials
    figures = np.empty(LEVELS + (trials[-1]["stratum"] + 1 if len(trials) else 0))
    fill(figures, np.nan)
    figures[WORK] = 1000.0
    residuals = np.empty(len(trials) if len(trials) else len(strips.positive))
    vectors = np.empty((_ROWS, size + 1))
    fill(vectors[SHARES], 1.0)
    return Fit(vectors, np.empty((size, size)), residuals, figures)


@inner
def is_free(scales: Scales) -> bool:
    return scales.least < scales.most


@inner
def enter_box(fit: Fit, features: Ints, scales: Scales, box: Floats, guess: Floats) -> None:
    """Take a box and a first target that are indexed by feature."""
    v, last = fit.vectors, len(features) - 1
    for a in range(last + 1):
        v[LOW, a], v[HIGH, a], v[PLANE, a] = box[LOW, features[a]], box[HIGH, features[a]], 0.0
        if a == last and is_free(scales):
            v[LOW, a], v[HIGH, a] = -np.inf, np.inf
        v[TARGET, a] = clip(guess[features[a]], v[LOW, a], v[HIGH, a])
    scale = guess[features[last] + 1]
    v[TARGET, -1] = clip(scale if scale > 0 else 1.0, scales.least, scales.most)
    fill(v[IS_CANDIDATE], 0.0)
    fit.figures[BOUND] = fit.figures[STEPS] = fit.figures[SLOTS] = fit.figures[GAP] = 0.0


@inner
def note_target(fit: Fit, features: Ints, guess: Floats) -> None:
    """Write the target as a guess that is indexed by feature."""
    fill(guess[: features[-1]], 0.0)
    for a in range(len(features)):
        guess[features[a]] = fit.vectors[TARGET, a]
    guess[features[-1] + 1] = fit.vectors[TARGET, -1]
