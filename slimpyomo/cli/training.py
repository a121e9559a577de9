"""Splitting a file into the features, labels and weights that `fit` was told of."""

import argparse
from typing import Any

import numpy as np
import pandas as pd

from slimpyomo.cli.formats import values_of
from slimpyomo.cli.tables import find_column, read_table
from slimpyomo.data.binarizer import Binarizer, as_names
from slimpyomo.data.dataset import fill_unweighted
from slimpyomo.data.raw import NUMBER, RawColumn, as_number, category_key, spelling
from slimpyomo.errors import InputError, list_some


def training_data(
    options: argparse.Namespace, binarizer: Binarizer
) -> tuple[pd.DataFrame, pd.Series, pd.Series | None]:
    """Return the features, labels and weights, and tell the binarizer which columns are codes."""
    sheet = read_table(options.file, [options.target], sheet=options.sheet, encoding=options.encoding)

    def named(option: str) -> list[str]:
        names = as_names(getattr(options, option))
        return [find_column(name, sheet.cells.columns, f"--{option} names") for name in names]

    (target,), weight, ignored = named("target"), named("weight"), named("ignore")
    if target in weight:
        raise InputError(f"{target!r} cannot be both the target and the weight. Name another column.")
    codes = [*as_names(binarizer.categorical), *named("categorical")]
    binarizer.set_params(categorical=codes or ())
    for option in ("ordered", "special"):
        for name, *values in getattr(options, option):
            if not values:
                raise InputError(f"--{option} takes a column and then its values, as in --{option} {name} 1 2.")
            given = {
                find_column(name, sheet.cells.columns, f"--{option} names"): _as_typed(values, option == "ordered")
            }
            binarizer.set_params(**{option: (getattr(binarizer, option) or {}) | given})
    used = [name for name in sheet.cells.columns if name not in ignored or name in (target, *weight)]
    X = values_of(
        sheet,
        used,
        options.decimal,
        text=[
            *codes,
            *(name for name, levels in (binarizer.ordered or {}).items() if all(isinstance(v, str) for v in levels)),
        ],
    )
    weights = pd.Series(RawColumn(weight[0], X.pop(weight[0])).numbers, index=X.index) if weight else None
    y = _labels(fill_unweighted(X.pop(target), None if weights is None else weights.to_numpy()))
    return X, y, weights


def _as_typed(words: list[str], all_alike: bool) -> list[Any]:
    """Read words that are plain numbers as numbers; if they must be `all_alike`, only if all of them are."""
    numbers = [float(word) if NUMBER.fullmatch(word) else None for word in words]
    if all_alike and None in numbers:
        return list(words)
    return [word if number is None else number for word, number in zip(words, numbers, strict=True)]


def _labels(series: pd.Series) -> pd.Series:
    """Return the target's two labels, each under one spelling."""
    column = RawColumn(series.name, series)
    if column.missing.any():
        raise InputError(
            f"The target {column.name!r} is missing in {column.missing.sum():,} of the rows, first in row "
            f"{column.first_row(column.missing)}. Fill it in, or delete those rows."
        )
    codes, levels = column.levels
    spelt: dict[str, Any] = {}
    for level in np.argsort(-np.bincount(codes), kind="stable"):
        value = levels[level]
        value = int(value) if isinstance(value, float) and value.is_integer() else value
        spelt.setdefault(column.keys[level], value if isinstance(value, int | float) else spelling(value))
    if len(spelt) != 2:
        raise InputError(
            f"The target {column.name!r} must hold two labels, but has {len(spelt):,}: {list_some(spelt.values())}. "
            "Name another column, or group its values into two."
        )
    labels = np.array([spelt.get(key) for key in column.keys], dtype=object)[codes]
    return pd.Series(labels, index=series.index, name=series.name).infer_objects()


def positive_label(text: str | None, y: pd.Series) -> Any:
    if text is None:
        return None
    labels = y.drop_duplicates().tolist()
    for label in labels:
        if category_key(label) == category_key(text) or as_number(label) == as_number(text):
            return label
    raise InputError(f"--positive {text!r} is not a label in {y.name!r}. Choose from {list_some(labels)}.")
