"""The search for a score, whatever its loss."""
