base: sentence-transformers/all-mpnet-base-v2
revision: e8c3b32edf5434bc2275fc9bab85f82640a19130
data:
  # All of the rows that are new since 0.2.0, and old ones against forgetting.
  corpus: 6000
  suites: {mcp_registries: 100000, mcp_servers: 1200, metatool: 200, clinc150: 300}
  whole_subsets: [general]
  whole_areas: [broad]
  # A long request is cut into passages before the encoder reads it.
  skip_subsets: [long]
lora: {rank: 32, alpha: 64}
frozen_layers: 4
eight_bits: true
learning_rate: 3.0e-4
epochs: 2
lesson_rows: 32
lesson_tools: 4
lessons_per_step: 4
rival_weight: 3
save_steps: 20
