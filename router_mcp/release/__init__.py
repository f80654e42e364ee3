"""Releases: their manifest, and how one becomes a model folder that the engines load."""

import os

# The Hub's client reads this once, when it is imported.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
