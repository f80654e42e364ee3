base: HuggingFaceTB/SmolLM2-135M-Instruct
revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
data:
  # The most rows to take from each suite in the folder that --suites names.
  suites: {mcp_servers: 10000, metatool: 4000, clinc150: 3000, tldr: 3000, acebench: 2000, seal_tools: 500, toolalpaca: 200, api_bank: 150}
  # These rows are `none` only because their tool was taken away, and other rows offer it.
  skip_subsets: [reliability]
lora: {rank: 16, alpha: 32}
learning_rate: 1.0e-3
epochs: 3
lesson_rows: 24
lesson_tools: 20
lessons_per_step: 8
shortlist: 7
shortlist_base: sentence-transformers/all-mpnet-base-v2
validation_lessons: 160
workers: 4
save_steps: 200
