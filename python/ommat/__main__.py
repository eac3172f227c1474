"""`python -m ommat` is the `ommat` command."""

import os
import signal
import sys
from pathlib import Path

from . import _core

if __name__ == "__main__":
    # Python ignores these, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execv(Path(_core.__file__).parent / "bin" / "ommat", ["ommat", *sys.argv[1:]])
