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
from slimpyomo.data.raw import RawColumn
from slimpyomo.errors import InputError, list_some
from slimpyomo.evaluation.fitted import card_of, unwrap
from slimpyomo.warning_classes import CardWarning

NOTICEABLE_PSI, LARGE_PSI = 0.1, 0.25  # by the custom of credit scoring
_CHANCE_OF_A_FALSE_ALARM = 0.01
_MOST_TOTALS = 30
_ROWS_IN_AN_EMPTY_BAND = 0.5


class _Shift(NamedTuple):
    counts: pd.DataFrame  # by band: training, new
    points: float = np.nan
    risk: float = np.nan


def drift(model: Any, X: Any) -> pd.DataFrame:
    """Compare new rows with the training rows, by their total and by each column on the card. No labels are needed.

    Parameters
    ----------
    model : card, result or fitted estimator
    X : DataFrame or array
        A row with a gap that the card would refuse counts under "no total", and under "missing" in that column.

    Returns
    -------
    DataFrame
        A line for "total" and for each column: the population stability index `psi` over the printed bands; the
        `p_value` of so large an index by chance; `alarm`, if the index is 0.25 or more and the p-value under 0.01;
        `points_shift`, the change in mean points; and for the total, `risk_shift`, the change in mean risk.
        ``attrs["counts"]`` has the training and the new rows in each band. Rows are counted without weights.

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
    if uncounted := [name for name in columns if name not in card.counts]:
        message = f"The card was saved without counts for {list_some(uncounted)}. slimpyomo.recalibrate adds them."
        warnings.warn(message, CardWarning, stacklevel=2)
    shifts = {"total": _of_total(card, frame, columns)}
    for name, column in columns.items():
        shifts["total (column)" if name == "total" else name] = _of_column(card, column)
    table = pd.DataFrame([_index(shift.counts) for shift in shifts.values()], list(shifts), ["psi", "p_value"])
    table["alarm"] = (table["psi"] >= LARGE_PSI) & (table["p_value"] < _CHANCE_OF_A_FALSE_ALARM)
    table[["points_shift", "risk_shift"]] = [shift[1:] for shift in shifts.values()]
    table.attrs["counts"] = {name: shift.counts.to_dict("index") for name, shift in shifts.items()}
    return table


def _of_total(card: Card, frame: pd.DataFrame, columns: dict[str, RawColumn]) -> _Shift:
    """A total that no training row had joins the nearest band."""
    gaps = [columns[name].missing for name in card._needed_inputs]
    totals = card.total(frame[list(card.inputs)][~np.any([np.zeros(len(frame), np.bool_), *gaps], axis=0)])
    bands = coarsen(card.bands, _MOST_TOTALS, ())
    low, high, training = np.array(bands)[:, :3].T
    new = np.bincount(np.searchsorted((high[:-1] + low[1:]) / 2, totals), minlength=len(bands))
    labels = [span(f"{band.low + 0:.10g}", f"{band.high + 0:.10g}") for band in bands]
    counts = _counts([*labels, "no total"], [*training, 0], [*new, len(frame) - len(totals)])
    if not len(totals):
        return _Shift(counts)
    low, high, training = np.array(card.bands)[:, :3].T
    before = (low + high) / 2
    return _Shift(
        counts,
        totals.mean() - np.average(before, weights=training),
        _risks(card, totals).mean() - np.average(_risks(card, before), weights=training),
    )


def _of_column(card: Card, column: RawColumn) -> _Shift:
    if (held := card.counts.get(column.name)) is None:
        return _Shift(_counts([], [], []))
    cuts = card._band_cuts(column.name, held.edges)
    labels, place = places_in_bands(cuts, column, held.is_whole)
    if len(training := [rows for rows, _ in held.bands.values()]) != len(labels):  # they were made for other categories
        return _Shift(_counts([], [], []))
    other, *new = np.bincount(place + 1, minlength=len(labels) + 1)
    counts = _counts(
        [*labels, "other"], [*training, sum(band.rows for band in card.bands) - sum(training)], [*new, other]
    )
    points = getattr(card, "points", None)
    if points is None or held.edges:
        return _Shift(counts)
    own = [points[name] for name in card._cuts_of(column.name) or [column.name]]
    by_band = [np.dot(own, band.met) for band in bands_of([replace(cut, if_missing="zero") for cut in cuts])]
    return _Shift(counts, float((np.divide(new, len(place)) - np.divide(training, sum(training))) @ by_band))


def _counts(labels: list[str], training: Any, new: Any) -> pd.DataFrame:
    counts = pd.DataFrame({"training": training, "new": new}, labels, dtype=int).groupby(level=0, sort=False).sum()
    return counts[counts.any(axis=1)]


def _index(counts: pd.DataFrame) -> tuple[float, float]:
    """If nothing has changed, the index times a sample size is about chi-square (Yurdakul and Naranjo, 2020)."""
    if counts.empty:
        return np.nan, np.nan
    rows = counts.sum().to_numpy()
    before, after = (counts.to_numpy().clip(_ROWS_IN_AN_EMPTY_BAND) / rows).T
    index = float((after - before) @ np.log(after / before))
    return index, float(stats.chi2.sf(index / (1 / rows).sum(), max(len(counts) - 1, 1)))


def _risks(card: Any, totals: Floats) -> Floats:
    """The risk by the last horizon, or of the middle grade or higher. A card that only says yes or no has none."""
    if isinstance(card, GradeCard):
        return card._probabilities(totals)[:, len(card.classes) // 2 :].sum(axis=1)
    return card.risk(totals) if isinstance(card, SurvivalCard) or card.kind == "risk" else np.full(len(totals), np.nan)
