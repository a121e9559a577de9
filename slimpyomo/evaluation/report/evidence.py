"""The report's figures on held-out rows: cross-validation, the bootstrap and other cohorts."""

from collections.abc import Callable, Mapping
from itertools import groupby
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from slimpyomo.cards.card import Card
from slimpyomo.cards.layout import Grid, percent_risk, percent_seen
from slimpyomo.cards.score_forms import span
from slimpyomo.errors import InputError
from slimpyomo.evaluation import plots, printing
from slimpyomo.evaluation.measures import TITLES
from slimpyomo.evaluation.report import lending
from slimpyomo.evaluation.report.calculator import shows_totals
from slimpyomo.evaluation.report.parts import Gallery, Heading, Part, picture
from slimpyomo.evaluation.report.provenance import has_same_risks, raw_names
from slimpyomo.evaluation.report.summary import describe_data
from slimpyomo.evaluation.scoring import Evaluation
from slimpyomo.evaluation.thresholds import threshold_table
from slimpyomo.outcomes.survival import Survival

Evidence: TypeAlias = Evaluation | pd.DataFrame  # the second from bootstrap_optimism

_MOST_THRESHOLDS = 20
_RATES = {"flagged": "Flagged", "sensitivity": "Sensitivity", "specificity": "Specificity", "ppv": "PPV", "npv": "NPV"}


def read_held_out(held_out: Any, card: Card, training: Evaluation | None) -> dict[str, Evidence]:
    """Return the evidence by name. Only a named cohort may have been scored by a recalibrated card."""
    is_named = isinstance(held_out, Mapping)
    named = (
        {str(name): one for name, one in held_out.items()} if is_named else {} if held_out is None else {"": held_out}
    )
    for name, one in named.items():
        what = f"held_out[{name!r}]" if is_named else "held_out"
        if isinstance(one, pd.DataFrame) and {"apparent", "optimism", "corrected"} <= set(one.columns):
            continue
        if not isinstance(one, Evaluation):
            raise InputError(
                f"{what} cannot be a {type(one).__name__}. "
                "Pass what cross_validate, evaluate or bootstrap_optimism returns."
            )
        other = one.cards[0]
        is_alike = (other.classes, other._outcome.horizons) == (card.classes, card._outcome.horizons)
        is_same = other._fingerprint == card._fingerprint and (is_named or has_same_risks(card, other))
        if not is_alike or not (other.kind == card.kind if one.gaps else is_same):
            raise InputError(f"{what} measures another card than the report's. Evaluate this model, and pass that.")
        if not one.gaps and has_same_risks(card, other) and _has_same_rows(one, training, ["total"]):
            raise InputError(f"{what} scores the training rows. Evaluate on new rows, or use cross_validate.")
    return named


def describe_held_out(named: Mapping[str, Evidence], model: Any, card: Card, training: Evaluation | None) -> list[Part]:
    cohorts = {name: one for name, one in named.items() if isinstance(one, Evaluation)}
    parts = _overview(cohorts) if len(cohorts) > 1 else []
    described = {} if training is None else {"the training data": training}
    for name, one in named.items():
        parts += [Heading(name, 3)] if name else []
        if not isinstance(one, Evaluation):
            parts += _bootstrap(one, card)
            continue
        parts += [*_scored_by(one, card), *one._sections(), *([] if len(cohorts) > 1 else [_gallery(one, one)])]
        parts += [*([_gallery(one, one)] if len(cohorts) > 1 and one._challengers else []), *kaplan_meier(one)]
        parts += [*(_for_a_lender(one, model, card) if is_a_lenders(card) else [*_by_total(one), *_thresholds(one)])]
        parts += _stability(one)
        if same := next((other for other, rows in described.items() if _has_same_rows(one, rows, [])), None):
            parts.append(f"These are the rows that are described under {same}.")
        elif one._table is not None:
            parts += [Heading("Characteristics"), *describe_data(one, raw_names(model))]
            described[name] = one
    return parts


def is_a_lenders(card: Card) -> bool:
    return getattr(card, "credit", None) is not None


def _for_a_lender(one: Evaluation, model: Any, card: Any) -> list[Part]:
    is_a_cohort = not one.gaps and one._table is not None and card.bands and card.counts
    stability = lending.population_stability(model, one) if is_a_cohort else []
    return [*lending.gains(one), *lending.decision(one, card.cutoff), *stability]


def kaplan_meier(evaluation: Evaluation) -> list[Part]:
    if not isinstance(outcome := evaluation._outcome, Survival):
        return []
    caption = f"{outcome.curve} curves. The rings are the risks that the card gives."
    return [picture(plots.plot_kaplan_meier, evaluation, caption, 6)]


def threshold_grid(source: Card | Evaluation) -> Grid:
    """Under each line are its 95% intervals."""
    table = threshold_table(source).drop(columns="margin", errors="ignore")
    if len(table) > _MOST_THRESHOLDS:
        steps = np.linspace(0, 1, _MOST_THRESHOLDS)
        table = table.iloc[np.unique(np.searchsorted(1 - table["flagged"], steps).clip(max=len(table) - 1))]
    keys, rows = [name for name in ("total", "score", "risk") if name in table], []

    def labels(line: Mapping[str, float]) -> list[str]:
        return [
            percent_risk(line[name]) if name == "risk" else f"{line[name] + 0:.{6 if name == 'score' else 10}g}"
            for name in keys
        ]

    for _, (line, *_) in groupby(table.to_dict("records"), key=lambda line: labels(line)[0]):  # tiny risks print alike
        rows.append([*labels(line), *("" if np.isnan(line[name]) else f"{line[name]:.1%}" for name in _RATES)])
        intervals = [_interval(line.get(f"{name}_low", np.nan), line.get(f"{name}_high", np.nan)) for name in _RATES]
        if any(intervals):
            rows.append([""] * len(keys) + intervals)
    first, *others = map(str.capitalize, keys)
    return Grid([f"{first} of at least", *others, *_RATES.values()], rows)


def _has_same_rows(one: Evaluation, other: Evaluation | None, also: list[str]) -> bool:
    columns = ["time" if one._outcome.has_times else one.predictions.columns[0], *also]
    if other is None or not np.array_equal(one.predictions[columns], other.predictions[columns]):
        return False
    return bool(also) or (one._table is not None and pd.DataFrame(one._table).equals(pd.DataFrame(other._table)))


def _overview(cohorts: Mapping[str, Evaluation]) -> list[Part]:
    """Set the cohorts side by side, at the last horizon that all were followed to."""
    first = next(iter(cohorts.values()))
    stages = [one._outcome.stage_of(one.predictions) for one in cohorts.values()]
    if stages[0] is not None:
        cohorts = {
            name: one.at(min(stages) if first._outcome.has_times else stages[0]) for name, one in cohorts.items()
        }
        first = next(iter(cohorts.values()))
    return [
        f"The estimates{_stage(first)}, with their 95% intervals:",
        *printing.side_by_side({name: one.metrics() for name, one in cohorts.items()}),
        _gallery(cohorts, first),
    ]


def _gallery(source: plots.Evaluations, first: Evaluation) -> Gallery:
    drawings: list[tuple[Callable[..., Any], Any, str]] = [(plots.plot_roc, source, "ROC curve")]
    with_risks = (
        {k: one for k, one in source.items() if "risk" in one.predictions} if isinstance(source, Mapping) else None
    )
    if with_risks or "risk" in first.predictions:
        drawings.append((plots.plot_reliability, with_risks or source, "Reliability, with 95% intervals"))
    drawings.append((plots.plot_decision_curve, source, "Decision curve"))
    curves = len(source) if isinstance(source, Mapping) else 1 + len(first._challengers)
    key_lines = curves + 2 if curves > 1 else 0
    return Gallery([picture(plot, drawn, caption + _stage(first), 3.1, key_lines) for plot, drawn, caption in drawings])


def _scored_by(one: Evaluation, card: Card) -> list[Part]:
    if one.gaps:
        return [
            "Each row was scored by a card that was fitted without it. The figures describe the way that this card "
            "was fitted. The intervals take the folds' cards as fixed."
        ]
    other, counted = one.cards[0], one.predictions[one.predictions["weight"] > 0]
    ends = np.array([band.high + 1e-9 for band in other.bands])
    by_band = np.bincount(np.searchsorted(ends, counted["total"]), minlength=len(ends)).tolist()
    caution = "The card's risks were fitted to these same rows, so its calibration here is better than on new ones."
    parts: list[Part] = [caution] if by_band == [band.rows for band in other.bands] else []
    if has_same_risks(card, other):
        return parts
    return ["These rows were scored with the same points, but by this calibration:", *other.sections()[1:], *parts]


def _by_total(one: Evaluation) -> list[Part]:
    if one.gaps or not shows_totals(one.cards[0]):
        return []
    table = one.calibration_table()
    rows = [
        [
            span(f"{line['total'] + 0:.6g}", f"{line['last_total'] + 0:.6g}"),
            f"{line['rows']:,.0f}",
            *([percent_risk(line["risk"])] if "risk" in line else []),
            "-" if np.isnan(line["observed"]) else percent_seen(line["observed"]),
            _interval(line["low"], line["high"]),
        ]
        for line in table.to_dict("records")
    ]
    header = ["Total", "Rows", *(["Predicted"] if "risk" in table else []), "Observed", "95% interval"]
    return [Heading(f"Observed risk by total{_stage(one)}"), Grid(header, rows)]


def _thresholds(one: Evaluation) -> list[Part]:
    is_comparable = "risk" in one.predictions or (shows_totals(one.cards[0]) and not one.gaps)
    return [Heading(f"Thresholds{_stage(one)}, with 95% intervals"), threshold_grid(one)] if is_comparable else []


def _stability(one: Evaluation) -> list[Part]:
    if one._refits is None:
        return []
    first, *others = one.stability()._sections()
    return [
        Heading(f"Stability: {first}"),
        *(part.replace("\n", " ") if isinstance(part, str) else part for part in others),
    ]


def _bootstrap(table: pd.DataFrame, card: Card) -> list[Part]:
    """Rates at a risk of 50% are left out, as elsewhere in the report."""
    hidden = (
        ("error", "sensitivity", "specificity") if "risk" in card._formulas and "flag" not in card._formulas else ()
    )
    rows = [
        [
            title,
            *(f"{line[column]:z.3f}" for column in ("apparent", "optimism", "corrected")),
            f"{line['low']:z.3f} to {line['high']:z.3f}" if line.notna().get("low", False) else "",
        ]
        for name, title in TITLES.items()
        if name in table.index and name not in hidden and (line := table.loc[name]).notna()["corrected"]
    ]
    note = f"The training figures, less their optimism in {table['resamples'].max():,} bootstrap refits."
    return [
        f"{note} {card._outcome.usual_stage_note}".strip(),
        Grid(["Measure", "Apparent", "Optimism", "Corrected", "95% interval"], rows, labels=1),
    ]


def _stage(one: Evaluation) -> str:
    return f" ({one._stage})" if one._stage else ""


def _interval(low: float, high: float) -> str:
    return "" if np.isnan(low) else f"{100 * low:.1f} to {100 * high:.1f}"
