base: cross-encoder/ms-marco-MiniLM-L6-v2
data:
  corpus: 2500
  suites: {mcp_servers: 600}
  skip_subsets: [reliability]
lora: {rank: 32, alpha: 64}
learning_rate: 6.0e-4
lesson_rows: 24
lesson_tools: 20
shortlist: 4
