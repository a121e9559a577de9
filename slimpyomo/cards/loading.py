"""From a saved file to a card, with every field checked."""

from collections.abc import Mapping
from typing import Any

from slimpyomo.cards import files
from slimpyomo.cards.bands import Band
from slimpyomo.cards.card import are_plain
from slimpyomo.cards.column_bands import ColumnCounts
from slimpyomo.cards.grade_card import GradeCard
from slimpyomo.cards.rule_set import Coverage, RuleSet
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.cards.survival_card import SurvivalCard
from slimpyomo.data.checks import number, positive_number, whole_number
from slimpyomo.data.cuts import Cut
from slimpyomo.errors import InputError

_OF_STAGES = ("intercepts", "observed")


def load(path: files.FilePath) -> Scorecard | RuleSet | SurvivalCard | GradeCard:
    """Read a card that its `save` wrote. Loading runs no code from the file."""
    fields = files.read_card(path)
    try:
        common: dict[str, Any] = {
            **{name: fields[name] for name in ("kind", "outcome", "columns")},
            "classes": _checked_labels(fields["classes"]),
            "cuts": {name: Cut(**cut) for name, cut in fields["cuts"].items()},
            "bands": tuple(_checked_band(Band(**band)) for band in fields["bands"]),
        }
        if fields["kind"] in RuleSet.KINDS:
            coverage = tuple(_checked_coverage(Coverage(**counts)) for counts in fields["coverage"])
            return RuleSet(fields["rules"], coverage=coverage, **common)
        common["counts"] = {column: _checked_counts(**counts) for column, counts in fields.get("counts", {}).items()}
        common |= {name: fields[name] for name in ("points", "scale", "numeric")}
        if fields["kind"] in SurvivalCard.KINDS:
            return SurvivalCard(**{name: fields[name] for name in (*_OF_STAGES, "horizons", "time")}, **common)
        if fields["kind"] in GradeCard.KINDS:
            return GradeCard(**{name: fields[name] for name in _OF_STAGES}, **common)
        strata = dict(fields.get("strata", ()))
        return Scorecard(
            intercept=fields["intercept"], decision_total=fields.get("decision_total"), strata=strata, **common
        )
    except KeyError as error:
        raise files.damaged(path, f"it lacks the field {error}") from error
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        raise files.damaged(path, str(error).rstrip(".")) from error


def _checked_labels(classes: Any) -> Any:
    if not isinstance(classes, list) or not are_plain(classes):
        raise InputError(f"its labels are {classes!r}")
    return classes


def _checked_band(band: Band) -> Band:
    for name, value in band._asdict().items():
        number(value, f"A band's {name}")
    whole_number(band.rows, "A band's rows", low=1)
    number(band.high, "A band's high", low=band.low)
    number(band.positive_weight, "A band's positive_weight", 0, positive_number(band.weight, "A band's weight"))
    return band


def _checked_counts(is_whole: bool, bands: Mapping[str, Any]) -> ColumnCounts:
    checked = {}
    for label, counts in bands.items():
        if not isinstance(counts, list) or len(counts) != 2:
            raise InputError(f"the counts of the band {label!r} are {counts!r}")
        rows = whole_number(counts[0], "A band's rows", low=0)
        checked[label] = rows, whole_number(counts[1], "A band's events", 0, rows)
    return ColumnCounts(bool(is_whole), checked)


def _checked_coverage(coverage: Coverage) -> Coverage:
    whole_number(coverage.rows, "A rule's rows", low=0)
    number(coverage.correct_weight, "A rule's correct_weight", 0, number(coverage.weight, "A rule's weight", low=0))
    return coverage
