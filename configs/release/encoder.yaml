base: sentence-transformers/all-mpnet-base-v2
revision: e8c3b32edf5434bc2275fc9bab85f82640a19130
data:
  # The most rows to take from each suite in the folder that --suites names.
  suites: {mcp_servers: 10000, metatool: 4000, clinc150: 3000, tldr: 3000, acebench: 2000, seal_tools: 500, toolalpaca: 200, api_bank: 150}
  # These rows are `none` only because their tool was taken away, and other rows offer it.
  skip_subsets: [reliability]
lora: {rank: 32, alpha: 64}
learning_rate: 6.0e-4
epochs: 3
lesson_rows: 32
lesson_tools: 24
lessons_per_step: 8
save_steps: 300
