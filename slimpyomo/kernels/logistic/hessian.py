"""The weighted products of every two columns of a fit."""

import numpy as np

from slimpyomo.kernels.arithmetic import accumulate, dot, fill, multiply
from slimpyomo.kernels.arrays import Flags, Floats, Ints
from slimpyomo.kernels.compile import inner, kernel, simd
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
    strips: Strips, start: int, members: Ints, weights: Floats, left: Floats, tile: Floats, sums: Floats
) -> None:
    """Add the weighted products of some dense columns and then the intercept's. Three more members pad the tiles."""
    columns, count = strips.columns, len(members) - 3
    for a in range(0, count + 1, 3):
        for k in range(3):
            multiply(left[k], weights, columns[members[a + k], start:] if a + k < count else strips.ones)
        for b in range(0, a + 3 if a + 3 < count else count, 4):
            first, second = columns[members[b], start:], columns[members[b + 1], start:]
            third, fourth = columns[members[b + 2], start:], columns[members[b + 3], start:]
            _twelve_dots(tile, b, left, len(weights), first, second, third, fourth)
        for k in range(3 if a + 3 <= count else count + 1 - a):
            accumulate(sums[a + k, : a + k + (a + k < count)], 1.0, tile[k])
    sums[count, count] += dot(weights, strips.ones)


@kernel
def _add_dense_products(strips: Strips, wanted: Floats, weights: Floats, sums: Floats, halt: Flags) -> None:
    members, count = np.empty(len(strips.dense) + 3, np.int64), 0
    for k, a in enumerate(strips.dense):
        members[count] = k
        count += wanted[a] != 0
    members[count] = members[count + 1] = members[count + 2] = 0
    left, tile, products = np.empty((3, len(strips.ones))), np.empty((3, count + 4)), np.empty((count + 1, count + 1))
    for k in range(count + 1):
        fill(products[k, : k + 1], 0.0)
    for start in range(0, len(weights), STRIP):
        if not halt[0]:
            _add_strip_products(
                strips, start, members[: count + 3], weights[start : start + STRIP], left, tile, products
            )
    for k in range(count + 1):
        members[k] = strips.dense[members[k]] if k < count else len(wanted) - 1
        for other in range(k + 1 if wanted[members[k]] != 0 else 0):
            sums[members[k], members[other]] += products[k, other]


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
