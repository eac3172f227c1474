"""These tests import the package from the build folder."""

import sys

from built import BUILD

sys.path.insert(0, str(BUILD / "python"))
