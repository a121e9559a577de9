"""Splitting a file into the features, labels and weights that `fit` was told of."""

import argparse
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from slimpyomo.cli.number_formats import values_of
from slimpyomo.cli.tables import find_column, read_table
from slimpyomo.data.binarizer import Binarizer
from slimpyomo.data.column_options import as_names
from slimpyomo.data.outcomes import fill_unweighted
from slimpyomo.data.raw import NUMBER, RawColumn, as_number, category_key, spelling
from slimpyomo.errors import InputError, list_some


def training_data(options: argparse.Namespace, binarizer: Binarizer) -> tuple[pd.DataFrame, Any, pd.Series | None]:
    """Return the features, labels and weights, and tell the binarizer which columns are codes."""
    sheet = read_table(options.file, [options.target], sheet=options.sheet, encoding=options.encoding)

    def named(option: str) -> list[str]:
        names = as_names(getattr(options, option))
        return [find_column(name, sheet.cells.columns, f"--{option} names") for name in names]

    (target,), weight, time, ignored = named("target"), named("weight"), named("time"), named("ignore")
    for (first, name), (second, other) in combinations({"target": [target], "time": time, "weight": weight}.items(), 2):
        if name == other != []:
            raise InputError(f"{name[0]!r} cannot be both the {first} and the {second}. Name another column.")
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
    used = [name for name in sheet.cells.columns if name not in ignored or name in (target, *weight, *time)]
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
    y = _labels(fill_unweighted(X.pop(target), None if weights is None else weights.to_numpy()), options)
    if time:
        y = pd.DataFrame({target: y, time[0]: RawColumn(time[0], X.pop(time[0])).numbers})
    return X, y, weights


def _as_typed(words: list[str], all_alike: bool) -> list[Any]:
    """Read words that are plain numbers as numbers; if they must be `all_alike`, only if all of them are."""
    numbers = [float(word) if NUMBER.fullmatch(word) else None for word in words]
    if all_alike and None in numbers:
        return list(words)
    return [word if number is None else number for word, number in zip(words, numbers, strict=True)]


def refuse_missing_target(column: RawColumn) -> None:
    if column.missing.any():
        raise InputError(
            f"The target {column.name!r} is missing in {column.missing.sum():,} of the rows, first in row "
            f"{column.first_row(column.missing)}. If follow-up ended before the outcome was known, deleting such rows "
            "would overstate the risk: give them no event, and name the column of times with --time. "
            "Otherwise fill it in, or delete those rows."
        )


def _labels(series: pd.Series, options: argparse.Namespace) -> pd.Series:
    """Return the target's labels, each under one spelling."""
    refuse_missing_target(column := RawColumn(series.name, series))
    codes, levels = column.levels
    spelt: dict[str, Any] = {}
    for level in np.argsort(-np.bincount(codes), kind="stable"):
        value = levels[level]
        value = int(value) if isinstance(value, float) and value.is_integer() else value
        spelt.setdefault(column.keys[level], value if isinstance(value, int | float) else spelling(value))
    if options.model == "ordinal" and not options.grades and any(isinstance(label, str) for label in spelt.values()):
        raise InputError(
            f"The target {column.name!r} holds text with no order: {list_some(spelt.values())}. "
            "List the grades from low to high, with --grades."
        )
    if len(spelt) != 2 and options.model not in ("survival", "ordinal"):
        raise InputError(
            f"The target {column.name!r} must hold two labels, but has {len(spelt):,}: {list_some(spelt.values())}. "
            "Name another column, or group its values into two. For ordered grades, use --model ordinal."
        )
    labels = np.array([spelt.get(key) for key in column.keys], dtype=object)[codes]
    return pd.Series(labels, index=series.index, name=series.name).infer_objects()


def positive_label(text: str, y: pd.Series) -> Any:
    labels = y.drop_duplicates().tolist()
    for label in labels:
        if category_key(label) == category_key(text) or as_number(label) == as_number(text):
            return label
    raise InputError(f"--positive {text!r} is not a label in {y.name!r}. Choose from {list_some(labels)}.")
