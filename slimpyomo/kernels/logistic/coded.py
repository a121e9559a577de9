"""Products with coded columns: a look-up for each row and block, and a table of weights for each pair of blocks."""

import numpy as np

from slimpyomo.kernels.arithmetic import accumulate, dot, fill, multiply
from slimpyomo.kernels.arrays import Bytes, Flags, Floats, Ints
from slimpyomo.kernels.compile import inner, kernel, unsigned, variable
from slimpyomo.kernels.tree.codebook import MOST_CODES, Codebook

_MOST_JOINED_CODES = 128  # so that a pair's table stays in the cache
_STREAMS = 4


@kernel
def no_codebook() -> Codebook:
    places = np.empty(1, np.int64)
    places[0] = 0
    return Codebook(np.empty((0, 0), np.uint8), places[:0], places, places[:0], np.empty((0, 0)))


@inner
def _merge_codes(book: Codebook, block: int, place_of: Ints, merged: Ints, patterns: Ints) -> int:
    """Number the block's codes again, merging those that agree on the features with a place. Count what is left."""
    count = 0
    for code in range(book.counts[block]):
        patterns[count] = merged[code] = 0
        for k in range(book.starts[block], book.starts[block + 1]):
            patterns[count] = 2 * patterns[count] + (
                place_of[book.members[k]] >= 0 and book.values[k, code] != book.values[k, 0]
            )
        while patterns[merged[code]] != patterns[count]:
            merged[code] += 1
        count += merged[code] == count
    return count


@kernel
def codebook_on(book: Codebook, rows: Ints, place_of: Ints) -> Codebook:
    """Restrict a table's codebook to some rows, and to the features whose place is not -1.

    Blocks that are left with few codes are joined, each as one digit of the new code. An entry of a pair's table costs
    about as much as a row, so a table gets no more entries than there are rows.
    """
    most, blocks, filled = min(np.sqrt(len(rows)), _MOST_JOINED_CODES), 0, 0
    codes, values = np.empty((len(book.counts), len(rows)), np.uint8), np.empty((len(book.members), _MOST_JOINED_CODES))
    counts, starts = np.empty(len(book.counts), np.int64), np.empty(len(book.starts), np.int64)
    members, merged, patterns = (
        np.empty(len(book.members), np.int64),
        np.empty(MOST_CODES, np.int64),
        np.empty(MOST_CODES, np.int64),
    )
    starts[0] = 0
    for block in range(len(book.counts)):
        count, placed = _merge_codes(book, block, place_of, merged, patterns), 0
        for j in book.members[book.starts[block] : book.starts[block + 1]]:
            placed += place_of[j] >= 0
        if placed == 0:
            continue
        if blocks == 0 or counts[blocks - 1] * count > most:
            counts[blocks], blocks = 1, blocks + 1
            for i in range(len(rows)):
                codes[blocks - 1, i] = 0
        unit, joined, own = counts[blocks - 1], codes[blocks - 1], book.codes[block]
        for i in range(len(rows)):
            joined[i] += unit * merged[own[unsigned(rows[i])]]
        for k in range(starts[blocks - 1], filled):
            for code in range(unit, unit * count):
                values[k, code] = values[k, code - unit]
        for k in range(book.starts[block], book.starts[block + 1]):
            if place_of[book.members[k]] >= 0:
                for code in range(book.counts[block]):
                    fill(values[filled, unit * merged[code] : unit * (merged[code] + 1)], book.values[k, code])
                members[filled], filled = place_of[book.members[k]], filled + 1
        counts[blocks - 1], starts[blocks] = unit * count, filled
    return Codebook(codes[:blocks], counts[:blocks], starts[: blocks + 1], members[:filled], values[:filled])


@inner
def _is_used(book: Codebook, block: int, by_feature: Floats) -> bool:
    used = 0
    for a in book.members[book.starts[block] : book.starts[block + 1]]:
        used += by_feature[a] != 0
    return used > 0


@inner
def add_by_code(out: Floats, by_code: Floats, codes: Bytes) -> None:
    for i in range(len(codes)):
        out[i] += by_code[codes[i]]


@kernel
def add_coded_totals(book: Codebook, coefficients: Floats, totals: Floats) -> None:
    by_code = np.empty(book.values.shape[1])
    for block in range(len(book.counts)):
        if _is_used(book, block, coefficients):
            fill(by_code, 0.0)
            for k in range(book.starts[block], book.starts[block + 1]):
                accumulate(by_code[: book.counts[block]], coefficients[book.members[k]], book.values[k])
            add_by_code(totals, by_code, book.codes[block])


@inner
def _cross_tabulate(first: Bytes, stride: int, second: Bytes, weights: Floats, size: int, room: Floats) -> None:
    """Add up the weights at stride * first + second, in the first `size` places of `room`.

    An addition waits for the last one to its entry. So distant rows take turns, in tables of their own if those fit.
    """
    step, length = unsigned(stride), unsigned(len(first) // _STREAMS)
    apart = size if _STREAMS * size <= min(len(room), len(first) // 2) else 0
    fill(room[: size + (_STREAMS - 1) * apart], 0.0)
    for start in range(length):
        for stream in range(unsigned(_STREAMS)):
            i = start + stream * length
            room[stream * unsigned(apart) + step * first[i] + second[i]] += weights[i]
    for i in range(unsigned(_STREAMS) * length, unsigned(len(first))):
        room[step * first[i] + second[i]] += weights[i]
    for other in range(1, _STREAMS if apart else 0):
        accumulate(room[:size], 1.0, room[other * size :])


@kernel
def add_coded_sums(book: Codebook, wanted: Floats, weights: Floats, sums: Floats) -> None:
    """Add the weighted sum of each wanted column."""
    room = np.empty(_STREAMS * book.values.shape[1])
    for block in range(len(book.counts)):
        if _is_used(book, block, wanted):
            by_code = room[: book.counts[block]]
            _cross_tabulate(book.codes[block], variable(0), book.codes[block], weights, len(by_code), room)
            for k in range(book.starts[block], book.starts[block + 1]):
                sums[book.members[k]] += dot(by_code, book.values[k]) if wanted[book.members[k]] != 0 else 0.0


@inner
def _add_products(book: Codebook, k: int, block: int, end: int, wanted: Floats, by_code: Floats, sums: Floats) -> None:
    """Add member k's products with a block's members before `end`, from its own weighted sums by that block's code."""
    for m in range(book.starts[block], end):
        if wanted[book.members[m]] != 0:
            sums[book.members[k], book.members[m]] += dot(by_code, book.values[m])


@inner
def _add_across(
    book: Codebook, block: int, other: int, wanted: Floats, table: Floats, room: Floats, sums: Floats
) -> None:
    by_code = room[: book.counts[other]]
    for k in range(book.starts[block], book.starts[block + 1]):
        if wanted[book.members[k]] != 0:
            fill(by_code, 0.0)
            for code in range(book.counts[block]):
                if book.values[k, code] != 0:
                    accumulate(by_code, book.values[k, code], table[code * len(by_code) :])
            _add_products(book, k, other, book.starts[other + 1], wanted, by_code, sums)


@inner
def _add_within(book: Codebook, block: int, wanted: Floats, weights: Floats, room: Floats, sums: Floats) -> None:
    """Take the weights by code. The intercept, which is the last of all columns, counts as one of the block's."""
    for k in range(book.starts[block], book.starts[block + 1]):
        if wanted[book.members[k]] != 0:
            multiply(room, weights, book.values[k])
            _add_products(book, k, block, k + 1, wanted, room[: len(weights)], sums)
            sums[book.members[k], -1] += dot(weights, book.values[k]) if wanted[-1] != 0 else 0.0


@kernel
def add_coded_products(book: Codebook, wanted: Floats, weights: Floats, sums: Floats, halt: Flags) -> None:
    """Add the weighted product of each wanted column with each other, and the intercept, to one of its two places."""
    most = book.values.shape[1]
    tables, room, margin, ones = np.empty(most * most), np.empty(most), np.empty(most), np.empty(most)
    fill(ones, 1.0)
    for block in range(len(book.counts)):
        if halt[0] or not _is_used(book, block, wanted):
            continue
        codes, count, width = book.codes[block], book.counts[block], 0
        for other in range(block):
            if _is_used(book, other, wanted):
                width = book.counts[other]
                _cross_tabulate(codes, width, book.codes[other], weights, count * width, tables)
                _add_across(book, block, other, wanted, tables, room, sums)
        if width == 0:
            width = 1
            _cross_tabulate(codes, variable(0), codes, weights, count, tables)
        for code in range(count):
            margin[code] = dot(tables[code * width : (code + 1) * width], ones)
        _add_within(book, block, wanted, margin[:count], room, sums)
