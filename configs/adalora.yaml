base: HuggingFaceTB/SmolLM2-135M-Instruct
data:
  # The most rows to take from the corpus, and from each suite if --suites names a folder that has them.
  corpus: 12000
  suites: {mcp_servers: 4000, metatool: 300, clinc150: 400, acebench: 150, seal_tools: 100, toolalpaca: 100}
  # These rows are `none` only because their tool was taken away, and other rows offer it.
  skip_subsets: [reliability]
lora: {rank: 24, alpha: 48, dropout: 0, first_layer: 8}
learning_rate: 3.0e-3
epochs: 1
save_steps: 20
# From lora.rank down to target_rank on average. warm_up and final are shares of the run without pruning.
adalora: {target_rank: 16, warm_up: 0.15, final: 0.3, prunings: 20, orthogonality: 0.1}
