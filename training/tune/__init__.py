"""From a user's servers to a release that is tuned for them. docs/tuning.md describes it."""
