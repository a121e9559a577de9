"""Fit and prove a four-item risk score on scikit-learn's breast cancer table."""

import argparse
import sys

import slimpyomo as sp


def run(options: argparse.Namespace) -> None:
    from sklearn.datasets import load_breast_cancer

    X, benign = load_breast_cancer(return_X_y=True, as_frame=True)
    y = benign.map({0: "malignant", 1: "benign"}).rename("biopsy")
    result = sp.RiskScoreClassifier(max_size=4).fit(X, y).result_
    print(f"Wisconsin breast cancer data (Wolberg, Street and Mangasarian): {len(X)} biopsies.\n")
    print(result)
    print(f"Solved in {result.seconds:.1f} s.", file=sys.stderr)
