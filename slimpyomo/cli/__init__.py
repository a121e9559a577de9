"""The `slimpyomo` command. Results go to standard output; progress, timings and errors to standard error."""

import argparse
import sys
from collections.abc import Sequence

import slimpyomo as sp
from slimpyomo.cli import demo, solvers

_EXIT_CODES = {sp.InputError: 2, sp.InfeasibleError: 3, sp.NoSolutionError: 4, sp.SolverUnavailableError: 5}


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("slimpyomo", description=sp.__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in (demo, solvers):
        name = command.__name__.rpartition(".")[2]
        subparser = commands.add_parser(name, help=command.__doc__, description=command.__doc__)
        subparser.set_defaults(run=command.run)
    options = parser.parse_args(arguments)
    try:
        options.run(options)
    except sp.SlimPyomoError as error:
        print(f"slimpyomo: {error}", file=sys.stderr)
        return _EXIT_CODES.get(type(error), 1)
    except KeyboardInterrupt:
        return 130
    return 0
