"""List the solvers, and the methods that each can run."""

import argparse


def run(options: argparse.Namespace) -> None:
    from slimpyomo.cards.layout import Grid, as_text
    from slimpyomo.solvers.registry import adapter, known_names

    rows = []
    for solver in map(adapter, known_names()):
        methods = ["auto", *["lcpa"] * solver.lazy_cuts, "cpa", "mip", *["minlp"] * solver.nonlinear]
        rows.append([solver.name, solver.version() or "not installed", ", ".join(methods)])
    print(
        as_text(
            [
                Grid(["Solver", "Version", "Methods"], rows, labels=3),
                "Any other MIP solver in Pyomo works too.",
            ]
        )
    )
