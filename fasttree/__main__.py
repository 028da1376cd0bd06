"""`python -m fasttree`."""

import sys

from fasttree.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
