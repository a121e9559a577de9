"""A bound on rule sets from close pairs of rows. It needs no pricing, so it is within reach on large tables.

Take a row that should be covered, and one that should not. To get both right, some rule must have a condition that
the first meets and the second fails. Share out the rows' weights among such pairs. A rule set uses only so many
conditions, and pays the weight of every pair that none of them splits.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.rules.search import RuleSearch
from slimpyomo.drivers.rules.standard_form import SIZE, RuleStandardForm
from slimpyomo.kernels.arrays import Flags, Floats, Ints, Words
from slimpyomo.kernels.lanes import LANES
from slimpyomo.kernels.rules.conditions import pack
from slimpyomo.kernels.rules.pairs import find_nearest, match

_NEIGHBOURS, _MOST_PAIRS = 16, 1_000_000
_MOST_COMPARISONS = 3e8  # of words, in one part of the table
_ROUNDS = 60


def bound_by_close_pairs(search: RuleSearch, clock: Clock) -> None:
    standard_form, (once, each, _, _) = search.standard_form, search.standard_form.gauges
    conditions = standard_form.master.conditions
    # The least by which covering a row changes its cost.
    covering = once[0] + np.minimum(each[0], standard_form.most_rules * each[0])
    holds = conditions.unpack(conditions.bits[standard_form.allowed]).T
    pairs, splits = _close_pairs(holds, covering, clock)
    for bound in _bounds(pairs, splits, np.abs(covering), _most_conditions(standard_form)):
        search.raise_bound(search.least + (1 - 1e-9) * bound, "close pairs of rows that few conditions can split")
        if clock.expired or search.is_proved:
            return


def _most_conditions(standard_form: RuleStandardForm) -> int:
    assert standard_form.root is not None
    rules = np.arange(1, standard_form.most_rules + 1)
    return int(
        min(
            np.minimum(standard_form.most_complex - rules, rules * standard_form.longest).max(),
            standard_form.root[1, SIZE],
        )
    )


def _bounds(pairs: Ints, splits: sparse.csr_array, weights: Floats, most: int) -> Iterator[float]:
    """Take turns: match the pairs that the heaviest conditions so far leave unsplit, and weigh the conditions again.

    Any mean of such matchings shares out no more than the rows' weights. Later rounds count for more.
    """
    total, loads, use = 0.0, np.zeros(splits.shape[1]), np.full(splits.shape[1], min(1.0, most / splits.shape[1]))
    lengths = np.diff(splits.indptr)
    for turn in range(_ROUNDS):
        unsplit, flows, share = 1 - splits @ use - 1e-6 * lengths, np.zeros(len(pairs)), 2 / (turn + 2)
        useful = np.flatnonzero(unsplit > 0)
        match(
            pairs, useful[np.argsort((1e4 * -unsplit[useful]).astype(np.int16), kind="stable")], weights.copy(), flows
        )
        total, loads = total + share * (flows.sum() - total), loads + share * (flows @ splits - loads)
        heaviest = np.argsort(-loads, kind="stable")[:most]
        use *= 1 - share / 4
        use[heaviest] += share / 4
        yield total - float(loads[heaviest].sum())


def _close_pairs(holds: Flags, covering: Floats, clock: Clock) -> tuple[Ints, sparse.csr_array]:
    """Pair each row with its nearest opposites. Return the pairs, and a table of the conditions that split each."""
    met, failed = pack(holds), pack(~holds)
    count = max(1, min(_NEIGHBOURS, _MOST_PAIRS // len(holds)))
    found, tables = [np.zeros((0, 2), np.int64)], [sparse.csr_array((0, holds.shape[1]))]
    for wanted, unwanted in _parts(holds, np.flatnonzero(covering < 0), np.flatnonzero(covering > 0)):
        if clock.expired:
            break
        both = np.r_[
            _nearest(met, wanted, failed, unwanted, count), _nearest(failed, unwanted, met, wanted, count)[:, ::-1]
        ]
        pairs = np.column_stack(np.divmod(np.unique(both @ [len(holds), 1]), len(holds)))
        found.append(pairs)
        tables += [sparse.csr_array(holds[some[:, 0]] > holds[some[:, 1]]) for some in np.array_split(pairs, 16)]
    return np.concatenate(found), sparse.vstack(tables, format="csr", dtype=np.float64)


def _parts(holds: Flags, wanted: Ints, unwanted: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Halve the rows by a condition, until all pairs within a part can be compared."""
    if len(wanted) * len(unwanted) * (holds.shape[1] // 64 + 1) <= _MOST_COMPARISONS:
        yield from [(wanted, unwanted)] if len(wanted) and len(unwanted) else []
        return
    rows = np.r_[wanted, unwanted]
    evenest = np.abs(holds[rows].mean(axis=0) - 0.5).argmin()
    for half in np.array_split(np.lexsort((rows, holds[rows, evenest])), 2):
        yield from _parts(holds, rows[half[half < len(wanted)]], rows[half[half >= len(wanted)]])


def _nearest(bits: Words, rows: Ints, other_bits: Words, others: Ints, count: int) -> Ints:
    nearest = np.zeros((len(rows), min(count, len(others))), np.int64)
    by_word = np.ascontiguousarray(np.pad(other_bits[others].T, ((0, 0), (0, -len(others) % LANES))))
    find_nearest(bits[rows], by_word, len(others), nearest)
    return np.column_stack([np.repeat(rows, nearest.shape[1]), others[nearest.ravel()]])
