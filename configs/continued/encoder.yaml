base: sentence-transformers/all-mpnet-base-v2
revision: e8c3b32edf5434bc2275fc9bab85f82640a19130
data:
  # All of the rows that are new since 0.2.0, and enough old ones to forget nothing.
  corpus: 3000
  suites: {mcp_registries: 100000, mcp_servers: 800, metatool: 150, clinc150: 250}
  whole_subsets: [general]
  # A long request is cut into passages before the encoder reads it.
  skip_subsets: [long]
lora: {rank: 32, alpha: 64}
frozen_layers: 8
learning_rate: 4.0e-4
epochs: 2
repeats: {general: 1}
lesson_rows: 32
lesson_tools: 4
lessons_per_step: 2
save_steps: 25
