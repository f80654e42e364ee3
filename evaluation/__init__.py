"""Scores of the very files that users run."""
