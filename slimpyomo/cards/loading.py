"""From a saved file to a card, with every field checked."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from slimpyomo.cards import files
from slimpyomo.cards.bands import MOST_BANDS, Band
from slimpyomo.cards.bins import ColumnCounts
from slimpyomo.cards.card import are_plain
from slimpyomo.cards.credit import CreditScale
from slimpyomo.cards.kinds import STAGED_CARDS
from slimpyomo.cards.rule_set import Coverage, RuleSet
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.cards.staged_card import StagedCard
from slimpyomo.cards.total_card import TotalCard
from slimpyomo.data.checks import integer, number, positive_number
from slimpyomo.data.cuts import Cut
from slimpyomo.data.line_names import label_of
from slimpyomo.errors import InputError
from slimpyomo.outcomes.base import Staged
from slimpyomo.warning_classes import CardWarning

AnyCard = Scorecard | RuleSet | StagedCard | TotalCard

_LARGEST_INTEGER = 2**53  # that a float holds exactly
_LARGEST_REAL = 1e100  # so that no product on the way to a risk or a score overflows


def load(path: files.FilePath) -> AnyCard:
    """Read a card that its `save` wrote. Loading runs no code from the file.

    If the points or the thresholds were edited in the file, the counts of training rows are left out, with a warning.

    Parameters
    ----------
    path : str or path
        A JSON file of this or any earlier release.

    Returns
    -------
    Scorecard, RuleSet, SurvivalCard, GradeCard or TotalCard
        The kind of card that was saved.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> sp.Scorecard({"fever": 2, "cough": 1}, intercept=-2).save("card.json")
    >>> sp.load("card.json").points
    {'fever': 2, 'cough': 1}
    """
    fields = files.read_card(path)
    try:
        card = _card_from(fields)
        if card.bands and not _were_counted_for(card, fields.get("counted_for")):
            warnings.warn(
                f"{os.fspath(path)} was edited, so its counts of training rows no longer hold, and are left out. "
                "Its risks are as they were typed: measure them with evaluate, or fit them with recalibrate.",
                CardWarning,
                stacklevel=2,
            )
            return _card_from(_relabelled(fields, card) | {"bands": [], "counts": {}, "observed": [], "coverage": []})
        return card
    except KeyError as error:
        raise files.damaged(path, f"it lacks the field {error}") from error
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        raise files.damaged(path, str(error).rstrip(".")) from error


def _card_from(fields: Mapping[str, Any]) -> AnyCard:
    common: dict[str, Any] = {
        **{name: fields[name] for name in ("kind", "outcome", "columns")},
        "classes": _checked_labels(fields["classes"]),
        "cuts": {name: Cut(**cut) for name, cut in fields["cuts"].items()},
        "bands": tuple(_checked_band(Band(**band)) for band in fields["bands"]),
        "counts": {column: _checked_counts(**counts) for column, counts in fields.get("counts", {}).items()},
    }
    if fields["kind"] in RuleSet.KINDS:
        coverage = tuple(_checked_coverage(Coverage(**counts)) for counts in fields["coverage"])
        bands, rules = common.pop("bands"), RuleSet(fields["rules"], **common)
        if "counted_for" in fields and len(coverage) != len(rules.rules):  # a rule was added or taken out
            coverage = (Coverage(0, 0.0, 0.0),) * len(rules.rules) if bands else ()
        return replace(rules, bands=bands, coverage=coverage)
    common |= {name: fields[name] for name in ("points", "scale", "numeric")}
    common |= {name: fields.get(name, {}) for name in ("offsets", "reason_codes")}
    _check_magnitudes(fields)
    if fields["kind"] in TotalCard.KINDS:
        return TotalCard(intercept=fields["intercept"], **common)
    if Staged.of_kind(fields["kind"]):
        stages = {name: fields[name] for name in ("intercepts", "observed")}
        times = {name: fields[name] for name in fields.keys() & {"horizons", "time", "competing"}}
        return STAGED_CARDS.get(fields["kind"], StagedCard)(**stages, **times, **common)
    card = Scorecard(
        intercept=fields["intercept"],
        strata=_checked_strata(fields.get("strata", [])),
        credit=None if fields.get("credit") is None else CreditScale(**fields["credit"]),
        positive_is_a_guess=fields.get("positive_is_a_guess") is True,
        **common,
    )
    if fields["version"] > 2 or fields.get("decision_total") is None:
        return replace(card, decision_total=fields.get("decision_total"))
    # Version 2 could hold a decision total that flags all rows or none, and such a file still opens.
    vars(card)["decision_total"] = number(fields["decision_total"], "decision_total")
    return card


def _were_counted_for(card: AnyCard, fingerprint: Any) -> bool:
    """An early file has no fingerprint. An edit then shows in a label, or in a total that the card cannot give."""
    if fingerprint is not None:
        return bool(fingerprint == card._fingerprint)
    if any(label_of(name, card.cuts) != name != cut.column for name, cut in card.cuts.items()):
        return False
    totals = [] if isinstance(card, RuleSet) else card._possible_totals(MOST_BANDS)
    return not totals or all(band.low in totals for band in card.bands)


def _relabelled(fields: Mapping[str, Any], card: AnyCard) -> dict[str, Any]:
    """Name each line after the test that it now makes."""
    names = {name: label_of(name, card.cuts) for name in card.features}
    if len(set(names.values())) < len(names):
        raise InputError("two of its lines make the same test")
    lines: dict[str, Any] = {
        "cuts": {names.get(name, name): cut for name, cut in fields["cuts"].items() if name in names}
    }
    if isinstance(card, RuleSet):
        return {**fields, **lines, "rules": [[(names[name], holds) for name, holds in rule] for rule in card.rules]}
    return {**fields, **lines, "points": {names[name]: points for name, points in card.points.items()}}


def _checked_labels(classes: Any) -> Any:
    if not isinstance(classes, list) or not are_plain(classes):
        raise InputError(f"its labels are {classes!r}")
    return classes


def _checked_strata(pairs: Any) -> dict[Any, Any]:
    if not isinstance(pairs, list) or not are_plain(strata := dict(pairs)) or len(strata) < len(pairs):
        raise InputError(f"its strata are {pairs!r}")
    return strata


def _check_magnitudes(fields: Mapping[str, Any]) -> None:
    for name, points in (*fields["points"].items(), *fields.get("offsets", {}).items()):
        number(points, f"The points of {name!r}", -_LARGEST_INTEGER, _LARGEST_INTEGER)
    reals = {name: [fields.get(name)] for name in ("scale", "intercept", "decision_total")} | {
        "intercepts": fields.get("intercepts", ()),
        "strata": dict(fields.get("strata", ())).values(),
        "credit": [value for name, value in (fields.get("credit") or {}).items() if name != "is_integer"],
    }
    for name, values in reals.items():
        for value in (value for value in values if isinstance(value, int | float)):
            number(value, f"Its {name}", -_LARGEST_REAL, _LARGEST_REAL)


def _checked_band(band: Band) -> Band:
    for name, value in band._asdict().items():
        number(value, f"A band's {name}", -_LARGEST_REAL, _LARGEST_REAL)
    integer(band.rows, "A band's rows", 1, _LARGEST_INTEGER)
    number(band.high, "A band's high", low=band.low)
    number(band.positive_weight, "A band's positive_weight", 0, positive_number(band.weight, "A band's weight"))
    return band


def _checked_counts(
    is_whole: bool,
    bands: Mapping[str, Any],
    edges: Any = (),
    weights: Any = (),
    event_weights: Any = (),
    effective_rows: Any = 0.0,
) -> ColumnCounts:
    if not isinstance(is_whole, bool):
        raise InputError(f"is_whole must be true or false, not {is_whole!r}")
    checked = {}
    for label, counts in bands.items():
        if not isinstance(counts, list) or len(counts) != 2:
            raise InputError(f"the counts of the bin {label!r} are {counts!r}")
        rows = integer(counts[0], "A bin's rows", 0, _LARGEST_INTEGER)
        checked[label] = rows, integer(counts[1], "A bin's events", 0, rows)
    if len(weights) != len(event_weights) or len(weights) not in (0, len(bands)):
        raise InputError("a column's weights are not one for each of its bins")
    return ColumnCounts(
        is_whole,
        checked,
        tuple(number(edge, "An edge") for edge in edges),
        tuple(number(weight, "A bin's weight", 0, _LARGEST_REAL) for weight in weights),
        tuple(number(weight, "A bin's event weight", 0, _LARGEST_REAL) for weight in event_weights),
        number(effective_rows, "effective_rows", 0, _LARGEST_REAL),
    )


def _checked_coverage(coverage: Coverage) -> Coverage:
    integer(coverage.rows, "A rule's rows", 0, _LARGEST_INTEGER)
    number(coverage.correct_weight, "A rule's correct_weight", 0, number(coverage.weight, "A rule's weight", low=0))
    return coverage
