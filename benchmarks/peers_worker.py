"""One fit by a peer, for peers.py. It runs in the peer's own environment, which has no slimpyomo.

python peers_worker.py PEER DATA.npz SIZE OUT.json
"""

import json
import sys
import time
from pathlib import Path

import numpy as np


def fasterrisk(X: np.ndarray, y: np.ndarray, size: int) -> dict:
    from fasterrisk.fasterrisk import RiskScoreOptimizer

    started = time.perf_counter()
    optimizer = RiskScoreOptimizer(X, np.where(y, 1.0, -1.0), size, lb=-5, ub=5)
    optimizer.optimize()
    multipliers, intercepts, points = optimizer.get_models()
    seconds = time.perf_counter() - started
    scale = 1 / float(multipliers[0])
    return {"points": points[0].tolist(), "scale": scale, "offset": scale * float(intercepts[0]), "seconds": seconds}


def imodels(X: np.ndarray, y: np.ndarray, size: int) -> dict:
    from imodels import FastRiskScoreClassifier

    for _ in ("compile", "measure"):
        started = time.perf_counter()
        fit = FastRiskScoreClassifier(k=size, max_points=5, binarize=False).fit(X, y.astype(int))
        seconds = time.perf_counter() - started
    points = np.ravel(fit.coef_).tolist()
    return {"points": points, "scale": float(fit.scale_), "offset": float(fit.intercept_), "seconds": seconds}


if __name__ == "__main__":
    peer, source, size, out = sys.argv[1:]
    data = np.load(source)
    fitted = {"fasterrisk": fasterrisk, "imodels": imodels}[peer](data["X"], data["y"], int(size))
    Path(out).write_text(json.dumps(fitted), encoding="utf-8")
