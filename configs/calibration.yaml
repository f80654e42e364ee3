data:
  # Only the held-out servers of these suites are read, if --suites names a folder that has them.
  suites: {mcp_registries: 0, mcp_servers: 0, metatool: 0, clinc150: 0, acebench: 0, seal_tools: 0, toolalpaca: 0, glaive_demo: 0}
  skip_subsets: [reliability]
rows: 4000
installations: [data/studio]
