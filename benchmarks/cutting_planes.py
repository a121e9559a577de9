"""Figures 6.4, 6.5, 6.7, 6.8, 6.10 and 6.11 of Ustun (2017), and LCPA on losses of a modeler's own."""

import argparse
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from cases import simulated_copies
from scipy.special import expit

import slimpyomo as sp
from slimpyomo.constraints import MaxSize
from slimpyomo.models import convex_score_mip, riskslim_mip

IMPROVED = {
    "6.7": ("polishing",),
    "6.8": ("rounding", "polishing"),
    "6.10": ("chained_updates",),
    "6.11": ("initialization",),
}
ALL = ("polishing", "rounding", "chained_updates", "initialization")
ROWS, FEATURES = 5000, 30  # of the table for the own losses

Run = Callable[[int, str, tuple[str, ...]], pd.DataFrame]


def figures(folder: Path, rows: int, seconds: float, pictures: Path) -> None:
    print("| Features | Method | Improvements | Loss | Gap | Found, s | Total, s | Cuts | Nodes |")
    print("|--:|---|---|--:|--:|--:|--:|--:|--:|")

    @cache
    def run(features: int, method: str, improvements: tuple[str, ...]) -> pd.DataFrame:
        model = riskslim_mip(simulated_copies(rows, features, folder), points=(-10, 10), intercept=(-100, 100), c0=1e-8)
        result = sp.solve(model, method=method, improvements=improvements, time_limit=seconds)
        trace, named = pd.DataFrame(result.trace), "all" if improvements == ALL else ", ".join(improvements) or "none"
        found = trace["seconds"][trace["objective"] <= result.objective + 1e-9].min()
        print(
            f"| {features} | {method} | {named} | {result.loss:.4f} | {result.gap:.1%} | {found:.1f} "
            f"| {result.seconds:.1f} | {result.trace[-1].cuts:,} | {result.trace[-1].nodes:,} |",
            flush=True,
        )
        return trace

    stall(run).savefig(pictures / "thesis-stall.png", dpi=90)
    improvements(run).savefig(pictures / "thesis-improvements.png", dpi=90)


def stall(run: Run) -> Any:
    figure, ((*gaps, race), (*times, bounds)) = plt.subplots(2, 3, figsize=(11, 5.5), layout="constrained")
    for features, gap, time in zip((10, 20), gaps, times, strict=True):
        rounds = run(features, "cpa", ()).groupby("cuts").last()
        gap.step(rounds.index, rounds["gap"], "k", where="post")
        gap.set(title=f"6.4: CPA, {features} features", xlabel="Round", ylabel="Gap", ylim=(-0.03, 1.03))
        time.semilogy(rounds["seconds"].diff(), "k.")
        time.set(xlabel="Round", ylabel="Seconds in the round")
    for method, switches, colour in (("cpa", (), "k"), ("lcpa", (), "C3"), ("lcpa", ALL, "C0")):
        draw(run(20, method, switches), bounds, race, colour, f"{method.upper()}{', improved' if switches else ''}")
    race.set_title("6.5: CPA and LCPA, 20 features")
    return figure


def improvements(run: Run) -> Any:
    figure, panels = plt.subplots(2, len(IMPROVED), figsize=(13, 5.5), sharey="row", layout="constrained")
    for (number, switches), gap, bounds in zip(IMPROVED.items(), *panels, strict=True):
        draw(run(30, "lcpa", ()), bounds, gap, "k", "none")
        draw(run(30, "lcpa", switches), bounds, gap, "C3", " and ".join(switches))
        gap.set_title(f"{number}: LCPA, 30 features")
    return figure


def draw(trace: pd.DataFrame, bounds: Any, gap: Any, colour: str, label: str) -> None:
    gap.step(trace["seconds"], trace["gap"], colour, where="post", label=label)
    gap.set(xlabel="Seconds", ylabel="Gap", ylim=(-0.03, 1.03))
    gap.legend()
    bounds.step(trace["seconds"], trace["objective"], colour, where="post")
    bounds.step(trace["seconds"], trace["lower_bound"], colour, where="post", linestyle=":")
    bounds.set(xlabel="Seconds", ylabel="Best objective, and bound", ylim=(0, 0.75))


def own_losses(signal: np.ndarray, random: np.random.Generator) -> dict[str, Callable[[np.ndarray], Any]]:
    counts, values = random.poisson(np.exp(signal + 1)), signal + 1 + random.standard_t(3, ROWS)
    labels = random.random(ROWS) < expit(signal - 1)
    latest_first, is_event = np.argsort(-random.exponential(np.exp(-signal))), random.random(ROWS) < 0.7

    def huber(scores: np.ndarray) -> Any:
        slopes = np.clip(scores - values, -1, 1)
        return np.mean(slopes * (scores - values - slopes / 2)), slopes / ROWS

    def cox(scores: np.ndarray) -> Any:
        at_risk, gradient = np.logaddexp.accumulate(ordered := scores[latest_first]), np.empty(ROWS)
        hazard = np.logaddexp.accumulate(np.where(is_event, -at_risk, -np.inf)[::-1])[::-1]
        gradient[latest_first] = (np.exp(ordered + hazard) - is_event) / ROWS
        return is_event @ (at_risk - ordered) / ROWS, gradient

    return {
        "Poisson": lambda scores: (np.mean(np.exp(scores) - counts * scores), (np.exp(scores) - counts) / ROWS),
        "Cox": cox,
        "Huber": huber,
        "logistic": lambda scores: (
            np.mean(np.logaddexp(0, scores) - labels * scores),
            (expit(scores) - labels) / ROWS,
        ),
    }


def prove_own_losses() -> None:
    random = np.random.default_rng(0)
    X = 0.2 * (random.normal(size=(ROWS, FEATURES)) + random.normal(size=(ROWS, 1)))
    print("\n| Loss | Status | Found, s | Total, s | Cuts |\n|---|---|--:|--:|--:|")
    for name, loss in own_losses(X[:, :8] @ [3, -2, 2, -1, 1, 0.6, -0.4, 0.3], random).items():
        intercept = None if name == "Cox" else (-9, 9)
        result = sp.solve(convex_score_mip(X, loss=loss, intercept=intercept, constraints=[MaxSize(5)]))
        found = next(point.seconds for point in result.trace if point.objective <= result.objective + 1e-9)
        print(f"| {name} | {result.status} | {found:.1f} | {result.seconds:.1f} | {len(result.cuts):,} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--time-limit", type=float, default=20)
    parser.add_argument("--pictures", type=Path, default=Path(__file__).parents[1] / "docs" / "images")
    options = parser.parse_args()
    figures(options.folder, options.rows, options.time_limit, options.pictures)
    prove_own_losses()
