base: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
revision: e8f8c211226b894fcb81acc59f3b34ba3efd5f42
data:
  suites: {mcp_servers: 10000, tldr: 3000, acebench: 2000}
lora: {rank: 32, alpha: 64}
learning_rate: 1.0e-3
epochs: 8
lessons_per_step: 8
english_per_chinese: 1.5
distillation_weight: 2.0
save_steps: 300
