"""Adapters for solvers. Write one for another solver, and name it with `slimpyomo.register_solver`."""

from slimpyomo.solvers.base import Outcome, Row, Run, Separator, Solver

__all__ = ["Outcome", "Row", "Run", "Separator", "Solver"]
