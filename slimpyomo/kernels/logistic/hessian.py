"""The weighted products of every two columns of a fit."""

import numpy as np

from slimpyomo.kernels.arithmetic import dot, fill, multiply
from slimpyomo.kernels.arrays import Flags, Floats, Ints
from slimpyomo.kernels.compile import inner, kernel, simd, unsigned
from slimpyomo.kernels.logistic.coded import add_coded_products, add_coded_sums
from slimpyomo.kernels.logistic.strips import STRIP, Strips


@simd
def _twelve_dots(out: Floats, at: int, left: Floats, rows: int, a: Floats, b: Floats, c: Floats, d: Floats) -> None:
    """Multiply the three rows of `left` by four columns. The twelve sums fit in the vector registers."""
    xs, ys, zs = left[0], left[1], left[2]
    xa = xb = xc = xd = ya = yb = yc = yd = za = zb = zc = zd = 0.0
    for i in range(rows):
        x, y, z = xs[i], ys[i], zs[i]
        xa, ya, za = xa + x * a[i], ya + y * a[i], za + z * a[i]
        xb, yb, zb = xb + x * b[i], yb + y * b[i], zb + z * b[i]
        xc, yc, zc = xc + x * c[i], yc + y * c[i], zc + z * c[i]
        xd, yd, zd = xd + x * d[i], yd + y * d[i], zd + z * d[i]
    out[0, at], out[0, at + 1], out[0, at + 2], out[0, at + 3] = xa, xb, xc, xd
    out[1, at], out[1, at + 1], out[1, at + 2], out[1, at + 3] = ya, yb, yc, yd
    out[2, at], out[2, at + 1], out[2, at + 2], out[2, at + 3] = za, zb, zc, zd


@inner
def _add_strip_products(
    strips: Strips, start: int, members: Ints, places: Ints, weights: Floats, left: Floats, tile: Floats, sums: Floats
) -> None:
    """Add the weighted products of some dense columns, and of the intercept if it has a place after theirs.

    Three more members pad the tiles.
    """
    columns, count = strips.columns, len(members) - 3
    for a in range(0, len(places), 3):
        for k in range(3):
            multiply(left[k], weights, columns[members[a + k], start:] if a + k < count else strips.ones)
        for b in range(0, min(a + 3, count), 4):
            first, second = columns[members[b], start:], columns[members[b + 1], start:]
            third, fourth = columns[members[b + 2], start:], columns[members[b + 3], start:]
            _twelve_dots(tile, b, left, len(weights), first, second, third, fourth)
        for k in range(min(3, len(places) - a)):
            row = sums[places[a + k]]
            for b in range(min(a + k + 1, count)):
                row[unsigned(places[b])] += tile[k, b]
    if len(places) > count:
        sums[-1, -1] += dot(weights, strips.ones)


@kernel
def _add_dense_products(strips: Strips, wanted: Floats, weights: Floats, sums: Floats, halt: Flags) -> None:
    most = len(strips.dense) + 3
    members, places = np.empty(most, np.int64), np.empty(most, np.int64)
    left, tile = np.empty((3, len(strips.ones))), np.empty((3, most + 1))
    for start in range(0, len(weights), STRIP):
        if halt[0]:
            break
        count = 0
        for k, a in enumerate(strips.dense):
            members[count], places[count] = k, a
            count += wanted[a] != 0 and strips.is_filled[start // STRIP, k]
        members[count] = members[count + 1] = members[count + 2] = 0
        places[count], end = len(wanted) - 1, count + (wanted[-1] != 0)
        strip = weights[start : start + STRIP]
        _add_strip_products(strips, start, members[: count + 3], places[:end], strip, left, tile, sums)


@kernel
def fill_hessian(strips: Strips, wanted: Floats, curvature: Floats, hessian: Floats, halt: Flags) -> None:
    """Fill the rows and columns where `wanted` is not zero, and clear the rest."""
    for a in range(len(hessian)):
        fill(hessian[a], 0.0)
    _add_dense_products(strips, wanted, curvature, hessian, halt)
    if len(strips.codebook.counts):
        add_coded_products(strips.codebook, wanted, curvature, hessian, halt)
        weighted = np.empty(len(curvature))
        for k, a in enumerate(strips.dense):
            if wanted[a] != 0 and not halt[0]:
                multiply(weighted, curvature, strips.columns[k])
                add_coded_sums(strips.codebook, wanted, weighted, hessian[a])
    for a in range(len(hessian)):
        if wanted[a] != 0:
            for b in range(a):
                hessian[a, b] = hessian[b, a] = hessian[a, b] + hessian[b, a]
