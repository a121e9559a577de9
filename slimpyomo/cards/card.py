"""What every card does: read raw rows, predict from a total, print, export and save."""

import hashlib
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import pandas as pd
from numpy.typing import NDArray

from slimpyomo.cards import files, layout, markup, sql
from slimpyomo.cards.bands import Band, Bands
from slimpyomo.cards.bins import ColumnCounts
from slimpyomo.cards.columns import Column
from slimpyomo.cards.frozen import Frozen
from slimpyomo.cards.reasons import Reason
from slimpyomo.cards.sql_reasons import MOST_REASONS, Ranking
from slimpyomo.data.checks import integer, number
from slimpyomo.data.columns import Floats, as_frame, as_rows, numeric_column, plain
from slimpyomo.data.cuts import Cut
from slimpyomo.data.dataset import Dataset
from slimpyomo.data.raw import RawColumn, category_key
from slimpyomo.errors import InputError, list_some
from slimpyomo.outcomes.base import Outcome
from slimpyomo.outcomes.formulas import Formula, Steps, evaluate
from slimpyomo.outcomes.yes_no import YesNo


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
        For features that test a raw column, their test.
    bands : tuple
        The training rows, counted by their total.
    counts : dict
        By column, the training rows and events in each bin.

    Notes
    -----
    A card cannot be changed. A copy with other points or thresholds, from `dataclasses.replace`, has no counts of rows.
    """

    KINDS: ClassVar[tuple[str, ...]] = ()

    kind: str
    classes: tuple[Any, ...] = (0, 1)
    outcome: str = ""
    columns: tuple[str, ...] = ()
    cuts: Mapping[str, Cut] = field(default_factory=dict)
    bands: tuple[Band, ...] = ()
    counts: Mapping[str, ColumnCounts] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        return {own.name: getattr(self, own.name) for own in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"counts": {}} | state)  # which a pickle may be too old to have
        self._freeze()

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
    def _sql_terms(self, reader: sql.Reader) -> list[str]:
        """Return the terms of the total."""

    @cached_property
    @abstractmethod
    def _outcome(self) -> Outcome: ...

    @cached_property
    @abstractmethod
    def _formulas(self) -> dict[str, Formula]:
        """By name, all that the card makes of a total."""

    @abstractmethod
    def _meaning(self, line: Mapping[str, Any]) -> list[Any]:
        """Return, as JSON, all that the counts of training rows depend on, given each feature's test."""

    @property
    def _edges(self) -> tuple[float, ...]:
        """The totals that no band may straddle."""
        return ()

    @property
    def _gives_risks(self) -> bool:
        return False

    def _outputs(self, totals: Floats) -> dict[str, Any]:
        """Evaluate the formulas: the figures first, and then the decisions."""
        formulas = sorted(self._formulas.items(), key=lambda named: isinstance(named[1], Steps))
        return {name: evaluate(formula, totals) for name, formula in formulas}

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that the card reads."""
        return tuple(dict.fromkeys(self.cuts[name].column if name in self.cuts else name for name in self.features))

    def bins(self) -> pd.DataFrame:
        """Tabulate the bins of each column on the card.

        Returns
        -------
        DataFrame
            A row for each bin: its `column`, its label `bin`, its `kind` ("value", "special" or "missing") and its
            `points`; then of the training rows, its `rows`, its `events`, their weighted `rate`, the weight of evidence
            `woe` (higher is safer) and its part of the information value, `iv`. What does not apply is NaN.
        """
        tables = {name: column.table(self._outcome.has_events) for name, column in self._columns.items()}
        if not tables:
            return pd.DataFrame(columns=["column", "bin", "kind", "points", "rows", "events", "rate", "woe", "iv"])
        return pd.concat(tables, names=["column"]).reset_index("column").reset_index(drop=True)

    def to_sql(self, table: str | tuple[str, ...] = "data", *, dialect: str = "sqlite", reasons: int = 0) -> str:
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
        reasons : int
            Up to six of each row's reasons by column, as `card_reason_1`, and with any codes `card_code_1`, and so on.

        Returns
        -------
        str
            One SELECT statement.
        """
        top = integer(reasons, "reasons", 0, MOST_REASONS)
        ranking = Ranking(self._reasons_to_export(), top) if top and self.inputs else None
        return sql.as_sql(self._columns, table, dialect, self._sql_terms, self._formulas, ranking)

    def _reasons_to_export(self) -> dict[str, list[Reason]]:
        raise InputError("Only a card whose points add up has reasons to export. Leave reasons out.")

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
        if self.KINDS and self.kind not in self.KINDS:
            raise InputError(f"A card cannot be of the kind {self.kind!r}. Choose from {list_some(self.KINDS)}.")
        classes = self.classes if isinstance(self.classes, str) else tuple(map(plain, self.classes))
        vars(self).update(own, classes=classes, columns=checked_names(self.columns, "columns"))
        vars(self).update(cuts={name: cut for name, cut in self.cuts.items() if name in self.features})
        for cut in self.cuts.values():
            cut.require_order()
        _ = self._outcome  # which checks the labels
        self._freeze()

    def _freeze(self) -> None:
        """Drop counts that were made for another card, as `dataclasses.replace` hands them on. Stamp any new ones."""
        own = vars(self)
        if not isinstance(self.bands, Bands):
            own["bands"] = Bands.of(self.bands, self._fingerprint) if self.bands else ()
        elif self.bands.counted_for != self._fingerprint:
            own.update(dict.fromkeys(own.keys() & {"bands", "observed", "coverage"}, ()), counts={})
        mappings = own.keys() & {"points", "offsets", "reason_codes", "cuts", "counts", "strata"}
        own.update({name: Frozen(own[name]) for name in mappings})

    @cached_property
    def _fingerprint(self) -> str:
        """Saved files hold this, so it must never change. Labels may be renamed, but not exchanged."""
        tests = {
            name: [
                cut.column,
                cut.test,
                *([*map(category_key, part)] for part in (cut.values, cut.levels, cut.special)),
                *([cut.if_missing == "one", *map(category_key, cut.codes_met)] if cut.joins_others else []),
            ]
            for name, cut in self.cuts.items()
        }
        order = sorted(range(len(self.classes)), key=lambda k: str(self.classes[k]))
        meaning = self._meaning({name: tests.get(name, [name]) for name in self.features})
        return hashlib.sha256(json.dumps([order, meaning]).encode()).hexdigest()[:16]

    @cached_property
    def _columns(self) -> dict[str, Column]:
        def column(name: str) -> Column:
            lines = {line: cut for line in self.features if (cut := self.cuts.get(line)) and cut.column == name}
            stands_as_it_is, points = name in self.features and name not in self.cuts, getattr(self, "points", {})
            is_number = stands_as_it_is and name in getattr(self, "numeric", ())
            offset = getattr(self, "offsets", {}).get(name, 0)
            return Column(name, lines, points, stands_as_it_is, is_number, self.counts.get(name), offset)

        return {name: column(name) for name in self.inputs}

    def _counted_by_column(self, data: Dataset) -> Self:
        """Return the card with `counts`, for the columns that the data holds as they were before binning."""
        counts, counted = {}, data.sample_weight > 0
        for name, column in self._columns.items():
            if data.table is not None:
                values = data.table.frame[name][counted]
            elif name in data.features:
                values = pd.Series(data.merged.X[data.merged.index[counted], data.features.index(name)])
            else:
                continue
            counts[name] = column.count(RawColumn(name, values), data.y[counted], data.sample_weight[counted])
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
        return evaluate(self._formulas["prediction"], self.total(X))

    @property
    def _edges(self) -> tuple[float, ...]:
        return (self.boundary,)

    @cached_property
    def _outcome(self) -> YesNo:
        return YesNo(self.classes, self.outcome)

    @cached_property
    def _formulas(self) -> dict[str, Formula]:
        return {"prediction": Steps([self.boundary], self.classes, strictly=True)}


def checked_intercept(value: Any) -> float:
    """Return a number that may be infinite. A file has that as text, since JSON has no such number."""
    return float(value) if value in ("inf", "-inf", math.inf, -math.inf) else number(value, "Each intercept")


def are_plain(labels: Iterable[Any]) -> bool:
    return all(isinstance(label, str | int | float) for label in labels)


def checked_names(names: Any, what: str) -> tuple[str, ...]:
    if isinstance(names, str | Mapping) or not all(isinstance(name, str) for name in names):
        raise InputError(f"{what} must be a list of names, not {names!r}.")
    return tuple(names)


def heading(title: str, outcome: Outcome) -> str:
    return f"{title} for {outcome.direction} (against {outcome.classes[0]!r})"
