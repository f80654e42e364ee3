"""Weights become quantised ONNX graphs, without torch."""
