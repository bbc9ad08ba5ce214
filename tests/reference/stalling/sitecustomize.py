"""Makes a batch's child process hang at a chosen file. Python runs this at start, if on its path.

The first child to open an OBJ file that has an empty `FILE.stall` beside it writes its process id
there, and waits for ever.
"""

import os
import sys
import time
from pathlib import Path


def _stall(event, arguments):
    if event == "open" and str(arguments[0]).endswith(".obj"):
        marker = Path(f"{arguments[0]}.stall")
        if marker.exists() and not marker.read_text():
            marker.write_text(str(os.getpid()))
            while True:
                time.sleep(60)


if "--task" in sys.orig_argv:
    sys.addaudithook(_stall)
