"""The first steps for a card of many lines, whose proof may be out of reach: a good card, and then a narrow gap."""

import math

from slimpyomo.drivers.scores.branch_and_bound import Finish, Frontier
from slimpyomo.drivers.scores.logistic.by_column import ColumnSearch
from slimpyomo.drivers.scores.logistic.integer_points import integer_cards
from slimpyomo.drivers.scores.logistic.start import RiskHeuristics
from slimpyomo.drivers.scores.search import ScoreSearch
from slimpyomo.drivers.scores.slices import Tree

MOST_LINES_OF_A_SMALL_CARD = 10
_MOST_TRIES = 4
_GAPS = (0.08, 0.04, 0.02, 0.0095, 0.0048, 0.0024, 0.0012)
_NEARLY = 1.2  # a gap that is within this factor of the one at hand is not worth a tree
_WIDE_GAP, _SLICES_FOR_A_WIDE_GAP = 0.04, 50


def is_full_size(search: ScoreSearch) -> bool:
    """Say whether cards may have many lines, and several from one column."""
    layout = search.layout
    has_bins = layout.raw_columns < layout.intercept and bool(search.table.two_valued.all())
    return has_bins and search.loss_weight > 0 and search.most_features(search.root) > MOST_LINES_OF_A_SMALL_CARD


def start_by_column(search: ScoreSearch, heuristics: RiskHeuristics) -> None:
    """Signs alone do not show every conflict. So lines that the rounding had to drop are banned, for another try."""
    found = ColumnSearch(search, heuristics.scales.ridge)
    for _ in range(_MOST_TRIES):
        found.run()
        cards = integer_cards(found, None if heuristics.is_free else heuristics.scales.least)
        for card in cards:
            search.offer(card)
        if not cards or search.is_over:
            break
        if not len(dropped := found.fit.lines[min(cards, key=search.loss.value)[found.fit.lines] == 0]):
            break
        found.ban(dropped)
    if search.best is not None and not heuristics.is_free:
        heuristics.polish(search.best.candidate)


def narrow_the_gap(search: ScoreSearch, tree: Tree, finish: Finish | None) -> None:
    """Rule out cards that are much better than the best, then ones that are half as much better, and so on.

    Under such a ceiling a branch is dropped once its columns are settled. Without one, the tree would spend its time
    on the points of the first good set of columns, and the bound would not move. But if even a wide gap takes long, the
    work is in choosing the columns. Every ceiling would repeat it, so it is left to the main tree.
    """
    for gap in _GAPS:
        if not search.is_over and search.gap_at(search.bound) > _NEARLY * gap:
            search.trial_cutoff = search.objective - gap * abs(search.objective)
            frontier = Frontier(search, tree, [search.root], search.settings.shards, finish).go_on("narrowing")
            frontier.run(_SLICES_FOR_A_WIDE_GAP * frontier.shortest - frontier.effort if gap >= _WIDE_GAP else math.inf)
            is_slow, search.trial_cutoff = frontier.is_open, math.inf
            if not search.clock.expired:
                search.saved_trees.pop("narrowing", None)
                del search.tree_savers["narrowing"]
            if is_slow:
                return
