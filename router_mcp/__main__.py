import sys

from router_mcp.cli.main import main

sys.exit(main())
