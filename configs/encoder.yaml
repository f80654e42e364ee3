base: sentence-transformers/all-mpnet-base-v2
data:
  # The most rows to take from each suite, if --suites names a folder that has them.
  suites: {mcp_servers: 4500, metatool: 600, clinc150: 700, tldr: 500, acebench: 250, seal_tools: 150, toolalpaca: 150}
  # These rows are `none` only because their tool was taken away, and other rows offer it.
  skip_subsets: [reliability]
lora: {rank: 32, alpha: 64, first_layer: 4}
learning_rate: 6.0e-4
epochs: 1
lesson_rows: 42
lesson_tools: 14
lessons_per_step: 2
save_steps: 20
