base: HuggingFaceTB/SmolLM2-135M-Instruct
data:
  # The most rows to take from the corpus, and from each suite if --suites names a folder that has them.
  corpus: 12000
  suites: {mcp_servers: 4000, metatool: 300, clinc150: 400, acebench: 150, seal_tools: 100, toolalpaca: 100}
  # These rows are `none` only because their tool was taken away, and other rows offer it.
  skip_subsets: [reliability]
lora: {rank: 16, alpha: 32, dropout: 0, first_layer: 8}
learning_rate: 6.0e-4
epochs: 1
save_steps: 20
# The weights are NF4, computed in bfloat16 where the hardware has it.
qlora: {double: true}
