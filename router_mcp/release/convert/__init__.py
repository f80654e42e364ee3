"""Weights become quantised ONNX graphs or GGUF files, without torch."""
