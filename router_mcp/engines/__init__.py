"""What runs the models: onnxruntime, llama.cpp, or a chat endpoint."""

import os

# onnxruntime reports to its makers unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
