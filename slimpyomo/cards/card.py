"""What every card does: read raw rows, predict from a total, print, export and save."""

import hashlib
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slimpyomo.cards import files, layout, markup, sql
from slimpyomo.cards.bands import Band, Bands
from slimpyomo.cards.column_bands import ColumnCounts, count_bands
from slimpyomo.cards.formulas import Formula, Steps
from slimpyomo.cards.protocols import Score
from slimpyomo.data.checks import number
from slimpyomo.data.columns import Floats, as_frame, as_rows, numeric_column, plain
from slimpyomo.data.cuts import Cut
from slimpyomo.data.dataset import Dataset
from slimpyomo.data.raw import RawColumn, category_key
from slimpyomo.errors import InputError, list_some

_FROM_TRAINING_ROWS = {"bands": tuple, "counts": dict, "observed": tuple, "coverage": tuple}


@dataclass(frozen=True, repr=False, kw_only=True)
class Card(ABC):
    """A fitted model that predicts from a row's total.

    Attributes
    ----------
    kind : str
        The family of models that the card belongs to, which decides how it prints.
    classes : tuple
        The negative label, then the positive one.
    outcome : str
        The name of the column that held the labels, if it had one.
    columns : tuple of str
        The training columns in order. They name the columns of an array.
    cuts : dict
        For features that were cut from a raw column, how.
    bands : tuple
        The training rows, counted by their total.
    counts : dict
        By column, the training rows and events in each band of its values.

    Notes
    -----
    All counts of training rows are empty once the card has been changed so that they no longer hold.
    """

    KINDS: ClassVar[tuple[str, ...]]

    kind: str
    classes: tuple[Any, ...] = (0, 1)
    outcome: str = ""
    columns: tuple[str, ...] = ()
    cuts: Mapping[str, Cut] = field(default_factory=dict)
    bands: tuple[Band, ...] = ()
    counts: Mapping[str, ColumnCounts] = field(default_factory=dict)

    if not TYPE_CHECKING:  # which would let any attribute pass

        def __getattribute__(self, name: str) -> Any:
            """The points and the cuts are plain dicts, so an edit shows only when the counts are read."""
            if name in _FROM_TRAINING_ROWS and self._is_edited:
                return _FROM_TRAINING_ROWS[name]()
            return object.__getattribute__(self, name)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"counts": {}} | state)  # which a pickle may be too old to have
        self._stamp_bands()

    @property
    @abstractmethod
    def features(self) -> tuple[str, ...]:
        """The features on the card."""

    @abstractmethod
    def total(self, X: Any) -> Floats:
        """Return each row's total. A frame's columns are found by name."""

    @abstractmethod
    def predict(self, X: Any) -> NDArray[Any]: ...

    @abstractmethod
    def sections(self) -> list[layout.Section]:
        """Return the printed card as paragraphs and tables."""

    @abstractmethod
    def _sql_terms(self, line: Mapping[str, str]) -> list[str]:
        """Return the terms of the total, given each feature as an SQL expression."""

    @abstractmethod
    def _outputs(self, totals: Floats) -> dict[str, Any]:
        """Return, by name, all that the card says of rows with these totals."""

    @abstractmethod
    def _formulas(self) -> dict[str, Formula]:
        """Return the same as formulas of the total."""

    @abstractmethod
    def _meaning(self, line: Mapping[str, Any]) -> list[Any]:
        """Return, as JSON, all that the counts of training rows depend on, given each feature's test."""

    @property
    def _edges(self) -> tuple[float, ...]:
        """The totals that no band may straddle."""
        return ()

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that the card reads."""
        return tuple(dict.fromkeys(self.cuts[name].column if name in self.cuts else name for name in self.features))

    def to_sql(self, table: str | tuple[str, ...] = "data", *, dialect: str = "sqlite") -> str:
        """Export the card as a query, which returns a table's rows with `card_total` and what the card makes of it.

        That is `card_prediction`; for a risk score also `card_risk`, `card_flag` if it has a decision total, and
        `card_score` if it has a credit scale; for grades also `card_probability_<grade>`; and for survival just
        `card_risk_by_<horizon>`.
        They are NULL for a row that `predict` would refuse for a missing or unreadable value.

        Parameters
        ----------
        table : str or tuple
            A name, or (schema, name). It is quoted.
        dialect : {"sqlite", "postgresql"}

        Returns
        -------
        str
            One SELECT statement.
        """
        return sql.as_sql(self, table, dialect, self._sql_terms, self._formulas())

    def to_markdown(self) -> str:
        """Export the printed card as Markdown.

        Returns
        -------
        str
            Text with pipe tables.
        """
        return markup.as_markdown(self.sections())

    def to_latex(self) -> str:
        """Export the printed card as LaTeX.

        Returns
        -------
        str
            A fragment that needs no package.
        """
        return markup.as_latex(self.sections())

    def save(self, path: files.FilePath) -> None:
        """Write the card as JSON, for `slimpyomo.load`.

        Parameters
        ----------
        path : str or path
            The file is written whole or not at all.
        """
        if not are_plain(self.classes):
            raise InputError(f"Cannot save the labels {self.classes!r}. Use text, numbers or booleans as labels.")
        files.write_card(path, replace(self))  # which checks it as `load` will

    def __str__(self) -> str:
        return layout.as_text(self.sections())

    def _repr_html_(self) -> str:
        return layout.as_html(self.sections())

    def _settle(self, **own: Any) -> None:
        """Set a subclass's checked fields, then check and tidy the common ones."""
        if self.kind not in self.KINDS:
            raise InputError(f"A card cannot be of the kind {self.kind!r}. Choose from {list_some(self.KINDS)}.")
        count = max(2, len(self.classes)) if self.kind == "ordinal" else 2
        if isinstance(self.classes, str) or not len(self.classes) == len(set(self.classes)) == count:
            wanted = "distinct grades" if self.kind == "ordinal" else "a negative and a positive label"
            raise InputError(f"classes must be {wanted}, not {self.classes!r}.")
        if not isinstance(self.outcome, str):
            raise InputError(f"outcome must be a name, not {self.outcome!r}.")
        vars(self).update(own)
        features = set(self.features)
        for cut in (self.cuts[name] for name in features & self.cuts.keys()):
            cut.require_order()
        vars(self).update(
            classes=tuple(plain(label) for label in self.classes),
            columns=checked_names(self.columns, "columns"),
            cuts={name: cut for name, cut in self.cuts.items() if name in features},
        )
        self._stamp_bands()

    def _stamp_bands(self) -> None:
        """Take bands that name no card to be this one's. `dataclasses.replace` hands on those of the old card."""
        if not isinstance(bands := vars(self)["bands"], Bands):
            vars(self)["bands"] = Bands.of(bands, self._fingerprint) if bands else ()

    @property
    def _is_edited(self) -> bool:
        return isinstance(bands := vars(self)["bands"], Bands) and bands.counted_for != self._fingerprint

    @property
    def _fingerprint(self) -> str:
        """Saved files hold this, so it must never change. Labels may be renamed, but not exchanged."""
        tests = {
            name: [
                cut.column,
                cut.test,
                *([*map(category_key, part)] for part in (cut.values, cut.levels, cut.special)),
            ]
            for name, cut in self.cuts.items()
        }
        order = sorted(range(len(self.classes)), key=lambda k: str(self.classes[k]))
        meaning = self._meaning({name: tests.get(name, [name]) for name in self.features})
        return hashlib.sha256(json.dumps([order, meaning]).encode()).hexdigest()[:16]

    @property
    def _needed_inputs(self) -> set[str]:
        """The columns without which a row has no total."""
        strict = {cut.column for cut in self.cuts.values() if cut.compares and cut.if_missing == "error"}
        return strict | (set(self.features) - self.cuts.keys())

    def _cuts_of(self, column: str) -> dict[str, Cut]:
        return {name: cut for name in self.features if (cut := self.cuts.get(name)) and cut.column == column}

    def _band_cuts(self, column: str, edges: Sequence[float]) -> list[Cut]:
        """Return the cuts by which a column is counted: its own, or else at these edges, or else into yes and no."""
        at_edges = [Cut(column, ">=", edge) for edge in edges]
        return list(self._cuts_of(column).values()) or at_edges or [Cut(column, "=", 1, known=(0, 1))]

    def _counted_by_column(self, data: Dataset) -> Self:
        """Return the card with `counts`, for the columns that the data holds as they were before any cut."""
        counts, counted = {}, data.sample_weight > 0
        for name in self.inputs:
            if data.raw is not None:
                column = RawColumn(name, data.raw[name][counted])
            elif name in data.features:
                column = RawColumn(
                    name, pd.Series(data.merged.X[data.merged.index[counted], data.features.index(name)])
                )
            else:
                continue
            edges = _deciles(column.numbers) if name in getattr(self, "numeric", ()) else ()
            counts[name] = count_bands(
                self._band_cuts(name, edges), column, data.y[counted], data.sample_weight[counted], edges
            )
        return replace(self, counts=counts)

    def _frame(self, X: Any) -> pd.DataFrame:
        frame = as_frame(X := as_rows(X), self.inputs)
        if not hasattr(X, "columns"):
            names = self.columns or self.inputs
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


@dataclass(frozen=True, repr=False, kw_only=True)
class YesNoCard(Card):
    """A card that predicts the positive label where a row's total is above its `boundary`."""

    @property
    @abstractmethod
    def boundary(self) -> float:
        """The highest total that gets the negative label."""

    def predict(self, X: Any) -> NDArray[Any]:
        """Label rows.

        Parameters
        ----------
        X : DataFrame or 2-D array
            As in `total`.

        Returns
        -------
        array
            The positive label where the total is above `boundary`, and the negative one elsewhere.
        """
        return YesNoCard._outputs(self, self.total(X))["prediction"]

    @property
    def _edges(self) -> tuple[float, ...]:
        return (self.boundary,)

    def _outputs(self, totals: Floats) -> dict[str, Any]:
        return {"prediction": as_labels(self.classes)[(totals > self.boundary).astype(int)]}

    def _formulas(self) -> dict[str, Formula]:
        return {"prediction": Steps([self.boundary], self.classes, strictly=True)}


def _deciles(values: Floats) -> tuple[float, ...]:
    return tuple(np.unique(np.quantile(values, np.arange(1, 10) / 10, method="inverted_cdf")).tolist())


def as_labels(classes: Sequence[Any]) -> NDArray[Any]:
    """Return the labels as an array in which numbers stay numbers."""
    return np.array(classes, dtype=object if len({isinstance(label, str) for label in classes}) > 1 else None)


def checked_intercept(value: Any) -> float:
    """Return a number that may be infinite. A file has that as text, since JSON has no such number."""
    return float(value) if value in ("inf", "-inf", math.inf, -math.inf) else number(value, "Each intercept")


def are_plain(labels: Iterable[Any]) -> bool:
    return all(isinstance(label, str | int | float) for label in labels)


def checked_names(names: Any, what: str) -> tuple[str, ...]:
    if isinstance(names, str | Mapping) or not all(isinstance(name, str) for name in names):
        raise InputError(f"{what} must be a list of names, not {names!r}.")
    return tuple(names)


def positive_outcome(card: Card | Score) -> str:
    return f"{card.outcome} = {card.classes[1]!r}" if card.outcome else repr(card.classes[1])


def heading(title: str, card: Card | Score) -> str:
    return f"{title} for {positive_outcome(card)} (against {card.classes[0]!r})"
