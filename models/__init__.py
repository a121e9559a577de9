"""Pyomo model factories, one formulation a file."""

from slimpyomo.models.riskslim import riskslim_mip

__all__ = ["riskslim_mip"]
