base: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
revision: e8f8c211226b894fcb81acc59f3b34ba3efd5f42
data:
  # Every row in another language is taken; `english_per_chinese` limits the English ones.
  suites: {mcp_registries: 100000, mcp_servers: 100000}
  skip_subsets: [long, absent, schema_only]
lora: {rank: 32, alpha: 64}
frozen_layers: 4
teacher_frozen_layers: 4
eight_bits: true
learning_rate: 8.0e-4
epochs: 2
lesson_rows: 32
lesson_tools: 3
lessons_per_step: 3
rival_weight: 3
english_per_chinese: 0.1
distillation_weight: 2.0
distilled_every: 12
save_steps: 20
