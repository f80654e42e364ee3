"""The runtimes that compute the models."""
