"""Validated training data, with duplicate rows merged."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from slimpyomo.data.columns import Floats, as_frame, numeric_column, one_per_row, plain, row_name
from slimpyomo.errors import InputError, list_some, suggest


class MergedRows(NamedTuple):
    """The distinct feature rows, with the weight of the positives and of the negatives among each one's copies."""

    X: Floats
    positive: Floats
    negative: Floats
    index: NDArray[np.int64]  # type: ignore[assignment]  # by original row: its distinct row


class Features:
    """The names of a model's features, and the source of each."""

    def __init__(self, names: Iterable[str], sources: Mapping[str, str] | None) -> None:
        self.features: tuple[str, ...] = tuple(names)
        self._sources = _read_sources(sources, self.features)

    @property
    def sources(self) -> Mapping[str, str]:
        """The source of each feature."""
        return MappingProxyType(self._sources)

    def features_of(self, name: str) -> tuple[str, ...]:
        """Return the feature of this name, or else all the features of the source of this name."""
        if name in self._sources:
            return (name,)
        lines = tuple(feature for feature, source in self._sources.items() if source == name)
        if not lines:
            known = [*self.features, *self._sources.values()]
            raise InputError(f"No feature or source is named {name!r}. {suggest(name, known)}")
        return lines


class Dataset(Features):
    """Numeric features and a two-valued label.

    Parameters
    ----------
    X : DataFrame or 2-D array
        Finite numbers or booleans; for `likert_minlp`, also ordered categoricals. It is copied.
    y : array-like
        Any two labels, matched to the rows by position.
    sample_weight : array-like, optional
        Non-negative weights. Weight 2 is the row twice, and weight 0 is the row left out.
    positive : optional
        The label that a high score predicts. By default, the larger in sort order.
    sources : mapping, optional
        The raw column or question that each feature came from. By default, the feature itself.

    Attributes
    ----------
    features : tuple of str
    classes : tuple
        The negative label, then the positive one.
    outcome : str
        The name of `y`, if it is a named series.
    y : bool array
        Whether each row is positive.
    sample_weight : float array
    scales : dict
        The levels of each column that was an ordered categorical. Text is held by its rank.
    merged : MergedRows
    """

    raw: pd.DataFrame | None = None  # the table that an estimator has cut the features from

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        positive: Any = None,
        sources: Mapping[str, str] | None = None,
    ) -> None:
        frame = as_frame(X)
        if 0 in frame.shape:
            raise InputError(f"X has {len(frame)} rows and {frame.shape[1]} columns. It needs some of each.")
        super().__init__(frame.columns, sources)
        self.classes, self.y, self.sample_weight = read_outcome(y, len(frame), positive, sample_weight)
        self.outcome = y.name if isinstance(y, pd.Series) and isinstance(y.name, str) else ""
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

    def frame(self) -> pd.DataFrame:
        """Return the features of the original rows, with their names."""
        frame = pd.DataFrame(self.X, self._row_names, list(self.features))
        for name, levels in self.scales.items():
            values = np.array(levels, dtype=object)[frame[name].astype(int)] if self._is_ranked(name) else frame[name]
            frame[name] = pd.Categorical(values, levels, ordered=True)
        return frame

    def labels(self) -> NDArray[Any]:
        """Return the label of each original row."""
        return np.array(self.classes, dtype=object)[self.y.astype(int)]

    def _is_ranked(self, feature: str) -> bool:
        return any(isinstance(level, str) for level in self.scales[feature])

    def __len__(self) -> int:
        return len(self.y)

    def __repr__(self) -> str:
        return (
            f"<Dataset: {len(self):,} rows ({len(self.merged.X):,} distinct), {len(self.features)} features, "
            f"{self.y.sum():,} positive ({self.classes[1]!r})>"
        )

    def __deepcopy__(self, memo: dict[int, Any]) -> "Dataset":
        """Share the data between clones of a model: it never changes."""
        return self


def _read_labels(labels: pd.Series, positive: Any) -> tuple[tuple[Any, Any], NDArray[np.bool_]]:
    if labels.isna().any():
        row = row_name(labels, int(labels.isna().to_numpy().argmax()))
        raise InputError(f"y has a missing label in row {row}. Drop the rows without a label.")
    found = [plain(label) for label in labels.unique()]
    if len(found) == 1:
        raise InputError(f"y has only one class, {found[0]!r}. A score needs rows of two classes.")
    if len(found) > 2:
        continuous = any(isinstance(label, float) and not label.is_integer() for label in found)
        raise InputError(
            f"y has {len(found)} classes{' and looks continuous' * continuous}: {list_some(found)}. "
            "Only binary classification is supported. Group them into two."
        )
    found.sort(key=str if isinstance(found[0], str) != isinstance(found[1], str) else lambda label: label)
    if positive is not None and positive not in found:
        raise InputError(f"positive={positive!r} is not a label in y. Choose from {list_some(found)}.")
    if positive is not None and positive == found[0]:
        found.reverse()
    return (found[0], found[1]), np.array(labels == found[1], dtype=bool)


def read_weights(weights: Any, rows: int) -> Floats:
    if weights is None:
        return np.ones(rows)
    series = one_per_row(weights, rows, "sample_weight")
    values = numeric_column(series, "sample_weight").copy()
    if (values < 0).any():
        row = int(values.argmin())
        raise InputError(
            f"sample_weight is negative in row {row_name(series, row)} ({values[row]:g}). Use weights of 0 or more."
        )
    if not values.any():
        raise InputError("Every row has zero weight: sample_weight is all zero. Give some weight to both classes.")
    return values


def fill_unweighted(labels: pd.Series, weights: Floats | None) -> pd.Series:
    """Give any label to the rows that have none and no weight either."""
    is_missing = labels.isna().to_numpy()
    if weights is None or is_missing.all() or not (is_ignored := is_missing & (weights == 0)).any():
        return labels
    return (
        labels.iloc[np.where(is_ignored, is_missing.argmin(), np.arange(len(labels)))]
        .set_axis(labels.index)
        .infer_objects()
    )


def read_outcome(
    y: Any, rows: int, positive: Any, sample_weight: Any
) -> tuple[tuple[Any, Any], NDArray[np.bool_], Floats]:
    """Return the negative and the positive label, whether each row is positive, and its weight."""
    labels, weights = one_per_row(y, rows, "y"), read_weights(sample_weight, rows)
    classes, is_positive = _read_labels(fill_unweighted(labels, weights), positive)
    for label, members in zip(classes, (~is_positive, is_positive), strict=True):
        if not weights[members].any():
            raise InputError(
                f"Every row of the class {label!r} has zero weight, which leaves one class. Give some weight to both."
            )
    return classes, is_positive, weights


def _read_sources(sources: Mapping[str, str] | None, features: Iterable[str]) -> dict[str, str]:
    by_feature = {feature: feature for feature in features}
    if sources is not None and not hasattr(sources, "items"):
        raise InputError("sources must map feature names to source names, such as {'age>=40': 'age'}.")
    for feature, source in ({} if sources is None else sources).items():
        if str(feature) not in by_feature:
            raise InputError(f"sources names the unknown feature {feature!r}. {suggest(feature, by_feature)}")
        by_feature[str(feature)] = str(source)
    return by_feature


def merge_rows(frame: pd.DataFrame, y: NDArray[np.bool_], weights: Floats) -> MergedRows:
    """Find the distinct rows a column at a time, so that the whole table is never held as floats.

    They come out sorted, so the order of the rows cannot decide between tied cards.
    """

    def column(name: str) -> Floats:
        return numeric_column(frame[name], f"Column {name!r}")

    key, key_count = np.zeros(len(frame), np.int64), 1
    for name in frame.columns:
        codes, levels = pd.factorize(column(name), sort=True)
        key, key_count = key * len(levels) + codes, key_count * len(levels)
        if key_count == len(frame) or key_count * len(frame) >= 2**62:  # rows may all differ, or keys soon overflow
            key, seen = pd.factorize(key, sort=True)
            if (key_count := len(seen)) == len(frame):  # no later column can change the order
                break
    index, seen = pd.factorize(key, sort=True)
    member = np.empty(len(seen), np.int64)
    member[index] = np.arange(len(index))
    X = np.empty((len(seen), frame.shape[1]), order="F")
    lines = frame.to_numpy() if (frame.dtypes == np.uint8).all() else None  # which need no check
    for j, name in enumerate(frame.columns):
        X[:, j] = (column(name) if lines is None else lines[:, j])[member]
    positive, negative = (np.bincount(index, weights * members).astype(np.float64) for members in (y, ~y))
    return MergedRows(X, positive, negative, index.astype(np.int64))
