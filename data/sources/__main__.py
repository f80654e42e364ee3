import sys

from data.sources.suites import main

sys.exit(main())
