"""The logistic loss on a view, and its minimum over a box of real coefficients."""

from typing import NamedTuple

import numpy as np

from slimpyomo.kernels.arithmetic import accumulate, add_multiple, clip, copy, decay, dot, fill, log
from slimpyomo.kernels.box_qp import box_step
from slimpyomo.kernels.jit import Flags, Floats, entry, inner, simd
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
def _fill_hessian(columns: Floats, curvature: Floats, scratch: Floats, hessian: Floats, halt: Flags) -> None:
    """Sum the outer products a block of rows at a time, so that the block stays in the cache."""
    size = len(columns)
    for a in range(size):
        fill(hessian[a], 0.0)
    for start in range(0, len(curvature), _BLOCK):
        if halt[0]:
            break
        end = start + _BLOCK if start + _BLOCK < len(curvature) else len(curvature)
        weighted = scratch[: end - start]
        for a in range(size):
            _multiply(weighted, curvature[start:end], columns[a, start:end])
            for b in range(0, a - 2, 4):
                first, second = columns[b, start:end], columns[b + 1, start:end]
                third, fourth = columns[b + 2, start:end], columns[b + 3, start:end]
                _add_four_dots(hessian[a, b:], weighted, first, second, third, fourth)
            for b in range((a + 1) // 4 * 4, a + 1):
                hessian[a, b] += dot(weighted, columns[b, start:end])
    for a in range(size):
        for b in range(a):
            hessian[b, a] = hessian[a, b]


@inner
def _tangent_drop(gradient: Floats, down: Floats, up: Floats) -> float:
    """Return how far the tangent plane falls inside the box. A convex loss lies above that plane."""
    drop = 0.0
    for a in range(len(gradient)):
        drop -= gradient[a] * (down[a] if gradient[a] > 0 else up[a])
    return drop


@entry
def fit(view: View, scale: float, box: Floats, start: Floats, ceiling: float, accuracy: float, halt: Flags) -> Fit:
    """Minimize the loss over the box by damped Newton steps from `start`, which is indexed like the box.

    It stops once the bound reaches `ceiling`, or the loss is below it and within the relative `accuracy`
    of the bound. The bound comes from the tangent plane, so it holds whether or not the steps converge.
    """
    size, count = view.columns.shape
    points, gradient, step = np.empty(size), np.empty(size), np.empty(size)
    down, up, hessian = np.empty(size), np.empty(size), np.empty((size, size))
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
        _fill_hessian(view.columns, curvature, trial, hessian, halt)
        box_step(hessian, gradient, down, up, step)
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
            points[a] = clip(points[a] + length * step[a], box[LOW, j], box[HIGH, j])
