"""Full-size cards on new rows: ours, optbinning's and FasterRisk's, and an explainable boosting machine as the ceiling.

    python benchmarks/full_cards.py FOLDER/raw             # twelve tables
    python benchmarks/full_cards.py FOLDER/raw --unseen    # six that had no say in the defaults, beside optbinning
    python benchmarks/full_cards.py --large                # 100,000 simulated rows by 100 columns

A card has at most eight columns, each with at most five bins of 5% of the rows or more. FasterRisk has no rules on
bins, so it gets nine thresholds a column, 16 lines in eight groups, and only the tables under 7,000 rows.
"""

import argparse
import json
import resource
import subprocess
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from folds import print_header, print_row
from new_rows import CHOSEN_ON, UNSEEN, Fold, folds_of
from peers import environment
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score

import slimpyomo as sp

SMALL_CARD_TABLES = (
    *("heart_cleveland.csv", "german_credit.csv", "modeldata/stackoverflow", "modeldata/wa_churn"),
    *("modeldata/lending_club", "magic.csv.gz", "adult.csv.gz", "bank_additional_full.csv.gz"),
)
TABLES = {name: CHOSEN_ON[name] for name in SMALL_CARD_TABLES} | {
    "hmeq.csv.gz": "BAD 1",
    "support2.csv.gz": "hospdead 1 aps sps",
    "taiwan.csv.gz": "default 1",
    "gusto.csv.gz": "day30 1",
}
OTHERS = ("AER/ResumeNames", "DAAG/nassCDS", "ISLR/College", "ISLR/Wage", "MASS/Melanoma", "survival/rotterdam")
RULES: dict[str, Any] = {"max_bins": 5, "min_bin_share": 0.05, "verbose": False}
MOST_ROWS_FOR_FASTERRISK = 7000


def as_lines(fold: Fold) -> tuple[Fold, list[str]]:
    binarizer = sp.Binarizer(9, strategy="quantile").fit(fold[0])
    seen, new = (binarizer.transform(table).astype(int) for table in (fold[0], fold[2]))
    return (seen, fold[1], new, fold[3]), list(binarizer.sources_.values())


def risks_from(peer: str, folds: list[Fold]) -> tuple[list[Any], float]:
    """Return a peer's held-out risks, and its mean seconds."""
    given = [as_lines(fold) if peer == "fasterrisk" else (fold, []) for fold in folds]
    with tempfile.TemporaryDirectory() as scratch:
        source, out = Path(scratch, "folds.json"), Path(scratch, "risks.json")
        written = [(seen.to_dict("list"), y.tolist(), new.to_dict("list"), of) for (seen, y, new, _), of in given]
        source.write_text(json.dumps(written))
        worker = Path(__file__).with_name("full_cards_worker.py")
        subprocess.run([environment(peer), worker, peer, source, out], check=True, stdout=subprocess.DEVNULL)
        return tuple(json.loads(out.read_text()))


def our_risks(folds: list[Fold]) -> tuple[list[Any], float, float]:
    """Return the held-out risks, the mean seconds, and the widest gap."""
    started = time.perf_counter()
    scores = [sp.RiskScoreClassifier(max_columns=8, time_limit=20, **RULES).fit(*fold[:2]) for fold in folds]
    seconds = (time.perf_counter() - started) / len(folds)
    risks = [score.predict_proba(fold[2])[:, 1] for score, fold in zip(scores, folds, strict=True)]
    return risks, seconds, max(score.result_.gap for score in scores)


def mean_of(measure: Any, folds: list[Fold], risks: list[Any]) -> float:
    return float(np.mean([measure(fold[3], risk) for fold, risk in zip(folds, risks, strict=True)]))


def compare(folder: Path, tables: dict[str, str], others: list[str]) -> None:
    numbers = ["optbinning's loss", "Ours", *others, "AUC, ours", "AUC, optbinning", "Widest gap", "Our seconds"]
    print_header("Losses are shares of optbinning's.", ["Table"], numbers)
    ratios = []
    for name, terms in tables.items():
        folds = list(folds_of(folder, name, terms))[:3]
        (ours, seconds, gap), (theirs, _) = our_risks(folds), risks_from("optbinning", folds)
        loss, cells = mean_of(log_loss, folds, theirs), []
        for peer in others:
            is_run = peer != "fasterrisk" or len(folds[0][1]) + len(folds[0][3]) < MOST_ROWS_FOR_FASTERRISK
            risks, taken = risks_from(peer, folds) if is_run else ([], 0.0)
            cells.append(f"{mean_of(log_loss, folds, risks) / loss:.3f} ({taken:.0f} s)" if is_run else "")
        ratios.append(mean_of(log_loss, folds, ours) / loss)
        aucs = (f"{mean_of(roc_auc_score, folds, risks):.3f}" for risks in (ours, theirs))
        label = name.rpartition("/")[2].partition(".")[0]
        print_row(label, f"{loss:.4f}", f"{ratios[-1]:.3f}", *cells, *aucs, f"{gap:.2%}", f"{seconds:.1f}")
    print(
        f"\nGeometric mean {np.exp(np.log(ratios).mean()):.3f}; lower on {np.less(ratios, 1).sum()} of {len(ratios)}."
    )


def large(rows: int = 100_000, columns: int = 100) -> None:
    """Thirty correlated columns matter, each a little less than the one before. Every seventh has gaps."""
    random = np.random.default_rng(0)
    values = random.normal(0, 0.85, (rows, columns)) + random.normal(0, 0.5, (rows, 10))[:, np.arange(columns) % 10]
    y = random.random(rows) < expit(values[:, :30] @ (0.6 * 0.88 ** np.arange(30) * random.choice([-1, 1], 30)) - 1.5)
    values[:, ::7] = np.where(random.random(values[:, ::7].shape) < 0.05, np.nan, values[:, ::7])
    X, started = pd.DataFrame(values.round(3)).add_prefix("x"), time.perf_counter()
    result = sp.RiskScoreClassifier(max_columns=12, **RULES).fit(X, y).result_
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{time.perf_counter() - started:.0f} s, {megabytes:,.0f} MB, a gap of {result.gap:.2%}. {result.notes[0]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?", default=Path())
    parser.add_argument("--unseen", action="store_true")
    parser.add_argument("--large", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore", sp.SlimPyomoWarning)
    sp.RiskScoreClassifier(1).fit([[0], [1]] * 20, [0, 1] * 20)  # compiles
    if options.large:
        large()
    elif options.unseen:
        compare(options.folder, {name: UNSEEN[name] for name in OTHERS}, [])
    else:
        compare(options.folder, TABLES, ["fasterrisk", "interpret"])


if __name__ == "__main__":
    main()
