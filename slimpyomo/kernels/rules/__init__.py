"""Compiled search for conjunctions and rule sets."""
