"""``python -m bayeslcr`` is the same as ``bayeslcr``."""

import sys

from bayeslcr.cli import main

if __name__ == "__main__":
    sys.exit(main())
