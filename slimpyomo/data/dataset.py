"""Validated training data, with duplicate rows merged."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slimpyomo.data.checks import number
from slimpyomo.data.columns import Floats, as_frame, one_per_row, plain, sort_key
from slimpyomo.data.merging import merge_rows
from slimpyomo.data.raw import RawColumn, categories
from slimpyomo.data.raw_table import RawTable
from slimpyomo.data.targets import fill_unweighted, read_target
from slimpyomo.errors import InputError, suggest

MOST_STRATA = 1000


class Features:
    """The names of a model's features, and the column of each."""

    table: RawTable | None = None  # if an estimator has cut the features from one
    scales: Mapping[str, tuple[Any, ...]] = MappingProxyType({})

    def __init__(self, names: Iterable[str], sources: Mapping[str, str] | None) -> None:
        self.features: tuple[str, ...] = tuple(names)
        self._sources = _read_sources(sources, self.features)

    @property
    def sources(self) -> Mapping[str, str]:
        """The column of each feature."""
        return MappingProxyType(self._sources)

    def features_of(self, name: str) -> tuple[str, ...]:
        """Look up a feature or a column.

        Parameters
        ----------
        name : str
            The name of either.

        Returns
        -------
        tuple of str
            The feature of this name, or else all the features of the column of this name. On an estimator, a name
            that is looked up here is offered if it can be. If it cannot, there are none.
        """
        if name in self._sources:
            return (name,)
        lines = tuple(feature for feature, source in self._sources.items() if source == name)
        if not lines and self.table is not None:
            return self.table.find(name)
        if not lines:
            known = [*self.features, *self._sources.values()]
            raise InputError(f"No feature or column is named {name!r}. {suggest(name, known)}")
        return lines


class Dataset(Features):
    """Numeric features and an outcome: two labels, an event with its time, or grades.

    Parameters
    ----------
    X : DataFrame or 2-D array
        Finite numbers or booleans; for `likert_minlp`, also ordered categoricals. It is copied.
    y : array-like
        Any two labels, matched to the rows by position. For `survival_mip`, a structured array or a frame that
        holds the event, and then its time. For `ordinal_mip`, each row's grade.
    sample_weight : array-like, optional
        Non-negative weights. Weight 2 is the row twice, and weight 0 is the row left out.
    positive : optional
        The label that a high score predicts. By default 1, true or yes; or else the later in sort order, unless `y` has
        times: the label of an event is never guessed.
    sources : mapping, optional
        The raw column or question that each feature came from. By default, the feature itself.
    strata : array-like, optional
        Each row's stratum, such as its hospital. Under a free scale, each gets an intercept of its own.
    grades : list, optional
        The labels of an ordinal outcome, from low to high.
    censored : optional
        With times, the label of no event. Any label but this and `positive` is a competing event.

    Attributes
    ----------
    features : tuple of str
    classes : tuple
        The negative label, then the positive one; or the grades.
    outcome : str
        The name of `y`, if it is a named series.
    y : bool array
        Whether each row is positive, had the event, or is among the higher half of the grades.
    sample_weight : float array
    scales : dict
        The levels of each column that was an ordered categorical. Text is held by its rank.
    merged : MergedRows
    strata : tuple
        The labels of the strata, if there are any.
    stratum, rank, time : array or None
        By row: the place of its stratum, the place of its grade, and its time.

    Examples
    --------
    >>> import pandas as pd
    >>> import slimpyomo as sp
    >>> X = pd.DataFrame({"fever": [1, 1, 0, 0], "cough": [1, 1, 1, 0]})
    >>> data = sp.Dataset(X, ["flu", "flu", "cold", "cold"])
    >>> data.features, data.classes
    (('fever', 'cough'), ('cold', 'flu'))
    """

    strata: tuple[Any, ...] = ()
    stratum: NDArray[np.int64] | None = None
    rank: NDArray[np.int64] | None = None
    time: Floats | None = None

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        positive: Any = None,
        sources: Mapping[str, str] | None = None,
        strata: Any = None,
        grades: Iterable[Any] | None = None,
        censored: Any = None,
    ) -> None:
        frame = as_frame(X)
        if 0 in frame.shape:
            raise InputError(f"X has {len(frame)} rows and {frame.shape[1]} columns. It needs some of each.")
        super().__init__(frame.columns, sources)
        outcome = read_target(y, len(frame), positive, sample_weight, grades, censored)
        self.classes, self.y, self.sample_weight, self.outcome, self.time, self.time_name, self.rank = outcome[:7]
        if strata is not None:
            if self.time is not None or self.rank is not None:
                raise InputError("The periods or grades of this outcome are its strata already. Leave strata out.")
            self.strata, self.stratum = _read_strata(strata, self.sample_weight)
        self.target = outcome._replace(stratum=self.stratum)
        ordered = {name: t for name, t in frame.dtypes.items() if isinstance(t, pd.CategoricalDtype) and t.ordered}
        self.scales = {name: tuple(dtype.categories.tolist()) for name, dtype in ordered.items()}
        self._row_names = frame.index
        ranks = {name: frame[name].cat.codes.where(frame[name].notna()) for name in ordered if self._is_ranked(name)}
        self.merged = merge_rows(frame.assign(**ranks) if ranks else frame, self.y, self.sample_weight)
        self.y.flags.writeable = self.sample_weight.flags.writeable = False

    @property
    def X(self) -> Floats:
        """The features of the original rows, as a new array."""
        return self.merged.X[self.merged.index]

    def by_row(self, values: Any) -> pd.Series:
        """Give a block data of its own for each of the model's rows, such as their groups.

        Parameters
        ----------
        values : str or array-like
            One value for each row. On an estimator they follow the rows into folds and resamples, and they may be the
            name of a column, which then stays off the card. Its text comes in lower case, as categories are compared.

        Returns
        -------
        Series
            A value for each row of this Dataset.
        """
        if self.table is None and isinstance(values, str):
            raise InputError(f"{values!r} is a column name, which only an estimator can look up. Pass its values.")
        return one_per_row(values if self.table is None else self.table.by_row(values), len(self), "groups")

    def case(self, row: Any) -> Floats:
        """Give a block the features of an imagined case.

        Parameters
        ----------
        row : mapping, Series or list
            Its values by feature, or on an estimator by raw column. Those that are left out are 0. A list has them all.

        Returns
        -------
        array
            A value for each feature.
        """
        names, values = self.features, dict.fromkeys(self.features, 0.0)
        if self.table is not None:
            names = self.table.columns
            self.table.requests.cases.append(row)
        if isinstance(row, pd.DataFrame) and len(row) == 1:
            row = row.iloc[0]
        if not hasattr(row, "items") and np.shape(row) != (len(names),):
            raise InputError(f"A prototype row needs {len(names)} values, or a mapping from their names.")
        for key, value in row.items() if hasattr(row, "items") else zip(names, row, strict=True):
            name, value = str(key), plain(value)
            if self.table is not None and name in names and (name in self.table.cuts or name not in values):
                values |= self.table.lines_met(name, value)
            elif self.table is not None or name in values:
                amount = number(int(value) if isinstance(value, bool) else value, f"The prototype's {name!r}")
                values |= dict.fromkeys(self.features_of(name), amount)
            else:
                raise InputError(f"The prototype row names the unknown feature {name!r}. {suggest(name, values)}")
        return np.array(list(values.values()), np.float64)

    def frame(self) -> pd.DataFrame:
        """Restore the table.

        Returns
        -------
        DataFrame
            The features of the original rows, with their names.
        """
        frame = pd.DataFrame(self.X, self._row_names, list(self.features))
        for name, levels in self.scales.items():
            values = np.array(levels, dtype=object)[frame[name].astype(int)] if self._is_ranked(name) else frame[name]
            frame[name] = pd.Categorical(values, levels, ordered=True)
        return frame

    def labels(self) -> NDArray[Any]:
        """Restore the labels.

        Returns
        -------
        array
            The label of each original row.
        """
        return np.array(self.classes, dtype=object)[self.y.astype(int) if self.rank is None else self.rank]

    def _is_ranked(self, feature: str) -> bool:
        return any(isinstance(level, str) for level in self.scales[feature])

    def __len__(self) -> int:
        return len(self.y)

    def __repr__(self) -> str:
        outcome = f"{self.y.sum():,} {'positive' if self.time is None else 'events'} ({self.classes[1]!r})"
        outcome = outcome if self.rank is None else f"{len(self.classes)} grades"
        strata = f", {len(self.strata):,} strata" if self.strata else ""
        return (
            f"<Dataset: {len(self):,} rows ({len(self.merged.X):,} distinct), {len(self.features)} features, "
            f"{outcome}{strata}>"
        )

    def __deepcopy__(self, memo: dict[int, Any]) -> "Dataset":
        """Share the data between clones of a model: it never changes."""
        return self


def _read_strata(strata: Any, weights: Floats) -> tuple[tuple[Any, ...], NDArray[np.int64]]:
    """Return the labels of the strata that have weight, in sort order, and each row's place among them."""
    if isinstance(strata, str):
        raise InputError(f"strata={strata!r} is a name. Pass a label for each row, and keep that column out of X.")
    column = RawColumn("strata", fill_unweighted(one_per_row(strata, len(weights), "strata"), weights))
    if (is_missing := column.missing & (weights > 0)).any():
        raise InputError(
            f"strata has no label in row {column.first_row(is_missing)}. Give such rows a stratum, or drop them."
        )
    labels = categories(column)
    found = sorted(pd.unique(labels[weights > 0]), key=sort_key)
    if len(found) > MOST_STRATA:
        raise InputError(f"strata has {len(found):,} labels, and the limit is {MOST_STRATA:,}. Pool the small ones.")
    return tuple(found), pd.Index(found, dtype=object).get_indexer(labels).clip(0).astype(np.int64)


def _read_sources(sources: Mapping[str, str] | None, features: Iterable[str]) -> dict[str, str]:
    by_feature = {feature: feature for feature in features}
    if sources is not None and not hasattr(sources, "items"):
        raise InputError("sources must map feature names to column names, such as {'age>=40': 'age'}.")
    for feature, source in ({} if sources is None else sources).items():
        if str(feature) not in by_feature:
            raise InputError(f"sources names the unknown feature {feature!r}. {suggest(feature, by_feature)}")
        by_feature[str(feature)] = str(source)
    return by_feature
