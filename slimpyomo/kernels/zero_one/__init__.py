"""Compiled bounds and search for the 0-1 loss."""
