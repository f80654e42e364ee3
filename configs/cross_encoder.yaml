base: cross-encoder/ms-marco-MiniLM-L6-v2
data:
  suites: {mcp_servers: 10000, metatool: 4000, clinc150: 3000, tldr: 3000, acebench: 2000, seal_tools: 500, toolalpaca: 200, api_bank: 150}
  skip_subsets: [reliability]
lora: {rank: 32, alpha: 64}
learning_rate: 8.0e-4
epochs: 2
lesson_rows: 24
lesson_tools: 20
lessons_per_step: 6
shortlist_base: sentence-transformers/all-mpnet-base-v2
save_steps: 300
