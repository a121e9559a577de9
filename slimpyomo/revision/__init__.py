"""Changing a fitted card: new risks for a new population, or an expert's edits."""
