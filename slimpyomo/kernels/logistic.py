"""The logistic loss on a view, and its minimum over a box of real coefficients."""

from typing import NamedTuple

import numpy as np

from slimpyomo.kernels.arithmetic import accumulate, add_multiple, clip, copy, decay, dot, fill, log
from slimpyomo.kernels.box_qp import box_step
from slimpyomo.kernels.jit import Flags, Floats, Ints, entry, inline, inner, kernel, simd
from slimpyomo.kernels.propagation import HIGH, LOW
from slimpyomo.kernels.table import View

_BLOCK = 512
_MOST_STEPS = 60


class Fit(NamedTuple):
    """Where a fit ended. The arrays follow the order of the view's features."""

    loss: float
    bound: float  # at most the loss of any point in the box
    points: Floats
    gradient: Floats
    hessian: Floats
    steps: int


@inner
def totals_of(view: View, points: Floats, totals: Floats) -> None:
    fill(totals, 0.0)
    for a in range(len(points)):
        if points[a] != 0:
            accumulate(totals, points[a], view.columns[a])


@simd
def loss_and_slopes(view: View, scale: float, totals: Floats, slope: Floats, curvature: Floats) -> float:
    """Return the loss, and fill its first and second derivatives by each cell's total."""
    positive, negative, loss = view.positive, view.negative, 0.0
    for i in range(len(totals)):
        log_odds = scale * totals[i]
        weight = positive[i] + negative[i]
        odds = decay(abs(log_odds))
        doubt = odds / (1.0 + odds)
        surprising = negative[i] if log_odds > 0 else positive[i]
        loss += weight * log(1.0 + odds) + surprising * abs(log_odds)
        slope[i] = (scale if log_odds > 0 else -scale) * (surprising - weight * doubt)
        curvature[i] = scale * scale * weight * doubt * (1.0 - doubt)
    return loss


@simd
def _multiply(out: Floats, a: Floats, b: Floats) -> None:
    for i in range(len(out)):
        out[i] = a[i] * b[i]


@simd
def _add_four_dots(out: Floats, x: Floats, a: Floats, b: Floats, c: Floats, d: Floats) -> None:
    with_a = with_b = with_c = with_d = 0.0
    for i in range(len(x)):
        with_a += x[i] * a[i]
        with_b += x[i] * b[i]
        with_c += x[i] * c[i]
        with_d += x[i] * d[i]
    out[0] += with_a
    out[1] += with_b
    out[2] += with_c
    out[3] += with_d


@inner
def _fill_hessian(columns: Floats, moving: Ints, curvature: Floats, scratch: Floats, sums: Floats, halt: Flags) -> None:
    """Sum the outer products of the `moving` columns, a block of rows at a time, which stays in the cache."""
    for a in range(len(moving)):
        fill(sums[a, : a + 1], 0.0)
    for start in range(0, len(curvature), _BLOCK):
        if halt[0]:
            break
        end = start + _BLOCK if start + _BLOCK < len(curvature) else len(curvature)
        weighted = scratch[: end - start]
        for a in range(len(moving)):
            _multiply(weighted, curvature[start:end], columns[moving[a], start:end])
            for b in range(0, a - 2, 4):
                first, second = columns[moving[b], start:end], columns[moving[b + 1], start:end]
                third, fourth = columns[moving[b + 2], start:end], columns[moving[b + 3], start:end]
                _add_four_dots(sums[a, b:], weighted, first, second, third, fourth)
            for b in range((a + 1) // 4 * 4, a + 1):
                sums[a, b] += dot(weighted, columns[moving[b], start:end])


@kernel
def _newton_step(
    view: View, curvature: Floats, scratch: Floats, local: Floats, hessian: Floats, step: Floats, halt: Flags
) -> None:
    """Solve for the step of the points that can move; one that its gradient holds against a bound stays there.

    The rows of `local` are the gradient, and the room down and up.
    """
    moving, count = np.empty(len(step), np.int64), 0
    for a in range(len(step)):
        step[a], moving[count] = 0.0, a
        fill(hessian[a], 0.0)
        hessian[a, a] = 1.0
        count += local[2, a] > 0 if local[0, a] < 0 else local[1, a] < 0
    small, packed = np.empty((count, count)), np.empty((4, count))
    _fill_hessian(view.columns, moving[:count], curvature, scratch, small, halt)
    for a in range(count):
        packed[0, a], packed[1, a], packed[2, a] = local[0, moving[a]], local[1, moving[a]], local[2, moving[a]]
        for b in range(a + 1):
            small[b, a] = hessian[moving[a], moving[b]] = hessian[moving[b], moving[a]] = small[a, b]
    box_step(small, packed[0], packed[1], packed[2], packed[3])
    for a in range(count):
        step[moving[a]] = packed[3, a]


@inner
def _tangent_drop(gradient: Floats, down: Floats, up: Floats) -> float:
    """Return how far the tangent plane falls inside the box. A convex loss lies above that plane."""
    drop = 0.0
    for a in range(len(gradient)):
        drop -= gradient[a] * (down[a] if gradient[a] > 0 else up[a])
    return drop


@inline
def _snapped(x: float, low: float, high: float) -> float:
    """Put a point that misses its bound only by rounding on that bound."""
    return low if x < low + 1e-14 else high if x > high - 1e-14 else x


@entry
def fit(view: View, scale: float, box: Floats, start: Floats, ceiling: float, accuracy: float, halt: Flags) -> Fit:
    """Minimize the loss over the box by damped Newton steps from `start`, which is indexed like the box.

    It stops once the bound reaches `ceiling`, or the loss is below it and within the relative `accuracy`
    of the bound. The bound comes from the tangent plane, so it holds whether or not the steps converge.
    """
    size, count = view.columns.shape
    local, hessian = np.empty((5, size)), np.empty((size, size))
    gradient, down, up, points, step = local[0], local[1], local[2], local[3], local[4]
    by_cell = np.empty((5, count))
    totals, slope, curvature, direction, trial = by_cell[0], by_cell[1], by_cell[2], by_cell[3], by_cell[4]
    for a in range(size):
        j = view.features[a]
        points[a] = clip(start[j], box[LOW, j], box[HIGH, j])
        fill(hessian[a], 0.0)
        hessian[a, a] = 1.0
    totals_of(view, points, totals)
    loss = loss_and_slopes(view, scale, totals, slope, curvature)
    steps, stalled = 0, False
    while True:
        for a in range(size):
            gradient[a] = dot(view.columns[a], slope)
            down[a] = box[LOW, view.features[a]] - points[a]
            up[a] = box[HIGH, view.features[a]] - points[a]
        drop = _tangent_drop(gradient, down, up)
        settled = loss - drop >= ceiling or drop < 1e-12 or (loss < ceiling and drop <= accuracy * loss)
        if settled or stalled or steps == _MOST_STEPS or halt[0]:
            return Fit(loss, loss - drop, points, gradient, hessian, steps)
        steps += 1
        _newton_step(view, curvature, trial, local, hessian, step, halt)
        totals_of(view, step, direction)
        descent, length = dot(gradient, step), 1.0
        while True:
            add_multiple(trial, totals, length, direction)
            reached = loss_and_slopes(view, scale, trial, slope, curvature)
            if reached <= loss + 1e-4 * length * descent + 1e-13 or length < 1e-12:
                break
            length *= 0.35
        stalled = length < 1e-12 or descent > -1e-22
        loss = reached
        copy(totals, trial)
        for a in range(size):
            j = view.features[a]
            points[a] = _snapped(points[a] + length * step[a], box[LOW, j], box[HIGH, j])
