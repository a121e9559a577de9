"""Whether new rows are still like the training rows, judged from the counts that a card holds."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from slimpyomo.cards.bands import coarsen
from slimpyomo.cards.card import Card
from slimpyomo.cards.columns import Column
from slimpyomo.cards.score_forms import span
from slimpyomo.cards.staged_card import StagedCard
from slimpyomo.data.columns import Floats, as_frame
from slimpyomo.data.raw import RawColumn
from slimpyomo.data.targets import read_weights
from slimpyomo.errors import InputError, list_some
from slimpyomo.evaluation.fitted import card_of, unwrap
from slimpyomo.evaluation.intervals import effective_rows
from slimpyomo.evaluation.sample import group_column
from slimpyomo.warning_classes import CardWarning

NOTICEABLE_PSI, LARGE_PSI = 0.1, 0.25  # by the custom of credit scoring
_CHANCE_OF_A_FALSE_ALARM = 0.01
_LEVELS = ["stable", "moderate", "large"]
_MOST_TOTALS, _MOST_PERIODS = 30, 400
_ROWS_IN_AN_EMPTY_BIN = 0.5


class _Shift(NamedTuple):
    counts: pd.DataFrame  # by bin: training, new
    points: float = np.nan
    risk: float = np.nan


def drift(model: Any, X: Any, *, sample_weight: Any = None, by: Any = None) -> pd.DataFrame:
    """Compare new rows with the training rows, by their total and by each column on the card. No labels are needed.

    Parameters
    ----------
    model : card, result or fitted estimator
    X : DataFrame or array
        A row with a gap that the card would refuse counts under "no total", and under "missing" in that column.
    sample_weight : array-like, optional
        The weights of the new rows. The training rows count with the weights that they were fitted with.
    by : str or array-like, optional
        Each row's period, or the column that holds it. The table is then indexed by period first.

    Returns
    -------
    DataFrame
        A line for "total" and for each column: the population stability index `psi` over the printed bins; the
        `p_value` of so large an index by chance; `alarm`, if the index is 0.25 or more and the p-value under 0.01;
        `points_shift`, the change in mean points; and for the total, `risk_shift`, the change in mean risk.
        `level` is "stable" under 0.1, "moderate" under 0.25, and else "large".
        ``attrs["counts"]`` has the weight of the training and of the new rows in each bin.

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
    weights = read_weights(sample_weight, len(frame))
    if uncounted := [name for name, column in card._columns.items() if not _has_its_weights(card, column)]:
        message = f"The card was saved without counts for {list_some(uncounted)}. slimpyomo.recalibrate adds them."
        warnings.warn(message, CardWarning, stacklevel=2)
    if by is None:
        return _compared(card, frame, weights)
    periods = _periods(group_column(by, as_frame(X, needed=())))
    tables = {
        period: _compared(card, frame[rows], weights[rows]) for period, rows in periods.items() if weights[rows].any()
    }
    counts = {period: table.attrs.pop("counts") for period, table in tables.items()}
    table = pd.concat(tables, names=[by if isinstance(by, str) else "period", None])
    table.attrs["counts"] = counts
    return table


def _periods(column: RawColumn) -> dict[Any, np.ndarray]:
    """Return each period's rows, in order. Text such as "Jan" has none of its own, so it keeps that of the table."""
    if column.missing.any():
        raise InputError(
            f"The period is missing in row {column.first_row(column.missing)}. Fill it in, or drop the row."
        )
    values = column.series
    is_text = not isinstance(values.dtype, pd.CategoricalDtype) and pd.api.types.infer_dtype(values).startswith(
        ("string", "mixed")
    )
    is_year_first = is_text and values.astype(str).str.fullmatch(r"\d{4}(\D?(\d\d|[QH]\d))*").all()
    codes, periods = pd.factorize(values.astype(str) if is_text else values, sort=not is_text or is_year_first)
    if len(periods) > _MOST_PERIODS:
        raise InputError(f"There are {len(periods):,} periods, and the limit is {_MOST_PERIODS}. Pool them by month.")
    return {period: codes == k for k, period in enumerate(periods)}


def _compared(card: Card, frame: pd.DataFrame, weights: Floats) -> pd.DataFrame:
    columns = {name: RawColumn(name, frame[name]) for name in card.inputs}
    shifts = {"total": _of_total(card, frame, columns, weights)}
    for name, column in columns.items():
        shifts["total (column)" if name == "total" else name] = _of_column(card, card._columns[name], column, weights)
    trained_on = max([0, *(counts.effective_rows for counts in card.counts.values())]) or sum(
        b.rows for b in card.bands
    )
    sizes = np.array([trained_on, effective_rows(weights)])
    table = pd.DataFrame([_index(shift.counts, sizes) for shift in shifts.values()], list(shifts), ["psi", "p_value"])
    table["alarm"] = (table["psi"] >= LARGE_PSI) & (table["p_value"] < _CHANCE_OF_A_FALSE_ALARM)
    table[["points_shift", "risk_shift"]] = [shift[1:] for shift in shifts.values()]
    table["level"] = pd.cut(table["psi"], [-np.inf, NOTICEABLE_PSI, LARGE_PSI, np.inf], right=False, labels=_LEVELS)
    table.attrs["counts"] = {name: shift.counts.to_dict("index") for name, shift in shifts.items()}
    return table


def _of_total(card: Card, frame: pd.DataFrame, columns: dict[str, RawColumn], weights: Floats) -> _Shift:
    """A total that no training row had joins the nearest band."""
    has_total = ~np.any(
        [
            np.zeros(len(frame), np.bool_),
            *(columns[name].missing for name, one in card._columns.items() if one.is_required),
        ],
        0,
    )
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


def _has_its_weights(card: Card, column: Column) -> bool:
    """A weighted card of an early release holds only the rows of each bin."""
    of_a_row = np.array([band.weight / band.rows for band in card.bands])
    return column.is_counted and (bool(column.counts and column.counts.weights) or np.allclose(of_a_row, of_a_row[0]))


def _of_column(card: Card, column: Column, values: RawColumn, weights: Floats) -> _Shift:
    if not _has_its_weights(card, column):
        return _Shift(_counts([], [], []))
    bins = column.all_bins
    other, *new = np.bincount(column.place(values) + 1, weights, len(bins) + 1)
    training = np.array([one.weight for one in bins])
    counts = _counts([*(one.label for one in bins), "other"], [*training, 0], [*new, other])
    if not column.points or column.is_number:
        return _Shift(counts)
    shift = np.divide(new, weights.sum()) - training / training.sum()
    return _Shift(counts, float(shift @ [one.points for one in bins]))


def _counts(labels: list[str], training: Any, new: Any) -> pd.DataFrame:
    counts = pd.DataFrame({"training": training, "new": new}, labels, dtype=float).groupby(level=0, sort=False).sum()
    return counts[counts.any(axis=1)]


def _index(counts: pd.DataFrame, sizes: Floats) -> tuple[float, float]:
    """If nothing has changed, the index times a sample size is about chi-square (Yurdakul and Naranjo, 2020)."""
    if counts.empty:
        return np.nan, np.nan
    before, after = np.maximum((counts / counts.sum()).to_numpy(), _ROWS_IN_AN_EMPTY_BIN / sizes).T
    index = float((after - before) @ np.log(after / before))
    return index, float(stats.chi2.sf(index / (1 / sizes).sum(), max(len(counts) - 1, 1)))


def _risks(card: Card, totals: Floats) -> Floats:
    """A card that only says yes or no has none."""
    outputs = card._outputs(totals)
    if isinstance(card, StagedCard):
        return card._outcome.usual_risk(outputs)
    return outputs.get("risk", np.full(len(totals), np.nan))
