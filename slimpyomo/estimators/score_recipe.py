"""The recipe of the risk, survival and ordinal estimators, from the settings that they share."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from typing import Any

from slimpyomo.constraints import MaxBins, MaxSize, MaxSources, MinBinShare, Shape
from slimpyomo.data.checks import bin_share, integer
from slimpyomo.errors import InputError
from slimpyomo.estimators.choosing import Chooser
from slimpyomo.estimators.problem import Factory
from slimpyomo.estimators.proposing import Lines
from slimpyomo.estimators.recipe import Recipe
from slimpyomo.estimators.thinning import Thinner
from slimpyomo.models.parts.blocks import BlockRule

USUAL_LINES = 5
# The largest step between neighbouring bins. A full-size card has small effects beside large ones, so it needs more.
_MOST_POINTS, _MOST_POINTS_AT_FULL_SIZE = 5, 10


def score_recipe(
    score: Any, factory: Factory, terms: Mapping[str, Any], chooser: Chooser, most_points: int | None = None
) -> Recipe:
    """`score` is the estimator. `chooser` has its ridge and scale, and `most_points` overrides the default range."""
    size = score.max_size
    if isinstance(size, str):
        if size != "auto":
            raise InputError(f"max_size must be a number, None or 'auto', not {size!r}.")
        size = USUAL_LINES if score.max_columns is None else None
    if score.missing not in ("error", "neutral", "zero"):
        raise InputError(f"missing must be 'error', 'neutral' or 'zero', not {score.missing!r}.")
    limits: list[BlockRule] = [*([] if size is None else [MaxSize(size)]), *_rules_on_bins(score)]
    chooser = chooser._replace(size=size, shaped=list(score.shapes) if isinstance(score.shapes, Mapping) else [])
    options = {"special": score.special, "missing": None if score.missing == "error" else score.missing}
    options = {name: value for name, value in options.items() if value is not None}
    lines = Lines(score.binarizer, score._default_binarizer, is_guarded=chooser.guards_lines, options=options)

    def terms_with(most: int) -> dict[str, Any]:
        return {**terms, "c0": score.c0, "points": _points(score.points, most_points or most)}

    recipe = Recipe(lines, factory, terms_with(_MOST_POINTS), limits, chooser, starts_at_zero=chooser.guards_lines)
    recipe = recipe._replace(is_textbook=chooser.scale == "auto" and score.method != "auto")
    if not chooser.guards_lines:
        return recipe
    full_size = recipe._replace(
        proposer=lines._replace(options=options | {"min_bin_share": score.min_bin_share or 0.0}),
        terms=terms_with(_MOST_POINTS_AT_FULL_SIZE),
        chooser=Thinner(chooser),
    )
    if score.max_columns is not None:
        return full_size
    return recipe._replace(full_size=full_size) if size is None else recipe


def _rules_on_bins(score: Any) -> list[BlockRule]:
    rules: list[BlockRule] = []
    if score.max_columns is not None:
        rules.append(MaxSources(integer(score.max_columns, "max_columns", low=1)))
    if score.max_bins is not None:
        rules.append(MaxBins(integer(score.max_bins, "max_bins", low=2)))
    if score.min_bin_share is not None:
        rules.append(MinBinShare(bin_share(score.min_bin_share, "min_bin_share")))
    if isinstance(score.shapes, str):
        return [*rules, Shape(None, score.shapes)]
    if not isinstance(score.shapes, Mapping | None):
        raise InputError(f"shapes must map columns to shapes, such as {{'temp': 'valley'}}, not {score.shapes!r}.")
    columns: dict[Any, list[str]] = {}
    for column, shape in (score.shapes or {}).items():
        columns.setdefault(str(shape), []).append(column)
    return [*rules, *(Shape(names, shape) for shape, names in columns.items())]


def _points(given: Any, most: int) -> Any:
    if isinstance(given, Mapping):
        return defaultdict(partial(tuple, (-most, most)), given)
    return (-most, most) if given is None else given
