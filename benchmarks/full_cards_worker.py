"""Held-out risks from one peer, for full_cards.py. It runs in the peer's own environment, which has no slimpyomo.

python full_cards_worker.py PEER FOLDS.json OUT.json
"""

import json
import sys
import time
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd


def optbinning(seen: pd.DataFrame, y: np.ndarray, new: pd.DataFrame, _: list[str]) -> np.ndarray:
    from optbinning import BinningProcess, Scorecard
    from sklearn.linear_model import LogisticRegression

    texts = dict.fromkeys(seen.columns.difference(seen.select_dtypes("number").columns), object)
    strongest = {"iv": {"strategy": "highest", "top": 8}}
    bins = BinningProcess(
        list(seen), categorical_variables=list(texts), max_n_bins=5, min_prebin_size=0.05, selection_criteria=strongest
    )
    card = Scorecard(bins, LogisticRegression(max_iter=1000)).fit(seen.astype(texts), y, metric_missing="empirical")
    return card.predict_proba(new.astype(texts))[:, 1]


def fasterrisk(seen: pd.DataFrame, y: np.ndarray, new: pd.DataFrame, columns: list[str]) -> np.ndarray:
    from fasterrisk.fasterrisk import RiskScoreOptimizer

    groups = pd.factorize(np.array(columns))[0]
    for lines in (16, 12, 8):
        search = RiskScoreOptimizer(
            seen.to_numpy(float), 2.0 * y - 1, lines, group_sparsity=8, featureIndex_to_groupIndex=groups
        )
        with suppress(ValueError):  # which it raises if its eight columns have fewer lines
            search.optimize()
            break
    divisors, intercepts, points = search.get_models()
    return 1 / (1 + np.exp(-(new.to_numpy(float) @ points[0] + intercepts[0]) / divisors[0]))


def interpret(seen: pd.DataFrame, y: np.ndarray, new: pd.DataFrame, _: list[str]) -> np.ndarray:
    from interpret.glassbox import ExplainableBoostingClassifier

    return ExplainableBoostingClassifier(interactions=0, outer_bags=2).fit(seen, y).predict_proba(new)[:, 1]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    peer = {fit.__name__: fit for fit in (optbinning, fasterrisk, interpret)}[sys.argv[1]]
    folds, started = json.loads(Path(sys.argv[2]).read_text()), time.perf_counter()
    risks = [peer(pd.DataFrame(seen), np.array(y), pd.DataFrame(new), of).tolist() for seen, y, new, of in folds]
    Path(sys.argv[3]).write_text(json.dumps([risks, (time.perf_counter() - started) / len(folds)]))
