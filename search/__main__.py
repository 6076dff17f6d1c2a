import os
import sys

# Ahead of the current folder, where a user's own spaces/ or objectives/ would stand in for ours.
sys.path.insert(0, os.path.dirname(os.path.dirname(__file__)))

from search.cli import main

sys.exit(main())
