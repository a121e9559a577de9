"""Yes/no conditions as bitsets, and the weight that each one keeps of a set of rows."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slimpyomo.kernels.arrays import Flags, Floats, Ints, Words
from slimpyomo.kernels.compile import inner, simd, trailing_zeros

CELLS = 16


class Conditions(NamedTuple):
    """Neighbouring conditions form a group while they split the rows into at most `CELLS` cells.

    The thresholds of one raw column, with their negations, usually do. A pass over some rows then adds each weight
    once a group, not once a condition.
    """

    bits: Words  # conditions by words: the rows that meet each
    everyone: Words
    cell: NDArray[np.uint8]  # rows by groups
    group: Ints  # by condition
    pattern: Floats  # conditions by the cells of their group: 1 where the condition holds

    @classmethod
    def build(cls, holds: Flags) -> "Conditions":
        """Take a table of rows by conditions."""
        rows, count = holds.shape
        cells, group = [np.zeros(rows, np.uint8)], np.zeros(count, np.int64)
        for j in range(count):
            split = 2 * cells[-1] + holds[:, j]
            seen = np.bincount(split) > 0
            if seen.sum() > CELLS:
                cells.append(holds[:, j].astype(np.uint8))
            else:
                cells[-1] = (seen.cumsum() - 1).astype(np.uint8)[split]
            group[j] = len(cells) - 1
        members = [np.zeros(CELLS, np.int64) for _ in cells]
        for member, cell in zip(members, cells, strict=True):
            member[cell] = np.arange(rows)
        pattern = holds[np.array(members)[group], np.arange(count)[:, None]].astype(np.float64)
        return cls(pack(holds.T), pack(np.ones(rows, np.bool_)), np.column_stack(cells), group, pattern)

    def meeting(self, rule: Iterable[int]) -> Words:
        """Return the rows that meet all of these conditions."""
        return np.bitwise_and.reduce(self.bits[list(rule)]) & self.everyone

    def unpack(self, rows: Words) -> Flags:
        return np.unpackbits(rows.view(np.uint8), axis=-1, count=len(self.cell), bitorder="little").view(np.bool_)


def pack(flags: Flags) -> Words:
    """Pack the last axis into words."""
    packed = np.packbits(flags, axis=-1, bitorder="little")
    padding = [(0, 0)] * (flags.ndim - 1) + [(0, -packed.shape[-1] % 8)]
    return np.ascontiguousarray(np.pad(packed, padding)).view(np.uint64)


@inner
def lowest_row(word: int, bits: np.uint64) -> np.uint64:
    return np.uint64(64 * word) + np.uint64(trailing_zeros(bits))


@simd
def intersect(out: Words, first: Words, second: Words) -> None:
    for word in range(len(out)):
        out[word] = first[word] & second[word]


@simd
def meet(conditions: Conditions, rows: Words, rule: Ints, length: int, out: Words) -> None:
    """Set `out` to those of the rows that meet the first `length` conditions of a rule."""
    for word in range(len(out)):
        out[word] = rows[word]
    for k in range(length):
        intersect(out, out, conditions.bits[rule[k]])


@simd
def tally(conditions: Conditions, rows: Words, weights: Floats, sums: Floats, apart: int) -> int:
    """Add the rows' weights to their cells, negative ones `apart` places further on. Return the number of rows."""
    cell, count = conditions.cell, 0
    for word in range(len(rows)):
        bits = rows[word]
        while bits:
            row = lowest_row(word, bits)
            bits &= bits - np.uint64(1)
            weight = weights[row]
            first = apart * (weight < 0)
            for group in range(cell.shape[1]):
                sums[np.uint64(first + CELLS * group + cell[row, group])] += weight
            count += 1
    return count


@simd
def kept(conditions: Conditions, j: int, sums: Floats, first: int) -> float:
    """Return the tallied weight of the rows that meet a condition."""
    total, start = 0.0, first + CELLS * conditions.group[j]
    for cell in range(CELLS):
        total += conditions.pattern[np.uint64(j), cell] * sums[np.uint64(start + cell)]
    return total


@simd
def total_tallied(sums: Floats, first: int) -> float:
    """Return all the tallied weight."""
    total = 0.0
    for cell in range(CELLS):
        total += sums[first + cell]
    return total
