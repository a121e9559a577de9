"""The training rows as kernels read them, and the merging of rows that agree on a subset of features."""

from typing import NamedTuple

import numpy as np

from slimpyomo.kernels.arrays import Flags, Floats, Ints, Words
from slimpyomo.kernels.compile import entry, inner, kernel, trailing_zeros, unsigned
from slimpyomo.kernels.tree.codebook import Codebook, codebook_of
from slimpyomo.kernels.tree.trials import NO_TRIALS, Trials, merge_trials, onward_label

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_MOST_DISAGREEMENT = (
    1 / 3
)  # within a cluster. Most subsets have a loss of over 1.5 times the best, or no cluster helps.


class Table(NamedTuple):
    """Distinct rows, with the share of the loss that each carries as a positive and as a negative.

    Each row is also packed into `keys`, a bit field a feature, so that one AND projects it on any subset.
    The field is 0 for a feature's most common value, and fields lie in the order of `commonest_first`.
    """

    columns: Floats  # features by rows
    positive: Floats
    negative: Floats
    trials: Trials  # if there are strata, the weights in each
    strata: int
    onward: int  # see `onward_label`
    keys: Words  # rows by words
    codebook: Codebook
    word: Ints  # by feature: the word that holds its field
    field: Words  # by feature: the bits of its field
    two_valued: Flags
    levels: Floats  # by two-valued feature: its common value, then its rare one
    spread: Floats  # standard deviations
    density: Floats  # by feature: the share of rows with its rare value, or 1 if it has more than two
    commonest_first: Ints  # features, by the mean density of their cluster
    cluster_of: Ints  # by feature
    unit: float  # of which every weight is a multiple, or 0
    weight: float  # that a sweep tallies
    halt: Flags  # set by another thread to end a long kernel early

    @classmethod
    def build(cls, columns: Floats, positive: Floats, negative: Floats, trials: Trials = NO_TRIALS) -> "Table":
        weight = positive + negative
        count = len(columns)
        word, field = np.zeros(count, np.int64), np.zeros(count, np.uint64)
        two_valued, spread = np.zeros(count, np.bool_), np.zeros(count)
        levels = np.zeros((count, 2))
        rare = [_rare_rows(column, weight) for column in columns]
        density = np.array([1.0 if rows is None else np.count_nonzero(rows) / len(rows) for rows in rare])
        cluster_of = _clusters(columns, np.array([rows is not None for rows in rare]), weight)
        words, used_bits = [np.zeros(len(weight), np.uint64)], 0
        order = np.argsort(-(np.bincount(cluster_of, density) / np.bincount(cluster_of))[cluster_of], kind="stable")
        for j in order:
            column, rows = columns[j], rare[j]
            codes, distinct = _level_codes(column, weight) if rows is None else (rows.astype(np.uint64), 2)
            bits = max(1, (distinct - 1).bit_length())
            if used_bits + bits > 64:
                words.append(np.zeros(len(weight), np.uint64))
                used_bits = 0
            words[-1] |= codes << np.uint64(used_bits)
            word[j], field[j] = len(words) - 1, (2**bits - 1) << used_bits
            used_bits += bits
            two_valued[j] = distinct <= 2
            levels[j] = column[codes.argmin()], column[codes.argmax()]
            spread[j] = np.sqrt(weight @ (column - weight @ column / weight.sum()) ** 2)
        return cls(
            np.require(columns, np.float64, ["C", "W"]),
            positive.copy(),
            negative.copy(),
            trials,
            1 + int(trials["stratum"].max(initial=0)),
            onward := onward_label(trials),
            np.stack(words, axis=1),
            codebook_of(columns, two_valued),
            word,
            field,
            two_valued,
            levels,
            spread,
            density,
            order.astype(np.int64),
            cluster_of,
            unit_of(np.concatenate([trials["positive"], trials["negative"]] if len(trials) else [positive, negative])),
            float(weight.sum() if onward < 0 else (trials["positive"] + trials["negative"]) @ (trials["stratum"] == 0)),
            np.zeros(1, np.bool_),
        )


def unit_of(weights: Floats) -> float:
    """Return the least weight if all are multiples of it, and else 0."""
    unit = float(weights[weights > 0].min(initial=1.0))
    is_integer = weights.sum() < 1e9 * unit and np.allclose(
        weights, unit * np.round(weights / unit), rtol=1e-13, atol=0
    )
    return unit * bool(is_integer)


def _rare_rows(column: Floats, weight: Floats) -> Flags | None:
    """Return where a two-valued column has its rarer value, or None if it has more values."""
    high = column == column.max()
    if not (high | (column == column.min())).all():
        return None
    return high != (2 * (weight @ high) > weight.sum())


def _clusters(columns: Floats, two_valued: Flags, weight: Floats) -> Ints:
    """Number the runs of two-valued features that agree, on most rows, on whether the value is their higher."""
    is_new, leader, differs = np.ones(len(columns), np.bool_), None, np.zeros(len(weight), np.bool_)
    for j, column in enumerate(columns):
        high = column == column.max() if two_valued[j] else None
        if high is not None and leader is not None:
            differs |= high != leader
            is_new[j] = weight @ differs > _MOST_DISAGREEMENT * weight.sum()
        if is_new[j]:
            leader, differs[:] = high, False
    return np.cumsum(is_new, dtype=np.int64) - 1


def _level_codes(column: Floats, weight: Floats) -> tuple[Words, int]:
    """Number a column's values, from 0 for the most common, and count them."""
    values, codes = np.unique(column, return_inverse=True)
    commonest = np.bincount(codes, weight).argmax()
    return ((codes - commonest) % len(values)).astype(np.uint64), len(values)


class Cells(NamedTuple):
    """Rows of a table, merged where they agree on some features."""

    row: Ints  # one member of each cell
    positive: Floats
    negative: Floats
    trials: Trials


class View(NamedTuple):
    """Cells with their values on `features`. The last feature is the intercept, a column of ones."""

    features: Ints
    columns: Floats
    positive: Floats
    negative: Floats
    trials: Trials


@inner
def _agree(keys: Words, a: int, b: int, mask: Words) -> bool:
    differences = np.uint64(0)
    for w in range(len(mask)):
        differences |= (keys[a, w] ^ keys[b, w]) & mask[w]
    return bool(differences == 0)


@kernel
def mask_of(table: Table, features: Ints) -> Words:
    mask = np.empty(table.keys.shape[1], np.uint64)
    for w in range(len(mask)):
        mask[w] = 0
    for j in features:
        mask[table.word[j]] |= table.field[j]
    return mask


@kernel
def group_rows(table: Table, rows: Ints, features: Ints, cell_of: Ints) -> Ints:
    """Number the cells that `features` split `rows` into. Fill `cell_of`, and return a row of each cell.

    A first pass gives each slot of a hash table to the first row that wants it. The second then finds most rows' cells
    at once, without a branch on whether the cell is new, which no processor can predict.
    """
    keys, mask, most_cells = table.keys, mask_of(table, features), 1.0
    for j in features:
        most_cells *= 2.0 if table.two_valued[j] else len(rows)
    bits = 4
    while (1 << bits) < 3 * len(rows) and (1 << bits) < 8 * most_cells:
        bits += 1
    slots, members, count = np.empty(1 << bits, np.int32), np.empty(len(rows), np.int64), 0
    for slot in range(len(slots)):
        slots[slot] = -1
    for i in range(len(rows) - 1, -1, -1):
        digest = np.uint64(0)
        for w in range(len(mask)):
            digest ^= keys[unsigned(rows[i]), w] & mask[w]
            digest = (digest ^ (digest >> np.uint64(29))) * _GOLDEN_RATIO
        cell_of[i] = digest >> np.uint64(64 - bits)
        slots[unsigned(cell_of[i])] = i
    for i in range(len(rows)):
        slot = cell_of[i]
        first = slots[unsigned(slot)]
        while not _agree(keys, unsigned(rows[unsigned(first)]), unsigned(rows[i]), mask):
            slot = (slot + 1) & (len(slots) - 1)
            first = slots[slot] = slots[slot] if slots[slot] >= 0 else i
        members[count], cell_of[i] = rows[i], count
        cell_of[i] = cell_of[unsigned(first)]
        count += first == i
    return members[:count]


@inner
def entries_of(table: Table, cells: Cells) -> int:
    """Estimate how many entries a sweep has to tally: the rows, their trials, or those in which they end."""
    return len(cells.row) + len(cells.trials) // 4 if table.onward >= 0 else max(len(cells.row), len(cells.trials))


def all_rows(table: Table) -> Cells:
    return Cells(np.arange(len(table.positive), dtype=np.int64), table.positive, table.negative, table.trials)


@entry
def merge(table: Table, cells: Cells, features: Ints) -> Cells:
    """Merge the cells that agree on `features`. A score on those features has the same loss on the result.

    A feature with a value of its own for most rows would leave little to merge, so then nothing is.
    """
    for j in features:
        if table.field[j] >> trailing_zeros(table.field[j]) >= len(table.positive) > 1:
            return cells
    cell_of = np.empty(len(cells.row), np.int64)
    members = group_rows(table, cells.row, features, cell_of)
    positive, negative = np.empty(len(members)), np.empty(len(members))
    for cell in range(len(members)):
        positive[cell] = negative[cell] = 0.0
    for i in range(len(cell_of)):
        positive[cell_of[i]] += cells.positive[i]
        negative[cell_of[i]] += cells.negative[i]
    return Cells(members, positive, negative, merge_trials(cells.trials, cell_of, len(members)))


@entry
def view_of(table: Table, cells: Cells, features: Ints) -> View:
    """Copy the cells' values on `features` side by side, and add the intercept."""
    count = len(features)
    indices, columns = np.empty(count + 1, np.int64), np.empty((count + 1, len(cells.row)))
    for a in range(count):
        indices[a] = features[a]
        for i in range(len(cells.row)):
            columns[a, i] = table.columns[features[a], cells.row[i]]
    indices[count] = len(table.word)
    for i in range(len(cells.row)):
        columns[count, i] = 1.0
    return View(indices, columns, cells.positive, cells.negative, cells.trials)
