"""The parts of the report that a lender's validator asks for."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from slimpyomo.cards.layout import Grid, percent_seen
from slimpyomo.cards.score_forms import columns_in_order, signed, span
from slimpyomo.cards.scorecard import Scorecard
from slimpyomo.evaluation import plots
from slimpyomo.evaluation.lending import approvals, cutoff_table, scores_of
from slimpyomo.evaluation.monitoring import drift
from slimpyomo.evaluation.pooling import pooled_places
from slimpyomo.evaluation.report.methods import Names
from slimpyomo.evaluation.report.parts import Gallery, Heading, Part, picture
from slimpyomo.evaluation.scoring import Evaluation

_BANDS = 10


def characteristics(card: Scorecard, names: Names) -> list[Part]:
    table = card.bins()
    if table.empty or table["rows"].isna().any():
        return []
    rows, pictures = [], []
    for column in columns_in_order(card):
        own, name = table[table["column"] == column.name], names.get(column.name, column.name)
        for k, line in enumerate(own.itertuples()):
            figures = [f"{line.rows / own['rows'].sum():.1%}", _shown(line.rate, ".1%"), _shown(line.woe, "z.2f")]
            points = "" if np.isnan(line.points) else signed(int(line.points))
            rows.append(["" if k else name, line.bin, points, *figures, "" if k else f"{own['iv'].sum():.3f}"])

        def draw(source: Scorecard, ax: Axes, name: str = column.name) -> Axes:
            plots.plot_bins(source, name, ax).set_title("", loc="left")
            return ax

        pictures.append(picture(draw, card, name, 4.6))
    header = ["Item", "Value", "Points", "Share of rows", "Bad rate", "Weight of evidence", "Information value"]
    return [Grid(header, rows, labels=2), Gallery(pictures, is_wide=True)]


def reason_codes(card: Scorecard) -> list[Part]:
    used = [
        name for name in card.reason_codes if any(name == one or name.startswith(f"{one} is ") for one in card.inputs)
    ]
    rows = [[name, *card.reason_codes[name]] for name in used]
    note = "An applicant's reasons are the columns that cost the most points against their best bins."
    return [Heading("Reasons", 3), note, Grid(["Item", "Code", "Wording"], rows, labels=3)] if rows else []


def gains(evaluation: Evaluation) -> list[Part]:
    """Pool the scores into tenths, from the safest down. Each line also says what a cutoff at its foot would do."""
    rows = evaluation.predictions.assign(score=scores_of(evaluation)).query("weight > 0")
    by_cutoff, lines = cutoff_table(evaluation), []
    for _, band in rows.groupby(pooled_places(rows, -rows["score"].to_numpy(), _BANDS)):
        low, high, weight = band["score"].min(), band["score"].max(), band["weight"]
        at_the_foot = by_cutoff.iloc[by_cutoff.index.searchsorted(np.round(low, 2))]
        rates = (np.average(band[name], weights=weight) for name in ("risk", "positive"))
        lines.append([span(f"{low:.0f}", f"{high:.0f}"), f"{len(band):,}", *map(percent_seen, (*rates, *at_the_foot))])
    header = [
        "Score",
        "Rows",
        "Predicted bad",
        "Observed bad",
        "Approval rate",
        "Bad rate of the approved",
        "Bads refused",
    ]
    note = "The last three columns are for approving from the lowest score of that line upwards."
    return [Heading("Gains by score"), Grid(header, lines), note]


def decision(evaluation: Evaluation, cutoff: float | None) -> list[Part]:
    rows = evaluation.predictions
    if cutoff is None or "flagged" not in rows:
        return []
    (whole,) = approvals(evaluation, np.zeros(len(rows))).itertuples()
    bad = _shown(whole.bad_rate, ".1%") or "none"
    summary = f"{whole.approval_rate:.1%} of the rows are approved, and {bad} of those are bad."
    parts: list[Part] = [Heading(f"At the cutoff of {cutoff:.6g}"), summary]
    if "group" not in rows or not evaluation._prints_groups:
        return parts
    return [*parts, *approval_grid(approvals(evaluation), evaluation.grouped_by)]


def approval_grid(table: pd.DataFrame, name: str | None) -> list[Grid | str]:
    lines = [
        [
            str(line.Index),
            f"{line.rows:,}",
            *(_shown(rate, ".1%") for rate in (line.approval_rate, line.bad_rate)),
            _shown(line.impact_ratio, ".2f"),
            "" if np.isnan(line.low) else f"{line.low:.2f} to {line.high:.2f}",
        ]
        for line in table.itertuples()
    ]
    header = [
        name or "Group",
        "Rows",
        "Approval rate",
        "Bad rate of the approved",
        "Adverse impact ratio",
        "95% interval",
    ]
    note = "The ratio is to the highest approval rate among groups of 2% of the rows or more."
    note += " By custom, one under 0.8 calls for a closer look."
    return [Grid(header, lines, labels=1), note]


def population_stability(model: object, evaluation: Evaluation) -> list[Part]:
    table = drift(model, evaluation._table, sample_weight=evaluation.predictions["weight"])
    rows = [[line.Index, f"{line.psi:.3f}", line.level] for line in table.dropna(subset="psi").itertuples()]
    return [Heading("Population stability, against the training rows"), Grid(["Item", "PSI", "Shift"], rows, labels=1)]


def _shown(value: float, form: str) -> str:
    return "" if np.isnan(value) else format(value, form)
