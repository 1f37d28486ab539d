import os
import sys

# `python -m` puts the current folder first, where a stranger's json.py would be imported.
if not sys.flags.safe_path and sys.path[0] == os.getcwd():
    del sys.path[0]

from moot.cli import main

raise SystemExit(main())
