base: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
revision: e8f8c211226b894fcb81acc59f3b34ba3efd5f42
data:
  # The limits count English rows too: about a sixth of the corpus is Chinese.
  corpus: 4000
  suites: {mcp_registries: 100000}
  whole_subsets: [general]
  skip_subsets: [long, absent, schema_only]
lora: {rank: 32, alpha: 64}
frozen_layers: 4
teacher_frozen_layers: 8
learning_rate: 5.0e-4
epochs: 2
lesson_rows: 24
lesson_tools: 3
lessons_per_step: 2
english_per_chinese: 0.15
distillation_weight: 2.0
distilled_every: 8
save_steps: 25
