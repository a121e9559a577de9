"""Reading the loss and the rate limits off the model's constraints over indicators, whichever block wrote them."""

from functools import partial

import numpy as np

from slimpyomo.drivers.scores.search import ScoreSearch
from slimpyomo.kernels.arrays import Floats, Ints
from slimpyomo.kernels.tree.cells import EMPTY
from slimpyomo.kernels.tree.propagation import CONSTRAINT_TOLERANCE, HIGH, LOW
from slimpyomo.kernels.tree.table import Table, unit_of
from slimpyomo.kernels.zero_one.functions import threshold_functions
from slimpyomo.kernels.zero_one.zones import Tracks

_MOST_LIMITS = 48  # leaving a constraint out only weakens the bound
_PRICES = np.r_[0.0, np.geomspace(1e-3, 1e3, 146)]  # a tenth apart
_SAMPLED_SUBSETS = 40
_NO_FUNCTIONS = np.zeros(0, np.int64)


def read_tracks(search: ScoreSearch) -> Tracks:
    """Restate each side of each constraint over indicators as: costs by zone, summed over the data, at most a cap.

    The constraint's other variables are given their most helpful values. The formulation's own constraint that holds up
    the search's loss variable becomes track 0; without one, that track is empty.
    """
    standard_form, width = search.standard_form, search.standard_form.width
    thresholds = np.unique(standard_form.flagged.threshold) if len(standard_form.flagged.row) else np.zeros(1)
    shape = (len(thresholds) + 1, len(standard_form.data.merged.X))
    zone_after = np.searchsorted(thresholds, standard_form.flagged.threshold) + 1
    loss, floor = np.zeros(shape), 0.0
    limits: list[tuple[Floats, float]] = []
    entries = np.diff(standard_form.matrix[:, width:].indptr)
    for k in np.argsort(-entries, kind="stable")[: min(np.count_nonzero(entries), _MOST_LIMITS)].tolist():
        constraint = standard_form.matrix[[k]].toarray()[0]
        for sign, side in ((1.0, standard_form.sides[HIGH, k]), (-1.0, -standard_form.sides[LOW, k])):
            if side == np.inf:
                continue
            others, costs = sign * constraint[:width], np.zeros(shape)
            np.add.at(costs, (zone_after, standard_form.flagged.row), sign * constraint[width:])
            costs = costs.cumsum(axis=0)
            room = side - costs.min(axis=0).sum()
            costs -= costs.min(axis=0)
            if standard_form.owners[k] is None and others[search.layout.loss] == -1 and np.count_nonzero(others) == 1:
                loss, floor = costs, -room
                continue
            cap, swing = room - _least(others, search.root) + CONSTRAINT_TOLERANCE, costs.max(axis=0).sum()
            if cap < swing:
                limits.append((costs / swing, cap / swing + 1e-13))
    by_track, caps = zip((loss, 0.0), *limits, strict=True)
    first_above, prices = min(len(thresholds), 1 + int((thresholds < 0).sum())), np.eye(len(caps))[0]
    costs = np.array(by_track)
    charges = np.column_stack([side.any(axis=(1, 2)) for side in np.split(costs > 0, [first_above], axis=1)])
    return Tracks(
        thresholds, first_above, costs, float(floor), np.array(caps), prices, _NO_FUNCTIONS, charges.astype(np.float64)
    )


def ready_to_sweep(tracks: Tracks, search: ScoreSearch) -> Tracks:
    """Add what only the tree reads: the threshold functions, prices for the limits, and units.

    There are units only if the priced costs need no more than a few bits a row.
    """
    levels = search.table.levels[search.table.two_valued]
    if len(tracks.thresholds) == 1 and (levels == levels.round()).all():
        tracks = tracks._replace(functions=threshold_functions())
    prices = _prices(tracks, search) if len(tracks.caps) > 1 else tracks.prices
    priced = np.tensordot(prices, tracks.costs, 1)
    sides = np.split(priced * (priced > EMPTY), [tracks.first_above])
    units = unit_of(sides[0]), unit_of(sides[1])
    packs = min(units) > 0 and search.table.unit * (sides[0].sum() / units[0] + sides[1].sum() / units[1]) <= 4
    return tracks._replace(prices=prices, units=units if packs else (0.0, 0.0))


def _prices(tracks: Tracks, search: ScoreSearch) -> Floats:
    """Price the limits so that the lowest quarter of the Lagrangian bounds in a sample of subsets is highest.

    Any prices from 0 up give a bound. Those that suit all features together are useless on a few: with nearly a cell
    for each row, no limit binds.
    """
    costs = np.stack([_by_cell(tracks, search.table, subset) for subset in _sample_subsets(search)], axis=2)
    prices = tracks.prices.copy()

    def lowest_bounds(others: Floats, track: int, price: float) -> float:
        bounds = (others + price * costs[track]).min(axis=0).sum(axis=1) - price * tracks.caps[track]
        return float(np.sort(bounds)[: _SAMPLED_SUBSETS // 4].sum())

    for track in range(1, len(prices)):
        prices[track] = max(_PRICES, key=partial(lowest_bounds, np.tensordot(prices, costs, 1), track))
    return prices


def _sample_subsets(search: ScoreSearch) -> list[Ints]:
    """Draw subsets of the largest size, up to 8, that share about half of their features with the best card."""
    random, count = np.random.default_rng(search.settings.seed), search.layout.intercept
    on_best = np.zeros(count) if search.best is None else search.best.candidate[:-1] != 0
    size = min(search.most_features(search.root), 8)
    keys = random.random((_SAMPLED_SUBSETS, count)) - on_best * (random.random((_SAMPLED_SUBSETS, count)) < 0.5)
    return [np.argsort(key)[:size] for key in keys]


def _by_cell(tracks: Tracks, table: Table, features: Ints) -> Floats:
    """Add up the tracks' costs by the features that rows have. One of many values counts as above its mean or not."""
    columns = table.columns[features]
    cell_of = (1 << np.arange(len(features))) @ (columns > columns.mean(axis=1, keepdims=True))
    return np.array([[np.bincount(cell_of, zone, 1 << len(features)) for zone in track] for track in tracks.costs])


def _least(coefficients: Floats, box: Floats) -> float:
    used = np.flatnonzero(coefficients)
    return float((coefficients[used] * box[:, used]).min(axis=0).sum())
