"""Fitted cards: they predict, print and save without Pyomo."""
