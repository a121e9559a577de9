"""Run FasterRisk and imodels beside slimpyomo on the same data, and write Markdown tables and a plot.

    python benchmarks/peers.py FOLDER --json peers.json --plot docs/images/peers.png
    python benchmarks/peers.py --json peers.json --plot docs/images/peers.png         # redraw, without running

FOLDER holds the public tables that docs/benchmarks.md lists. Each peer is installed once, in an environment of its own
in your cache folder. Points are in -5..5, and every loss is recomputed here from the points, scale and intercept.
Our seconds start from the arrays, so they count building the Dataset and the model. Compiling counts for nobody.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from cases import processed
from peers_report import draw, tables

import slimpyomo as sp
from slimpyomo.constraints import MaxSize
from slimpyomo.models import riskslim_mip

SETS = ("breastcancer", "mammo", "adult", "bank", "mushroom", "spambase")
PINS = {
    "fasterrisk": ["fasterrisk==0.1.10", "numpy<2", "pandas"],
    "imodels": ["imodels==3.0.4", "six", "numba"],
    "optbinning": ["optbinning==1.0.0"],
    "interpret": ["interpret-core==0.7.8", "pandas", "scikit-learn"],
}
OUR_SCALE = {"fasterrisk": 1.0, "imodels": "free"}
SAME_LOSS = 1e-8


def environment(peer: str) -> Path:
    """Return the peer's interpreter, after installing the peer if its pins are new."""
    home = platformdirs.user_cache_path("slimpyomo-peers") / peer
    python, installed = home / ("Scripts/python.exe" if os.name == "nt" else "bin/python"), home / "pins.txt"
    if not installed.exists() or installed.read_text().split() != PINS[peer]:
        print(f"Installing {peer} in {home}", file=sys.stderr)
        venv.create(home, clear=True, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PINS[peer]], check=True, stdout=sys.stderr)
        installed.write_text("\n".join(PINS[peer]))
    return python


def loss_of(X: np.ndarray, y: np.ndarray, size: int, points: list[float], scale: float, offset: float) -> float:
    """Return the mean logistic loss of a card, after checking that it keeps the rules of the comparison."""
    if np.count_nonzero(points) > size or not set(points) <= set(range(-5, 6)):
        raise ValueError(f"{points} is not a card of at most {size} features, with whole points in -5..5.")
    log_odds = scale * (X @ points) + offset
    return float(np.logaddexp(0, np.where(y, -log_odds, log_odds)).mean())


def run_peer(peer: str, X: np.ndarray, y: np.ndarray, size: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        source, out = Path(scratch, "data.npz"), Path(scratch, "fit.json")
        np.savez(source, X=X, y=y)
        command = [environment(peer), Path(__file__).with_name("peers_worker.py"), peer, source, str(size), out]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        fit = json.loads(out.read_text(encoding="utf-8"))
    return {"loss": loss_of(X, y, size, fit["points"], fit["scale"], fit["offset"]), "seconds": fit["seconds"]}


def run_ours(
    X: np.ndarray, y: np.ndarray, size: int, scale: float | str, time_limit: float, to_match: float
) -> dict[str, Any]:
    warm_up = riskslim_mip(sp.Dataset(X, y), scale=scale, constraints=[MaxSize(2)])
    sp.solve(warm_up, time_limit=5, verbose=False)

    started = time.perf_counter()
    data = sp.Dataset(X, y)
    model = riskslim_mip(data, points=(-5, 5), scale=scale, constraints=[MaxSize(size)])
    building = time.perf_counter() - started
    result = sp.solve(model, time_limit=time_limit, verbose=False)
    seconds = time.perf_counter() - started

    card = result.scorecard
    points = [card.points.get(feature, 0) for feature in data.features]
    matched = (building + point.seconds for point in result.trace if point.loss <= to_match + SAME_LOSS)
    return {
        "loss": loss_of(X, y, size, points, card.scale, card.scale * card.intercept),
        "seconds": seconds,
        "seconds_to_match": next(matched, None),
        "status": result.status,
        "gap": result.gap,
    }


def measure(options: argparse.Namespace) -> list[dict[str, Any]]:
    runs: list[dict[str, Any]] = []
    for name in options.sets:
        data = processed(name, options.folder)
        X, y = np.array(data.X, dtype=float), np.array(data.y)
        for peer in options.peers:
            for size in options.sizes or {"fasterrisk": [5], "imodels": [5, 7, 10]}[peer]:
                run = {"set": name, "size": size, "peer": peer, "theirs": run_peer(peer, X, y, size)}
                if not options.peers_only:
                    run["ours"] = run_ours(X, y, size, OUR_SCALE[peer], options.time_limit, run["theirs"]["loss"])
                runs.append(run)
                print(run, file=sys.stderr, flush=True)
                if options.json:
                    options.json.write_text(json.dumps(runs, indent=1) + "\n", encoding="utf-8")
    return runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--peers", nargs="+", choices=list(OUR_SCALE), default=list(OUR_SCALE))
    parser.add_argument("--sizes", nargs="+", type=int, help="default: 5 for FasterRisk, and 5 7 10 for imodels")
    parser.add_argument("--time-limit", type=float, default=60, help="for each of our solves (default: 60 s)")
    parser.add_argument("--peers-only", action="store_true", help="print the peers' figures, and solve nothing")
    parser.add_argument("--json", type=Path, help="where the raw figures are written, or, without FOLDER, read")
    parser.add_argument("--plot", type=Path, help="where the plot is written")
    options = parser.parse_args()
    if not options.folder and not options.json:
        parser.error("give FOLDER to run the comparison, or --json to redraw an earlier one")
    runs = measure(options) if options.folder else json.loads(options.json.read_text(encoding="utf-8"))
    if compared := [run for run in runs if "ours" in run]:
        print(tables(compared))
        if options.plot:
            draw(compared).savefig(options.plot, dpi=110)


if __name__ == "__main__":
    main()
