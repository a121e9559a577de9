"""Time solves on public and simulated data, each in its own process, and print a Markdown table.

    python benchmarks/proofs.py FOLDER [PATTERN ...]

FOLDER holds the public tables that docs/benchmarks.md lists. A PATTERN is a glob over case names, such as 'risk-*'.
Seconds cover building the model and solving it, with the kernels already compiled.
"""

import argparse
import fnmatch
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from cases import CASES


def measure(name: str, folder: Path) -> str:
    import slimpyomo as sp
    from slimpyomo.kernels.warm_up import warm_up

    case = CASES[name]
    data = case.data(folder)
    warm_up("zero_one" if name.startswith(("slim", "table")) else "logistic", silent=True)
    started = time.perf_counter()
    result = sp.solve(case.model(data), case.solver, case.method, case.time_limit, n_jobs=case.threads, verbose=False)
    seconds = time.perf_counter() - started
    close = next(point.seconds for point in result.trace if point.objective <= 1.01 * result.objective)
    found = next(point.seconds for point in result.trace if point.objective <= (1 + 1e-9) * result.objective)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    quality = f"{result.loss:.6f}"
    if result.scorecard.kind != "risk":
        import pandas as pd

        wrong = result.scorecard.predict(pd.DataFrame(data.X, columns=data.features)) != data.labels()
        balanced = (wrong[data.y].mean() + wrong[~data.y].mean()) / 2
        quality = f"{wrong.sum():,} errors, {wrong.mean():.2%} ({balanced:.2%} balanced)"
    cells = [name, len(result.scorecard.points), quality, result.status, f"{result.gap:.1%}"]
    return (
        "| "
        + " | ".join(map(str, [*cells, f"{close:.1f}", f"{found:.1f}", f"{seconds:.1f}", f"{megabytes:.0f}"]))
        + " |"
    )


def seconds_of(script: str, **environment: str) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, "-c", script], check=True, env=os.environ | environment)
    return time.perf_counter() - started


def report_start_up() -> None:
    print(f"import slimpyomo: {seconds_of('import slimpyomo'):.2f} s")
    print(f"with all that solve needs: {seconds_of('from slimpyomo import solve'):.2f} s")
    for loss, folder in (("logistic", "logistic"), ("0-1", "zero_one")):
        with tempfile.TemporaryDirectory() as cache:
            script = f"from slimpyomo.kernels.warm_up import warm_up; warm_up({folder!r}, silent=True)"
            cold, warm = (seconds_of(script, NUMBA_CACHE_DIR=cache) for _ in range(2))
        print(f"first compile, {loss} loss: {cold - warm:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("patterns", nargs="*", default=["*"])
    options = parser.parse_args()
    names = [name for name in ("start-up", *CASES) if any(fnmatch.fnmatch(name, p) for p in options.patterns)]
    if "start-up" in names:
        names.remove("start-up")
        report_start_up()
    print("| Case | Items | Loss | Status | Gap | Within 1%, s | Found, s | Total, s | MB |")
    print("|---|--:|--:|---|--:|--:|--:|--:|--:|")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in names:
            print(pool.submit(measure, name, options.folder).result(), flush=True)


if __name__ == "__main__":
    main()
