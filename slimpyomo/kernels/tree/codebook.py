"""Two-valued features, held as a small code for each row and block.

A block is a run of features that take few patterns together: a column's thresholds or categories, or a few unrelated
features. A product with all of a block's columns is then one pass over its codes.
"""

from typing import NamedTuple

import numpy as np

from slimpyomo.kernels.arrays import Bytes, Flags, Floats, Ints

MOST_CODES, _MOST_FEATURES = 16, 32  # in a block
_FEWEST_OF_A_COLUMN = 4


class Codebook(NamedTuple):
    """It covers some of the features in a list."""

    codes: Bytes  # by block and row
    counts: Ints  # by block: how many codes it has
    starts: Ints  # by block: where its features begin in `members`, and finally their number
    members: Ints  # places in the list
    values: Floats  # by member and code


def codebook_of(columns: Floats, two_valued: Flags) -> Codebook:
    """Start a new block wherever a feature would give the last one too many codes."""
    members, rows = np.flatnonzero(two_valued).astype(np.int64), columns.shape[1]
    blocks, starts = list[Bytes](), list[int]()
    for k, j in enumerate(members):
        high = (columns[j] == columns[j].max()).view(np.uint8)
        if blocks and (finer := _renumbered(2 * blocks[-1] + high)).max() < _most_codes(k - starts[-1], blocks[-1]):
            blocks[-1] = finer
        else:
            blocks.append(_renumbered(high))
            starts.append(k)
    starts.append(len(members))
    values = np.zeros((len(members), MOST_CODES))
    for codes, begin, end in zip(blocks, starts, starts[1:], strict=False):
        row_of = np.zeros(MOST_CODES, np.int64)
        row_of[codes] = np.arange(rows)
        values[begin:end] = columns[np.ix_(members[begin:end], row_of)]
    counts = np.array([codes.max() + 1 for codes in blocks], np.int64)
    return Codebook(np.array(blocks, np.uint8).reshape(-1, rows), counts, np.array(starts, np.int64), members, values)


def _most_codes(features: int, codes: Bytes) -> int:
    """Say how many codes a block may have with one feature more.

    One that has grown by a code a feature is likely a column's, and is kept apart from the next column.
    """
    count = int(codes.max()) + 1
    is_column = features >= _FEWEST_OF_A_COLUMN and count <= features + 1
    return 0 if features >= _MOST_FEATURES else min(count + 1, MOST_CODES) if is_column else MOST_CODES


def _renumbered(codes: Bytes) -> Bytes:
    """Close the gaps between the codes that occur."""
    return (np.cumsum(np.bincount(codes) > 0) - 1).astype(np.uint8).take(codes)
