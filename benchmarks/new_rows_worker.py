"""Held-out risks from imodels, for new_rows.py. It runs in the peer's own environment, which has no slimpyomo.

python new_rows_worker.py FOLDS.json OUT.json SIZE...
"""

import io
import json
import sys
import warnings
from pathlib import Path

import pandas as pd
from imodels import FastRiskScoreClassifier

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    risks: dict[str, list[list[float]]] = {size: [] for size in sys.argv[3:]}
    for seen, labels, new in json.loads(Path(sys.argv[1]).read_text()):
        seen, new = (pd.read_json(io.StringIO(table), orient="table") for table in (seen, new))
        for size in risks:
            risks[size].append(FastRiskScoreClassifier(k=int(size)).fit(seen, labels).predict_proba(new)[:, 1].tolist())
    Path(sys.argv[2]).write_text(json.dumps(risks))
