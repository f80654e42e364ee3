"""Reads server lists, in every client's dialect."""
