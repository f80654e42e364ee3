"""Seeded datasets from a catalog and request templates."""
