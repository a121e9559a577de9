"""Cutting-plane algorithms, for any Pyomo model and any convex loss."""
