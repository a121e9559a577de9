"""The report's sections, in their order."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import metadata
from typing import Any, cast

import jinja2

from slimpyomo.cards import files
from slimpyomo.cards.card import Card
from slimpyomo.cards.score_forms import is_questionnaire
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.drivers.result import EDITED
from slimpyomo.errors import InputError
from slimpyomo.evaluation import plots
from slimpyomo.evaluation.fitted import card_of, result_of
from slimpyomo.evaluation.headline import flagging, headline_total, on_the_scale_of
from slimpyomo.evaluation.predictions import score
from slimpyomo.evaluation.report import evidence, lending, methods, provenance
from slimpyomo.evaluation.report.calculator import describe_calculator, shows_totals
from slimpyomo.evaluation.report.near_equal import describe_near_equal
from slimpyomo.evaluation.report.parts import Heading, Part, picture
from slimpyomo.evaluation.report.summary import describe_card_alone, describe_data
from slimpyomo.evaluation.sample import Sample
from slimpyomo.evaluation.scoring import Evaluation


def write_report(
    path: files.FilePath,
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    sample_weight: Any = None,
    held_out: evidence.Evidence | Mapping[str, evidence.Evidence] | None = None,
    title: str | None = None,
    runners_up: int | Sequence[Any] = 0,
    labels: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    cutoff: float | None = None,
) -> None:
    """Write a self-contained HTML report. No row of the data goes into it, and nothing is fitted but any runners-up.

    Parameters
    ----------
    path : str or path
    model : card, result or fitted estimator
        A card alone has no certificate to show.
    X, y, sample_weight : optional
        The training table, for the data summary and the training figures.
    held_out : Evaluation or mapping, optional
        From `cross_validate`, `bootstrap_optimism`, or `evaluate` on new rows; or several of them by name. A named
        one may be of the recalibrated card. Without any, the report says that it has none.
    title : str, optional
    runners_up : int or list
        How many of the best cards on other columns to show, which takes an estimator, X and y; or the list from
        `alternatives`.
    labels, units : mapping, optional
        Your words for columns, and their units, such as ``{"bp": "Blood pressure"}`` and ``{"bp": "mmHg"}``.
    cutoff : float, optional
        For a card with a credit scale, the least score that is approved. By default, the card's own.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo import evaluation as ev
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> score = sp.RiskScoreClassifier(2).fit(X, y > 140)
    >>> ev.write_report("report.html", score, X, y > 140, held_out=ev.cross_validate(score, X, y > 140, cv=3))
    """
    card, result = card_of(model), provenance.certified(model)
    if cutoff is not None and not isinstance(card, Scorecard):
        raise InputError("A cutoff is a credit score, which only a risk score can have. Leave it out.")
    card = card if cutoff is None else cast(Scorecard, card).with_cutoff(cutoff)
    names = _names_of(labels or {}, units or {})
    if (X is None) != (y is None):
        raise InputError("The data summary needs both X and y. Pass both, or neither.")
    sample = None if X is None else Sample.read(X, y, sample_weight)
    training = sample and Evaluation(score(model, sample, card), (card,), _table=sample.X)
    named = evidence.read_held_out(held_out, card, training or None)
    cohorts = {name: on_the_scale_of(card, one) for name, one in named.items() if isinstance(one, Evaluation)}
    total = headline_total(card, training or next((one for one in cohorts.values() if not one.gaps), None))
    named |= {name: flagging(one, total) for name, one in cohorts.items()}
    training = flagging(training, total) if training else None
    alone = "This report was made from a card alone, which holds no certificate."
    heading, *card_parts = card.sections()
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("slimpyomo.evaluation.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["a"] = lambda part, kind: type(part).__name__ == kind
    page = environment.get_template("report.html").render(
        title=title or heading,
        subtitle=heading if title else None,
        card=card,
        card_parts=[*card_parts, *provenance.preparation(model)],
        is_narrow=isinstance(card, Scorecard) and not (is_questionnaire(card) or card.credit),
        calculator=describe_calculator(card if total is None else replace(cast(Scorecard, card), decision_total=total)),
        certificate=result and result._sections()[len(card_of(result).sections()) :],
        no_certificate=EDITED if result_of(model) else alone,
        constraints=methods.constraints_of(model, names),
        bounds=result and picture(plots.plot_bounds, result, "The best objective and the lower bound over time", 6),
        near_equal=describe_near_equal(model, runners_up, sample),
        names=names,
        is_a_lenders=evidence.is_a_lenders(card),
        characteristics=_characteristics(card, names),
        headline=total,
        held_out=evidence.describe_held_out(named, model, card, training),
        training=_on_training_rows(card, training),
        data=describe_data(training, provenance.raw_names(model)) if training else describe_card_alone(card),
        methods=methods.methods_of(model, card),
        settings=provenance.settings_of(model),
        version=_version(),
    )
    files.write_atomically(path, page)


def _names_of(labels: Mapping[str, str], units: Mapping[str, str]) -> dict[str, str]:
    if not isinstance(labels, Mapping) or not isinstance(units, Mapping):
        raise InputError("labels and units must map columns to text, such as {'bp': 'Blood pressure'}.")
    return {
        name: f"{labels.get(name, name)}{f' ({units[name]})' if name in units else ''}" for name in (*labels, *units)
    }


def _characteristics(card: Card, names: Mapping[str, str]) -> list[Part]:
    if not isinstance(card, Scorecard) or card.credit is None:
        return []
    return [*lending.characteristics(card, names), *lending.reason_codes(card)]


def _on_training_rows(card: Card, training: Evaluation | None) -> list[Part]:
    parts: list[Part] = [*training._sections()[1:], *evidence.kaplan_meier(training)] if training else []
    if training and isinstance(card, Scorecard) and card.credit:
        return [*parts, *lending.gains(training), *lending.decision(training, card.cutoff)]
    if (training or card.bands) and shows_totals(card) and isinstance(card, Scorecard):
        parts += [Heading("Thresholds, with 95% intervals", 3), evidence.threshold_grid(training or card)]
    return parts


def _version() -> str:
    try:
        return metadata.version("slimpyomo")
    except metadata.PackageNotFoundError:
        return "(not installed)"
