"""What the cross-validated benchmarks share: their options, their folds, and a table that prints as it grows."""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold


def option_parser(description: str, sets: Iterable[str], folds: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="the public tables that docs/benchmarks.md lists")
    parser.add_argument("--sets", nargs="+", choices=list(sets), default=list(sets), help="default: all")
    parser.add_argument("--time-limit", type=float, default=60, metavar="S", help="for each exact fit (default: 60)")
    parser.add_argument("--folds", type=int, metavar="K", help=f"default: {folds}")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="fits side by side; they share the cores")
    return parser


def threads_a_fit(options: argparse.Namespace) -> int:
    return max(1, joblib.cpu_count() // options.jobs)


def stratified(y: Any, folds: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the same folds on every run, so that methods can be run apart."""
    return list(StratifiedKFold(folds, shuffle=True, random_state=0).split(np.zeros(len(y)), y))


def on_each(fit: Callable[..., Any], folds: Iterable[tuple[np.ndarray, np.ndarray]], jobs: int) -> list[Any]:
    return joblib.Parallel(jobs)(joblib.delayed(fit)(train, test) for train, test in folds)


def percent(values: pd.Series) -> str:
    """Return the mean and the standard deviation over folds."""
    return f"{100 * values.mean():.1f} ± {100 * values.std():.1f}"


def print_header(title: str, labels: list[str], numbers: list[str]) -> None:
    print(f"\n{title}\n")
    print_row(*labels, *numbers)
    print("|" + "---|" * len(labels) + "--:|" * len(numbers), flush=True)


def print_row(*cells: Any) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
