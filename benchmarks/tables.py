"""Time `slimpyomo fit` with default options on raw files and on large simulated tables, each in its own process.

    python benchmarks/tables.py [FOLDER] [--rows 100000 1000000] [--time-limit S]

A file's target is its last column if that holds two labels, and otherwise its first.
"""

import argparse
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROW = "{:<30} {:>9} {:>6} {:>8} {:>8} {:>10} {:>7}"


def simulate(path: Path, rows: int) -> None:
    """Write 20 raw columns: 8 measurements (2 with gaps), 4 counts, 5 categories and 3 yes/no answers."""
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(0)
    shared = random.normal(size=rows)
    table, log_odds = {}, np.full(rows, -1.0)
    for k in range(20):
        hidden = 0.4 * shared + random.normal(size=rows)
        log_odds += (-0.8) ** (7 * k % 20) * hidden
        if k < 8:
            table[f"measure_{k}"] = np.where(random.random(rows) < 0.1 * (k < 2), np.nan, (50 + 10 * hidden).round(2))
        elif k < 12:
            table[f"count_{k}"] = random.poisson(np.exp(1 + hidden / 2))
        elif k < 17:
            table[f"category_{k}"] = pd.Categorical.from_codes(np.digitize(hidden, [-1, -0.3, 0.3, 1]), list("abcde"))
        else:
            table[f"answer_{k}"] = pd.Categorical.from_codes((hidden > 0.5).astype(int), ["no", "yes"])
    table["outcome"] = (random.logistic(size=rows) < log_odds).astype(int)
    pd.DataFrame(table).to_csv(path, index=False)


def target_of(path: Path) -> str:
    import pandas as pd

    table = pd.read_csv(path)
    return str(table.columns[-1 if table.iloc[:, -1].nunique() == 2 else 0])


def measure(path: Path, target: str, options: list[str]) -> str:
    command = [sys.executable, "-m", "slimpyomo", "fit", str(path), "--target", target, *options]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8") as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        return f"{path.name:<30} failed: {output.strip()[-200:]}"
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    lines, rows = re.search(r"Searched (\S+) lines on (\S+) rows", output).groups()
    verdict, gap = re.search(r"Certificate +(\w+)", output)[1], re.search(r"Gap +(\S+)", output)[1]
    return ROW.format(path.name, rows, lines, f"{seconds:.1f}", f"{megabytes:.0f}", verdict, gap)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="a folder of .csv and .csv.gz files")
    parser.add_argument("--rows", nargs="*", type=int, default=[100_000, 1_000_000], help="sizes to simulate")
    parser.add_argument("--time-limit", help="default: that of the command")
    arguments = parser.parse_args()
    options = ["--time-limit", arguments.time_limit] if arguments.time_limit else []
    subprocess.run([sys.executable, "-m", "slimpyomo", "demo"], check=True, capture_output=True)  # compile first
    print(ROW.format("Table", "Rows", "Lines", "Seconds", "Peak MB", "Status", "Gap"))
    # Tables are handled in a worker, as a child's peak memory starts from that of its parent.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as worker:
        for path in sorted(arguments.folder.glob("*.csv*")) if arguments.folder else []:
            print(measure(path, worker.apply(target_of, [path]), options), flush=True)
        for rows in arguments.rows:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, f"simulated_{rows}.csv")
                worker.apply(simulate, [path, rows])
                print(measure(path, "outcome", options), flush=True)


if __name__ == "__main__":
    main()
