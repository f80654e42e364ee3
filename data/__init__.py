"""Rows, suites and our own corpus."""
