"""Whether new rows are still like the training rows, judged from the counts that a card holds."""

import warnings
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from slimpyomo.cards.bands import coarsen
from slimpyomo.cards.card import Card
from slimpyomo.cards.column_bands import bands_of, places_in_bands
from slimpyomo.cards.grade_card import GradeCard
from slimpyomo.cards.score_forms import span
from slimpyomo.cards.survival_card import SurvivalCard
from slimpyomo.data.columns import Floats
from slimpyomo.data.outcomes import read_weights
from slimpyomo.data.raw import RawColumn
from slimpyomo.errors import InputError, list_some
from slimpyomo.evaluation.fitted import card_of, unwrap
from slimpyomo.evaluation.intervals import effective_rows
from slimpyomo.warning_classes import CardWarning

NOTICEABLE_PSI, LARGE_PSI = 0.1, 0.25  # by the custom of credit scoring
_CHANCE_OF_A_FALSE_ALARM = 0.01
_MOST_TOTALS = 30
_ROWS_IN_AN_EMPTY_BAND = 0.5


class _Shift(NamedTuple):
    counts: pd.DataFrame  # by band: training, new
    points: float = np.nan
    risk: float = np.nan


def drift(model: Any, X: Any, *, sample_weight: Any = None) -> pd.DataFrame:
    """Compare new rows with the training rows, by their total and by each column on the card. No labels are needed.

    Parameters
    ----------
    model : card, result or fitted estimator
    X : DataFrame or array
        A row with a gap that the card would refuse counts under "no total", and under "missing" in that column.
    sample_weight : array-like, optional
        The weights of the new rows. The training rows count with the weights that they were fitted with.

    Returns
    -------
    DataFrame
        A line for "total" and for each column: the population stability index `psi` over the printed bands; the
        `p_value` of so large an index by chance; `alarm`, if the index is 0.25 or more and the p-value under 0.01;
        `points_shift`, the change in mean points; and for the total, `risk_shift`, the change in mean risk.
        ``attrs["counts"]`` has the weight of the training and of the new rows in each band.

    Examples
    --------
    >>> import slimpyomo as sp
    >>> from sklearn.datasets import load_diabetes
    >>> from slimpyomo import evaluation as ev
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> score = sp.RiskScoreClassifier(2).fit(X, y > 140)
    >>> ev.drift(score, X.assign(bmi=X["bmi"] + 5))["alarm"].to_dict()
    {'total': True, 'bmi': True, 's5': False}
    """
    card = card_of(model)
    if not card.bands:
        raise InputError(
            "This card holds no counts of training rows, as it was typed in or edited. "
            "Give it some with slimpyomo.recalibrate or slimpyomo.refit."
        )
    if not len(frame := card._frame(unwrap(model, X)[1])):
        raise InputError("X has no rows. Pass some.")
    columns = {name: RawColumn(name, frame[name]) for name in card.inputs}
    weights = read_weights(sample_weight, len(frame))
    if uncounted := [name for name in columns if _training_weights(card, name) is None]:
        message = f"The card was saved without counts for {list_some(uncounted)}. slimpyomo.recalibrate adds them."
        warnings.warn(message, CardWarning, stacklevel=2)
    shifts = {"total": _of_total(card, frame, columns, weights)}
    for name, column in columns.items():
        shifts["total (column)" if name == "total" else name] = _of_column(card, column, weights)
    trained_on = max([0, *(counts.effective_rows for counts in card.counts.values())]) or sum(
        b.rows for b in card.bands
    )
    sizes = np.array([trained_on, effective_rows(weights)])
    table = pd.DataFrame([_index(shift.counts, sizes) for shift in shifts.values()], list(shifts), ["psi", "p_value"])
    table["alarm"] = (table["psi"] >= LARGE_PSI) & (table["p_value"] < _CHANCE_OF_A_FALSE_ALARM)
    table[["points_shift", "risk_shift"]] = [shift[1:] for shift in shifts.values()]
    table.attrs["counts"] = {name: shift.counts.to_dict("index") for name, shift in shifts.items()}
    return table


def _of_total(card: Card, frame: pd.DataFrame, columns: dict[str, RawColumn], weights: Floats) -> _Shift:
    """A total that no training row had joins the nearest band."""
    has_total = ~np.any([np.zeros(len(frame), np.bool_), *(columns[name].missing for name in card._needed_inputs)], 0)
    totals, scored = card.total(frame[list(card.inputs)][has_total]), weights[has_total]
    bands = coarsen(card.bands, _MOST_TOTALS, ())
    low, high, _, training, _ = np.array(bands).T
    new = np.bincount(np.searchsorted((high[:-1] + low[1:]) / 2, totals), scored, len(bands))
    labels = [span(f"{band.low + 0:.10g}", f"{band.high + 0:.10g}") for band in bands]
    counts = _counts([*labels, "no total"], [*training, 0], [*new, weights[~has_total].sum()])
    if not scored.any():
        return _Shift(counts)
    low, high, _, training, _ = np.array(card.bands).T
    before = (low + high) / 2
    return _Shift(
        counts,
        np.average(totals, weights=scored) - np.average(before, weights=training),
        np.average(_risks(card, totals), weights=scored) - np.average(_risks(card, before), weights=training),
    )


def _training_weights(card: Card, column: str) -> Floats | None:
    """Return the weight in each band of a column. A weighted card of an early release holds only its rows."""
    if (held := card.counts.get(column)) is None:
        return None
    if held.weights:
        return np.array(held.weights)
    of_a_row = np.array([band.weight / band.rows for band in card.bands])
    return (
        of_a_row[0] * np.array([rows for rows, _ in held.bands.values()])
        if np.allclose(of_a_row, of_a_row[0])
        else None
    )


def _of_column(card: Card, column: RawColumn, weights: Floats) -> _Shift:
    if (training := _training_weights(card, column.name)) is None:
        return _Shift(_counts([], [], []))
    held = card.counts[column.name]
    cuts = card._band_cuts(column.name, held.edges)
    labels, place = places_in_bands(cuts, column, held.is_whole)
    if len(training) != len(labels):  # they were made for other categories
        return _Shift(_counts([], [], []))
    other, *new = np.bincount(place + 1, weights, len(labels) + 1)
    whole = sum(band.weight for band in card.bands)
    unbanded = whole * round(1 - training.sum() / whole, 9)
    counts = _counts([*labels, "other"], [*training, unbanded], [*new, other])
    points = getattr(card, "points", None)
    if points is None or held.edges:
        return _Shift(counts)
    own = [points[name] for name in card._cuts_of(column.name) or [column.name]]
    by_band = [np.dot(own, band.met) for band in bands_of([replace(cut, if_missing="zero") for cut in cuts])]
    return _Shift(counts, float((np.divide(new, weights.sum()) - training / training.sum()) @ by_band))


def _counts(labels: list[str], training: Any, new: Any) -> pd.DataFrame:
    counts = pd.DataFrame({"training": training, "new": new}, labels, dtype=float).groupby(level=0, sort=False).sum()
    return counts[counts.any(axis=1)]


def _index(counts: pd.DataFrame, sizes: Floats) -> tuple[float, float]:
    """If nothing has changed, the index times a sample size is about chi-square (Yurdakul and Naranjo, 2020)."""
    if counts.empty:
        return np.nan, np.nan
    before, after = np.maximum((counts / counts.sum()).to_numpy(), _ROWS_IN_AN_EMPTY_BAND / sizes).T
    index = float((after - before) @ np.log(after / before))
    return index, float(stats.chi2.sf(index / (1 / sizes).sum(), max(len(counts) - 1, 1)))


def _risks(card: Any, totals: Floats) -> Floats:
    """The risk by the last horizon, or of the middle grade or higher. A card that only says yes or no has none."""
    if isinstance(card, GradeCard):
        return card._probabilities(totals)[:, len(card.classes) // 2 :].sum(axis=1)
    return card.risk(totals) if isinstance(card, SurvivalCard) or card.kind == "risk" else np.full(len(totals), np.nan)
