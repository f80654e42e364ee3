data:
  # Only the held-out servers of these suites are read, if --suites names a folder that has them.
  suites: {mcp_registries: 0, mcp_servers: 0, metatool: 0, clinc150: 0}
rows: 5500
installations: [data/studio]
