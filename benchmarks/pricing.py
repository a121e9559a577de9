"""Time exact pricing on ILPD, with rules of up to five conditions and the duals of the Hamming master.

    python benchmarks/pricing.py FOLDER

FOLDER holds raw/ilpd.csv. Each round starts from nothing: no heuristic gives it a rule to beat.
"""

import argparse
import time
from pathlib import Path

import pandas as pd

import slimpyomo as sp
from slimpyomo.drivers.core.clock import Clock
from slimpyomo.drivers.core.search import DEFAULT_GAP, Settings
from slimpyomo.drivers.rules.column_generation import Relaxation
from slimpyomo.drivers.rules.pricing import Found, exactly
from slimpyomo.drivers.rules.search import RuleSearch
from slimpyomo.drivers.rules.standard_form import read_rule_model
from slimpyomo.kernels.rules.conjunctions import PricingProblem
from slimpyomo.kernels.warm_up import warm_up
from slimpyomo.linear.linearize import Linearized
from slimpyomo.models import rule_set_hamming_ip


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--max-complexity", type=int, default=30)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3, help="the most exact rounds to time")
    options = parser.parse_args()

    table = pd.read_csv(options.folder / "raw" / "ilpd.csv")
    has_disease = table.pop("selector") == 1
    lines = sp.Binarizer(9, strategy="quantile", complements=True).fit_transform(table)
    model = rule_set_hamming_ip(sp.Dataset(lines, has_disease), max_complexity=options.max_complexity, max_conditions=5)
    search = RuleSearch(read_rule_model(Linearized(model)), Settings(DEFAULT_GAP, 0, options.threads), Clock(None))
    warm_up("rules", silent=False)
    print(f"{len(lines)} rows, {lines.shape[1]} conditions, {options.threads} threads\n")
    print("| Exact round | Rules in the LP | Least reduced cost | Seconds |\n|---|---|---|---|")
    relaxation, rounds = Relaxation(search, for_bound=True), []

    def timed(question: PricingProblem, floor: float, clock: Clock) -> Found:
        if len(rounds) == options.rounds:
            return Found([], False)
        started = time.perf_counter()
        found = exactly(model.formulation.conditions, question, floor, 20, clock, options.threads)
        rounds.append(time.perf_counter() - started)
        least = floor - found.rules[0][0] if found.rules else 0.0
        print(f"| {len(rounds)} | {len(relaxation.rules)} | {least:.3f} | {rounds[-1]:.2f} |", flush=True)
        return found

    relaxation.generate(search.clock, timed)
    print(f"\nNo rule set has a Hamming loss below {search.bound * len(lines):.0f}.")


if __name__ == "__main__":
    main()
