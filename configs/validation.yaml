data:
  suites: {mcp_registries: 0, mcp_servers: 0}
  # Serving cuts these into passages first.
  skip_subsets: [long]
corpus_step: 3
