"""A score that is added up by hand."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slimpyomo.cards import files, layout, markup, sql
from slimpyomo.cards.bands import Band
from slimpyomo.cards.reasons import additions, rank_reasons
from slimpyomo.cards.rules import BooleanRules, boolean_rules
from slimpyomo.data.checks import number, positive_number, whole_number
from slimpyomo.data.columns import Floats, as_frame, numeric_column, plain
from slimpyomo.data.cuts import Cut
from slimpyomo.errors import InputError, list_some

KINDS = ("risk", "score", "checklist", "any", "list")


@dataclass(frozen=True, repr=False)
class Scorecard:
    """Whole points for a few features.

    A row's total is the sum of its points, and it is predicted positive when ``total + intercept > 0``.
    Its risk is ``logistic(scale * (total + intercept))``. Only on a card of the kind "risk" was that fitted
    as a probability: on the others it merely rises with the total.

    Attributes
    ----------
    points : dict
        The non-zero points, by feature.
    intercept, scale : float
    kind : str
        The family of models that the card belongs to, which decides how it prints.
    classes : tuple
        The negative label, then the positive one.
    outcome : str
        The name of the column that held the labels, if it had one.
    columns : tuple of str
        The training columns in order. They name the columns of an array.
    numeric : tuple of str
        The card's features that were not 0/1 in training. The others are yes/no lines.
    cuts : dict
        For features that were cut from a raw column, how.
    bands : tuple
        The counts behind `risk_table`.
    """

    points: Mapping[str, int]
    intercept: float
    scale: float = field(default=1.0, kw_only=True)
    kind: str = field(default="risk", kw_only=True)
    classes: tuple[Any, Any] = field(default=(0, 1), kw_only=True)
    outcome: str = field(default="", kw_only=True)
    columns: tuple[str, ...] = field(default=(), kw_only=True)
    numeric: tuple[str, ...] = field(default=(), kw_only=True)
    cuts: Mapping[str, Cut] = field(default_factory=dict, kw_only=True)
    bands: tuple[Band, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(f"A card cannot be of the kind {self.kind!r}. Choose from {list_some(KINDS)}.")
        if isinstance(self.classes, str) or len(self.classes) != 2 or self.classes[0] == self.classes[1]:
            raise InputError(f"classes must be a negative and a positive label, not {self.classes!r}.")
        if not isinstance(self.outcome, str):
            raise InputError(f"outcome must be a name, not {self.outcome!r}.")
        for what, names in (("columns", self.columns), ("numeric", self.numeric)):
            if isinstance(names, str | Mapping) or not all(isinstance(name, str) for name in names):
                raise InputError(f"{what} must be a list of names, not {names!r}.")
        points = {str(name): whole_number(p, f"The points of {name!r}") for name, p in self.points.items()}
        intercept = number(self.intercept, "intercept")
        tidy = {
            "points": {name: value for name, value in points.items() if value},
            "intercept": int(intercept) if intercept.is_integer() else intercept,
            "scale": positive_number(self.scale, "scale"),
            "classes": tuple(plain(label) for label in self.classes),
            "columns": tuple(self.columns),
            "numeric": tuple(name for name in self.numeric if points.get(name)),
            "cuts": {name: cut for name, cut in self.cuts.items() if points.get(name)},
            "bands": tuple(self.bands),
        }
        for name, value in tidy.items():
            object.__setattr__(self, name, value)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that the card reads."""
        return tuple(dict.fromkeys(self.cuts[name].column if name in self.cuts else name for name in self.points))

    def total(self, X: Any) -> Floats:
        """Return each row's sum of points, without the intercept. A frame's columns are found by name."""
        frame = self._frame(X)
        totals = np.zeros(len(frame))
        for feature, points in self.points.items():
            totals += points * self._line(frame, feature)
        return totals

    def risk(self, total: Any) -> Floats:
        """Return the risk at a total, or at each of several."""
        log_odds = self.scale * (np.asarray(total, dtype=float) + self.intercept)
        return np.exp(-np.logaddexp(0, -log_odds))

    def predict_proba(self, X: Any) -> Floats:
        """Return two columns: the probability of the negative label, and that of the positive one."""
        risk = self.risk(self.total(X))
        return np.column_stack([1 - risk, risk])

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the positive label where total + intercept > 0, and the negative one elsewhere."""
        mixed = isinstance(self.classes[0], str) != isinstance(self.classes[1], str)
        labels = np.array(self.classes, dtype=object if mixed else None)
        return labels[(self.total(X) + self.intercept > 0).astype(int)]

    def risk_table(self) -> pd.DataFrame:
        """Return the totals that occur in the training rows, with their risk, count and observed risk.

        Past 1,000 distinct totals, neighbours share a line, which then runs from `total` to `last_total`.
        Only a card of the kind "risk" has the column `risk`.
        """
        bands = pd.DataFrame(self.bands, columns=list(Band._fields))
        table = pd.DataFrame(
            {
                "total": bands["low"],
                "last_total": bands["high"],
                "risk": self.risk(bands["low"]),
                "rows": bands["rows"],
                "weight": bands["weight"],
                "observed": bands["positive_weight"] / bands["weight"],
            }
        )
        return table if self.kind == "risk" else table.drop(columns="risk")

    def reasons(self, X: Any, top: int = 3) -> pd.DataFrame:
        """Return the lines that add the most to each row's total, as `reason_1`, `points_1`, `reason_2` and so on.

        A yes/no line with negative points counts against the rows that do not meet it, as "not (line)".
        In a decision list, the only reason is the entry that decides for the positive label.
        A row with fewer than `top` reasons has missing values for the rest.
        """
        frame = self._frame(X)
        added = additions(self, {name: self._line(frame, name) for name in self.points})
        return rank_reasons(added, frame.index, whole_number(top, "top", 1, 1000))

    def rules(self) -> BooleanRules:
        """Return the shortest AND/OR rules that predict as this card does. Its items must be yes/no."""
        return boolean_rules(self)

    def to_sql(self, table: str | tuple[str, ...] = "data", *, dialect: str = "sqlite") -> str:
        """Return a query for the table's rows with `card_total`, `card_prediction` and, for a risk score, `card_risk`.

        They are NULL for a row that `predict` would refuse for a missing or unreadable value.

        Parameters
        ----------
        table : str or tuple
            A name, or (schema, name). It is quoted.
        dialect : {"sqlite", "postgresql"}
        """
        return sql.as_sql(self, table, dialect)

    def to_markdown(self) -> str:
        """Return the printed card as Markdown, with pipe tables."""
        return markup.as_markdown(layout.sections(self))

    def to_latex(self) -> str:
        """Return the printed card as a LaTeX fragment that needs no package."""
        return markup.as_latex(layout.sections(self))

    def save(self, path: files.FilePath) -> None:
        """Write the card as JSON, for `slimpyomo.load`."""
        if not _are_plain(self.classes):
            raise InputError(f"Cannot save the labels {self.classes!r}. Use text, numbers or booleans as labels.")
        files.write_card(path, asdict(self) | {"bands": [band._asdict() for band in self.bands]})

    def __str__(self) -> str:
        return layout.as_text(layout.sections(self))

    def __repr__(self) -> str:
        return f"Scorecard({self.points}, intercept={self.intercept}, scale={self.scale:g}, kind={self.kind!r})"

    def _repr_html_(self) -> str:
        return layout.as_html(layout.sections(self))

    def _frame(self, X: Any) -> pd.DataFrame:
        frame = as_frame(X)
        if not hasattr(X, "columns"):
            names = self.columns or tuple(self.points)
            if frame.shape[1] != len(names):
                raise InputError(
                    f"X has {frame.shape[1]} columns, but the card expects {len(names)}: {list_some(names)}. "
                    "Pass those in order, or a DataFrame with names."
                )
            frame.columns = list(names)
        absent = [name for name in self.inputs if name not in frame.columns]
        if absent:
            raise InputError(f"The card needs the column {list_some(absent)}, which X lacks. Add it, or rename it.")
        return frame

    def _line(self, frame: pd.DataFrame, feature: str) -> Floats:
        if feature in self.cuts:
            return self.cuts[feature](frame[self.cuts[feature].column])
        return numeric_column(frame[feature], f"Column {feature!r}")


def load(path: files.FilePath) -> Scorecard:
    """Read a card that `Scorecard.save` wrote. Loading runs no code from the file."""
    fields = files.read_card(path)
    try:
        return Scorecard(
            fields["points"],
            fields["intercept"],
            scale=fields["scale"],
            kind=fields["kind"],
            classes=_checked_labels(fields["classes"]),
            outcome=fields["outcome"],
            columns=fields["columns"],
            numeric=fields["numeric"],
            cuts={name: Cut(**cut) for name, cut in fields["cuts"].items()},
            bands=tuple(_checked_band(Band(**band)) for band in fields["bands"]),
        )
    except KeyError as error:
        raise files.damaged(path, f"it lacks the field {error}") from error
    except (InputError, TypeError, AttributeError, OverflowError) as error:
        raise files.damaged(path, str(error).rstrip(".")) from error


def _are_plain(labels: Iterable[Any]) -> bool:
    return all(isinstance(label, str | int | float) for label in labels)


def _checked_labels(classes: Any) -> Any:
    if not isinstance(classes, list) or not _are_plain(classes):
        raise InputError(f"its labels are {classes!r}")
    return classes


def _checked_band(band: Band) -> Band:
    for name, value in band._asdict().items():
        number(value, f"A band's {name}")
    whole_number(band.rows, "A band's rows", low=1)
    number(band.high, "A band's high", low=band.low)
    number(band.positive_weight, "A band's positive_weight", 0, positive_number(band.weight, "A band's weight"))
    return band
