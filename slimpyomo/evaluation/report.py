"""One HTML file with the card, a calculator, the certificate and the evidence."""

import base64
import io
import textwrap
from collections.abc import Callable
from importlib import metadata
from itertools import groupby
from typing import Any, NamedTuple

import jinja2
import numpy as np
from matplotlib.figure import Figure

from slimpyomo.cards import files, layout
from slimpyomo.cards.card import Card
from slimpyomo.cards.layout import percent_risk
from slimpyomo.cards.score_forms import is_questionnaire
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.errors import InputError
from slimpyomo.evaluation import plots
from slimpyomo.evaluation.calculator import describe_calculator, shows_totals
from slimpyomo.evaluation.fitted import card_of, result_of, unwrap
from slimpyomo.evaluation.sample import Sample
from slimpyomo.evaluation.scoring import Evaluation, score
from slimpyomo.evaluation.stages import stage_in_words
from slimpyomo.evaluation.summary import describe_data
from slimpyomo.evaluation.thresholds import threshold_table

_MOST_THRESHOLDS = 20
_LIMITS = {
    "max_size": "items",
    "max_questions": "questions",
    "max_complexity": "rules and conditions in all",
    "max_conditions": "conditions in a rule",
}
_HEADINGS = {"ppv": "PPV", "npv": "NPV"}


class Picture(NamedTuple):
    caption: str
    source: str


def write_report(
    path: files.FilePath,
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    sample_weight: Any = None,
    held_out: Evaluation | None = None,
    title: str | None = None,
) -> None:
    """Write a self-contained HTML report. Nothing is fitted, and no row of the data goes into it.

    Parameters
    ----------
    path : str or path
    model : card, result or fitted estimator
        A card alone has no certificate to show.
    X, y, sample_weight : optional
        The training table, for the data summary and the training figures.
    held_out : Evaluation, optional
        From `cross_validate`, or from `evaluate` on new rows. Without it, the report says that it has none.
    title : str, optional
    """
    card, result = card_of(model), result_of(model)
    if (X is None) != (y is None):
        raise InputError("The data summary needs both X and y. Pass both, or neither.")
    frame = training = None
    if X is not None:
        sample = Sample.read(X, y, sample_weight)
        frame, training = card._frame(unwrap(model, sample.X)[1]), Evaluation(score(model, sample), (card,))
    _check_held_out(held_out, card, training)
    heading, *card_parts = card.sections()
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("slimpyomo.evaluation"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("report.html").render(
        title=title or heading,
        subtitle=heading if title else None,
        card=card,
        card_parts=card_parts,
        is_narrow=isinstance(card, Scorecard) and not is_questionnaire(card),
        calculator=describe_calculator(card),
        certificate=result and result._sections()[len(card.sections()) :],
        constraints=_constraints(model),
        bounds=result and _picture(plots.plot_bounds, result, "The best objective and the lower bound over time", 6),
        held_out=held_out and _evidence(held_out),
        cross_validated=bool(held_out and held_out.gaps),
        training=training and training._sections()[1:],
        training_thresholds=_thresholds(card)
        if card.bands and shows_totals(card) and isinstance(card, Scorecard)
        else None,
        training_curves=training and _curves(training),
        data=describe_data(card, frame, training and training.predictions),
        settings=_settings(model),
        version=_version(),
    )
    files.write_atomically(path, page)


def _check_held_out(held_out: Evaluation | None, card: Card, training: Evaluation | None) -> None:
    if held_out is None:
        return
    if not isinstance(held_out, Evaluation):
        raise InputError(f"held_out cannot be a {type(held_out).__name__}. Pass cross_validate(...) or evaluate(...).")
    other = held_out.cards[0]
    is_alike = all(getattr(other, name, None) == getattr(card, name, None) for name in ("kind", "classes", "horizons"))
    if not is_alike or not (held_out.gaps or other == card):
        raise InputError("held_out measures another card than the report's. Evaluate this model, and pass that.")
    same = ["positive", "total"]
    if training and not held_out.gaps and np.array_equal(held_out.predictions[same], training.predictions[same]):
        raise InputError("held_out scores the training rows. Evaluate on new rows, or use cross_validate.")


def _evidence(held_out: Evaluation) -> dict[str, Any]:
    drawings: list[tuple[Callable[..., Any], str]] = [(plots.plot_roc, "ROC curve")]
    if "risk" in held_out.predictions:
        drawings.append((plots.plot_reliability, "Reliability, with 95% intervals"))
    drawings.append((plots.plot_decision_curve, "Decision curve"))
    comparable = "risk" in held_out.predictions or (shows_totals(held_out.cards[0]) and not held_out.gaps)
    stage = stage_in_words(held_out.predictions, held_out.cards[0])
    stage = stage and f" ({stage})"
    return {
        "parts": held_out._sections(),
        "stage": stage,
        "curves": _curves(held_out),
        "pictures": [_picture(plot, held_out, caption + stage, 3.1) for plot, caption in drawings],
        "thresholds": _thresholds(held_out) if comparable else None,
    }


def _curves(evaluation: Evaluation) -> Picture | None:
    caption = "Kaplan-Meier curves. The rings are the risks that the card gives."
    return _picture(plots.plot_kaplan_meier, evaluation, caption, 6) if "time" in evaluation.predictions else None


def _picture(plot: Callable[..., Any], source: Any, caption: str, width: float) -> Picture:
    figure = Figure(figsize=(width, 2.9), layout="constrained")
    plot(source, figure.subplots())
    drawing = io.BytesIO()
    figure.savefig(drawing, format="svg", metadata={"Date": None, "Creator": None})
    return Picture(caption, "data:image/svg+xml;base64," + base64.b64encode(drawing.getvalue()).decode())


def _thresholds(source: Card | Evaluation) -> layout.Grid:
    table = threshold_table(source).drop(columns="margin", errors="ignore")
    if len(table) > _MOST_THRESHOLDS:
        steps = np.linspace(0, 1, _MOST_THRESHOLDS)
        table = table.iloc[np.unique(np.searchsorted(1 - table["flagged"], steps).clip(max=len(table) - 1))]
    rows = [
        [
            ""
            if np.isnan(value)
            else percent_risk(value)
            if name == "risk"
            else format(value + 0, ".10g" if name == "total" else ".1%")
            for name, value in line.items()
        ]
        for line in table.to_dict("records")
    ]
    rows = [next(alike) for _, alike in groupby(rows, key=lambda row: row[0])]  # tiny risks all print alike
    cutoff, *others = (_HEADINGS.get(name, name.capitalize()) for name in table)
    return layout.Grid([f"{cutoff} of at least", *others], rows)


def _constraints(model: Any) -> list[str]:
    estimator = unwrap(model)[0]
    blocks = getattr(estimator, "constraints", None) or ()
    limits = {what: getattr(estimator, name, None) for name, what in _LIMITS.items()}
    return [*(f"At most {most} {what}" for what, most in limits.items() if most is not None), *map(_brief, blocks)]


def _settings(model: Any) -> list[layout.Section]:
    estimator = unwrap(model)[0]
    if not hasattr(estimator, "get_params"):
        return []
    settings = estimator.get_params(deep=False)
    listed = ", ".join(f"{name}={_brief(value)}" for name, value in settings.items() if name != "constraints")
    return [f"Fitted by {type(estimator).__name__}({listed})."]


def _brief(value: Any) -> str:
    return textwrap.shorten(getattr(value, "__name__", None) or repr(value), 200, placeholder=" ...")


def _version() -> str:
    try:
        return metadata.version("slimpyomo")
    except metadata.PackageNotFoundError:
        return "(not installed)"
