"""Releases: their manifest, and how one becomes a model folder that the engines load."""
