"""List the solvers, and the methods that each can run."""

import argparse


def run(options: argparse.Namespace) -> None:
    from slimpyomo.cards.layout import Grid, as_text
    from slimpyomo.solvers.registry import adapter, known_names

    rows = []
    for solver in map(adapter, known_names()):
        can_run = {"auto": True, "lcpa": solver.lazy_cuts, "cpa": True, "mip": True, "minlp": solver.nonlinear}
        methods = ", ".join(method for method in can_run if can_run[method])
        rows.append([solver.name, solver.version() or "not installed or licensed", methods])
    print(
        as_text(
            [
                Grid(["Solver", "Version", "Methods"], rows, labels=3),
                "Other MIP solvers in Pyomo work too, though some take no time limit.",
            ]
        )
    )
