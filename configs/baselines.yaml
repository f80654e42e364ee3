# Thinking is switched off in every chat template that has it.
models:
  - HuggingFaceTB/SmolLM2-135M-Instruct
  - HuggingFaceTB/SmolLM2-360M-Instruct
  - HuggingFaceTB/SmolLM2-1.7B-Instruct
  - HuggingFaceTB/SmolLM3-3B
  - Qwen/Qwen2.5-0.5B-Instruct
  - Qwen/Qwen2.5-1.5B-Instruct
  - Qwen/Qwen3-0.6B
  - Qwen/Qwen3-1.7B
  - Qwen/Qwen3-4B
  - google/gemma-3-270m-it
  - google/gemma-3-1b-it
  - TinyLlama/TinyLlama-1.1B-Chat-v1.0
  - microsoft/Phi-3-mini-4k-instruct
  - meta-llama/Llama-3.2-3B-Instruct
