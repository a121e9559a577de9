"""Risk scores."""
