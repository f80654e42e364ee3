"""Edits clients' files, to put their servers behind the router and to give them back."""
