data:
  # Only the held-out servers of these suites are read, if --suites names a folder that has them.
  suites: {mcp_registries: 0, mcp_servers: 0, metatool: 0, clinc150: 0}
rows: 5500
installations: [data/studio]
# On the held-out servers this refuses 85% of near misses instead of 80%, and costs 0.2 points over all requests.
none_odds: 1.65
