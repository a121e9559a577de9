"""Compiled fits, bounds and search for the logistic loss."""
