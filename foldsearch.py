"""The console script. A user's own search.py, spaces/ or objectives/ must not stand in for our packages."""

import os
import sys


def main() -> int:
    sys.path.insert(0, os.path.dirname(__file__))
    from search import cli

    return cli.main()


if __name__ == "__main__":
    sys.exit(main())
