"""One long proof, on two threads and on two workers of a local Dask cluster."""

import argparse
from pathlib import Path
from typing import Any

import joblib
from cases import nine_cuts
from dask.distributed import Client, LocalCluster

import slimpyomo as sp
from slimpyomo.constraints import MaxSize
from slimpyomo.models import riskslim_mip


def prove(label: str, data: sp.Dataset, size: int, **options: Any) -> float:
    result = sp.solve(riskslim_mip(data, scale="free", constraints=[MaxSize(size)]), time_limit=None, **options)
    print(f"| {label} | {result.status} | {result.loss:.6f} | {result.seconds:.1f} |", flush=True)
    return result.seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--table", default="magic")
    parser.add_argument("--size", type=int, default=11)
    options = parser.parse_args()
    data = nine_cuts(options.table, options.folder)
    print("| Run on | Status | Loss | Seconds |\n|---|---|--:|--:|")
    threads = prove("two threads", data, options.size, n_jobs=2)
    with Client(LocalCluster(2, threads_per_worker=1, dashboard_address=None)), joblib.parallel_config(backend="dask"):
        workers = prove("two Dask workers", data, options.size, shards=2)
    print(f"\nThe workers take {workers / threads:.2f} times as long.")
