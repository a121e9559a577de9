"""Cross-validate rule sets beside RIPPER and the figures of Dash (2023), and print a Markdown table.

    python benchmarks/rule_sets.py FOLDER [--sets adult magic] [--methods slimpyomo]

Each rule set may have the lecture's mean complexity, rounded. Nothing is tuned. Tic-tac-toe is not in the lecture:
its eight winning lines have a complexity of 32. Bank's `duration` is left out, as it is known only after the call.
RIPPER is the package wittgenstein, on the raw columns ("ripper") or on our conditions ("ripper-conditions").
"""

import argparse
import time
import warnings
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from folds import on_each, option_parser, percent, print_header, print_row, stratified, threads_a_fit

import slimpyomo as sp


class Table(NamedTuple):
    file: str
    label: str
    complexity: int
    lecture: tuple[object, object] = ("", "")  # accuracy and complexity by column generation
    lecture_ripper: tuple[object, object] = ("", "")
    left_out: tuple[str, ...] = ()


TABLES = {
    "tic-tac-toe": Table("tic_tac_toe.csv", "class", 32),
    "mushroom": Table("mushroom.csv.gz", "class", 18, (100.0, 17.8), (100.0, 17.0)),
    "bank": Table("bank_additional_full.csv.gz", "y", 10, (90.0, 9.9), (89.9, 56.4), ("duration",)),
    "adult": Table("adult.csv.gz", "income", 88, (83.5, 88.0), (83.6, 133.3)),
    "magic": Table("magic.csv.gz", "class", 93, (85.3, 93.0), (84.5, 177.3)),
    "musk": Table("musk.csv.gz", "musk", 124, (95.6, 123.9), (95.9, 143.4)),
}


def ours(X: pd.DataFrame, y: pd.Series, new: pd.DataFrame, table: Table, options: argparse.Namespace) -> tuple:
    model = sp.RuleSetClassifier(
        table.complexity,
        form=options.form,
        loss=options.loss,
        binarizer=sp.Binarizer(9, strategy="quantile", missing="zero"),
        time_limit=options.time_limit,
        n_jobs=threads_a_fit(options),
        verbose=False,
    ).fit(X, y)
    return model.predict(new), model.complexity_


def ripper(X: pd.DataFrame, y: pd.Series, new: pd.DataFrame, *_: object, on_conditions: bool = False) -> tuple:
    import wittgenstein

    if on_conditions:
        binarizer = sp.Binarizer(9, strategy="quantile", missing="zero").fit(X)
        X, new = binarizer.transform(X), binarizer.transform(new)
    model = wittgenstein.RIPPER(random_state=0)
    model.fit(X.fillna("missing").reset_index(drop=True), y.to_numpy(int), pos_class=1)
    predicted = model.predict(new.fillna("missing").reset_index(drop=True))
    return np.array(predicted, dtype=bool), sum(1 + len(rule.conds) for rule in model.ruleset_.rules)


METHODS = {"slimpyomo": ours, "ripper": ripper, "ripper-conditions": partial(ripper, on_conditions=True)}


def one_fold(method: str, X: pd.DataFrame, y: pd.Series, terms: tuple, train: np.ndarray, test: np.ndarray) -> dict:
    started = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        predicted, complexity = METHODS[method](X.iloc[train], y.iloc[train], X.iloc[test], *terms)
    seconds = time.perf_counter() - started
    return {"accuracy": (predicted == y.iloc[test]).mean(), "complexity": complexity, "seconds": seconds}


def main() -> None:
    parser = option_parser(__doc__, TABLES, "10")
    parser.add_argument("--methods", nargs="+", choices=list(METHODS), default=["slimpyomo", "ripper"])
    parser.add_argument("--form", choices=["dnf", "cnf"], default="dnf")
    parser.add_argument("--loss", choices=["0-1", "hamming"], default="0-1")
    options = parser.parse_args()
    count = options.folds or 10
    print_header(
        f"{count} folds, {options.time_limit:g} s and {threads_a_fit(options)} threads a fit. Accuracy is in percent, "
        "± its standard deviation over folds.",
        ["Set", "Method"],
        ["Accuracy", "Lecture", "Complexity", "Lecture", "Median s a fit"],
    )
    for name in options.sets:
        table = TABLES[name]
        X = pd.read_csv(options.folder / "raw" / table.file).drop(columns=list(table.left_out))
        labels = X.pop(table.label)
        y = labels == labels.max()  # the estimators' own default: the last label in sort order
        for method in options.methods:
            fit = partial(one_fold, method, X, y, (table, options))
            folds = pd.DataFrame(on_each(fit, stratified(y, count), options.jobs))
            accuracy, complexity = table.lecture if method == "slimpyomo" else table.lecture_ripper
            size, seconds = f"{folds['complexity'].mean():.1f}", f"{folds['seconds'].median():.1f}"
            print_row(name, method, percent(folds["accuracy"]), accuracy, size, complexity, seconds)


if __name__ == "__main__":
    main()
