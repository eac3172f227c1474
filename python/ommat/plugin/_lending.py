"""When a framework may take an array's memory through DLPack."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# Frameworks release tensors without the GIL, and NumPy 1.23's deleter does not take it.
_DELETER_TAKES_GIL = np.lib.NumpyVersion(np.__version__) >= "1.26.0"


def can_lend(array: NDArray[Any], alignment: int = 1) -> bool:
    return (
        _DELETER_TAKES_GIL
        and array.flags.c_contiguous
        and array.flags.writeable
        and array.size > 0
        and array.ctypes.data % alignment == 0
    )
