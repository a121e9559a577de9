"""Fit and prove a four-item risk score on scikit-learn's breast cancer table."""

import argparse
import sys

import slimpyomo as sp


def run(options: argparse.Namespace) -> None:
    from slimpyomo.constraints import MaxCutsPerSource, MaxSize
    from slimpyomo.data.examples import breast_cancer
    from slimpyomo.models import riskslim_mip

    data, cuts = breast_cancer()
    result = sp.solve(riskslim_mip(data, constraints=[MaxSize(4), MaxCutsPerSource(1)]))
    print(f"Wisconsin breast cancer data: {len(data)} biopsies, {len(cuts)} quartile cuts of its measurements.\n")
    print(result)
    print(f"Solved in {result.seconds:.1f} s.", file=sys.stderr)
