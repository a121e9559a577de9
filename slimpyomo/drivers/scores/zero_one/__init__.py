"""Scores that count mistakes."""
