"""Invented tools and labelled calls, for teaching a model to write a selected tool's arguments."""
