"""Splitting a file into the features, labels and weights that `fit` was told of."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import pandas as pd

from slimpyomo.cli.cohort import Cohort, measuring_columns
from slimpyomo.cli.number_formats import text_of, values_of
from slimpyomo.cli.tables import Sheet, find_column, read_table
from slimpyomo.data.binarizer import Binarizer
from slimpyomo.data.column_options import as_names, by_column, special_codes
from slimpyomo.data.kinds import PADDED, spelt_twice
from slimpyomo.data.lines import UNITS
from slimpyomo.data.raw import NUMBER, RawColumn, as_number, categories, category_key
from slimpyomo.data.targets import fill_unweighted
from slimpyomo.errors import InputError, list_some


def training_data(options: Namespace, binarizer: Binarizer) -> tuple[Cohort, dict[str, Cohort]]:
    """Return the training rows, and any held out by name. Tell the binarizer what the options say of columns."""
    sheet = read_table(options.file, [options.target], options)
    roles = {
        role: find_column(name, sheet.cells.columns, f"--{role} names")
        for role in ("target", "weight", "time")
        if (name := getattr(options, role))
    }
    if len({*roles.values()}) < len(roles):
        raise InputError(f"The {' and the '.join(roles)} need a column each. Name different ones.")
    ignored = [find_column(name, sheet.cells.columns.unique(), "--ignore names") for name in options.ignore]
    _declare_columns(sheet, options, binarizer)
    measuring, apart = measuring_columns(sheet, options)
    held_out = _held_out(sheet, options.hold_out)
    apart += [rows.name for rows in held_out.values()]
    if options.constraints and options.model != "likert":  # a block may read such a column for its groups
        binarizer.set_params(exclude=[*as_names(binarizer.exclude), *(set(apart) - {*ignored, *roles.values()})] or ())
        apart = []
    X = _features(sheet._replace(cells=sheet.cells.drop(columns=[*ignored, *roles.values(), *apart])), binarizer)
    labels, weights, time = read_outcome_columns(sheet, roles)
    y = _labels(labels, options)
    whole = Cohort(X, y if time is None else pd.concat([y, time], axis=1), weights, **measuring)
    if not held_out:
        return whole, {}
    ((name, rows),) = held_out.items()
    return whole.of(~rows), {name: whole.of(rows)}


def _held_out(sheet: Sheet, words: list[str] | None) -> dict[str, pd.Series]:
    if not words:
        return {}
    name = find_column(words[0], sheet.cells.columns, "--hold-out names")
    values = categories(RawColumn(name, values_of(sheet, name)[0]))
    known = pd.unique(values).tolist()
    chosen = [
        find_label(word, known, f"--hold-out {word!r} is not a value of {name!r}. Choose from") for word in words[1:]
    ]
    if not 0 < len(set(chosen)) < len(known):
        raise InputError("--hold-out takes a column, and then some of its values, but not all.")
    return {f"{name} = {', '.join(words[1:])}": pd.Series(values, sheet.cells.index, name=name).isin(chosen)}


def read_outcome_columns(sheet: Sheet, roles: dict[str, str]) -> tuple[pd.Series, pd.Series | None, pd.Series | None]:
    """Return the target, the weights and the times."""
    weights, time = (
        pd.Series(RawColumn(name, values_of(sheet, name)[0]).numbers, sheet.cells.index, name=name) if name else None
        for name in (roles.get("weight"), roles.get("time"))
    )
    labels = fill_unweighted(values_of(sheet, roles["target"])[0], None if weights is None else weights.to_numpy())
    if (column := RawColumn(labels.name, labels)).missing.any():
        raise InputError(
            f"The target {column.name!r} is missing in {column.missing.sum():,} of the rows, first in row "
            f"{column.first_row(column.missing)}. If follow-up ended before the outcome was known, deleting such rows "
            "would overstate the risk: give them no event, and name the column of times with --time. "
            "Otherwise fill it in, or delete those rows."
        )
    return labels, weights, time


def _declare_columns(sheet: Sheet, options: Namespace, binarizer: Binarizer) -> None:
    codes = [find_column(name, sheet.cells.columns, "--categorical names") for name in options.categorical]
    binarizer.set_params(categorical=[*as_names(binarizer.categorical), *codes] or ())
    if options.special_codes:
        if options.special or binarizer.special:
            raise InputError("--special-codes is one list for all columns. Leave it out, or the codes by column.")
        binarizer.set_params(special=[float(w) if NUMBER.fullmatch(w) else w for w in options.special_codes])
    for option in ("ordered", "special"):
        for name, *words in getattr(options, option):
            if not words:
                raise InputError(f"--{option} takes a column and then its values, as in --{option} {name} 1 2.")
            name = find_column(name, sheet.cells.columns, f"--{option} names")
            values = _as_typed(words, RawColumn(name, sheet.cells[name]))
            if option == "ordered" and any(isinstance(value, str) for value in values):
                values = words
            binarizer.set_params(**{option: (getattr(binarizer, option) or {}) | {name: values}})


def _as_typed(words: list[str], column: RawColumn) -> list[Any]:
    """Read words as numbers, but for those whose spelling matters in this column."""
    twice, padded = spelt_twice(column.keys), {*filter(PADDED.match, column.keys)}
    return [float(w) if NUMBER.fullmatch(w) and float(w) not in twice and w not in padded else w for w in words]


def _features(sheet: Sheet, binarizer: Binarizer) -> pd.DataFrame:
    X, units = sheet.cells.copy(deep=False), {}
    ordered, special = by_column(binarizer.ordered, tuple(X), "ordered"), special_codes(binarizer.special, tuple(X))
    for name in X.columns.drop_duplicates(keep=False).difference(as_names(binarizer.exclude), sort=False):
        if name in binarizer.categorical or any(isinstance(level, str) for level in ordered.get(name, ())):
            X[name] = text_of(X[name])
        else:
            X[name], units[name] = values_of(sheet, name, special.get(name, ()))
    X.attrs[UNITS] = {name: unit for name, unit in units.items() if unit}
    return X


def _labels(series: pd.Series, options: Namespace) -> pd.Series:
    """Return the target's labels, each under one spelling."""
    if options.model == "ordinal" and getattr(series.dtype, "ordered", False):
        return series
    y = pd.Series(categories(column := RawColumn(series.name, series)), series.index, name=series.name).infer_objects()
    if y.dtype.kind == "f" and not (y % 1).any():
        y = y.astype(int)
    elif {*column.keys[:-1]} == {"true", "false"}:
        y = y.map(as_number).astype(bool)
    labels = y.unique().tolist()
    if options.model == "ordinal" and not options.grades and y.dtype.kind == "O":
        raise InputError(f"The target {y.name!r} holds text with no order: {list_some(labels)}. Give it with --grades.")
    if len(labels) != 2 and options.model not in ("survival", "ordinal"):
        raise InputError(
            f"The target {y.name!r} must hold two labels, but has {len(labels):,}: {list_some(labels)}. "
            "Name another column, or group its values into two. For ordered grades, use --model ordinal."
        )
    return y


def shapes_of(given: list[list[str]], columns: pd.Index) -> dict[str, str] | str:
    """Read each use of --shapes: some columns and then their shape, or one shape for all."""
    if any(len(words) == 1 for words in given):
        if len(given) > 1:
            raise InputError(
                "--shapes with no column is for all of them, so it stands alone. Name the columns in each."
            )
        return given[0][0].lower()
    return {find_column(name, columns, "--shapes names"): shape.lower() for *names, shape in given for name in names}


def label_named(text: str, option: str, y: pd.Series) -> Any:
    return find_label(
        text, y.drop_duplicates().tolist(), f"{option} {text!r} is not a label in {y.name!r}. Choose from"
    )


def find_label(value: Any, labels: Sequence[Any], fault: str) -> Any:
    """Return the label that is spelt as this value is, or else the only one that is the same number."""
    matches = [label for label in labels if category_key(label) == category_key(value)]
    matches = matches or [label for label in labels if as_number(label) == as_number(value)]
    if len(matches) != 1:
        raise InputError(f"{fault} {list_some(labels, 30)}.")
    return matches[0]
