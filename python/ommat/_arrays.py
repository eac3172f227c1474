"""Element types, and other libraries' arrays."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .errors import ArgumentError

DTYPES: tuple[np.dtype[Any], ...] = tuple(
    map(np.dtype, ("float32", "float64", "int64", "int8", "uint8"))
)


def dtype_code(dtype: DTypeLike) -> int:
    if np.dtype(dtype) not in DTYPES:
        raise ArgumentError(f"a tensor is {', '.join(map(str, DTYPES))}, not {np.dtype(dtype)}")
    return DTYPES.index(np.dtype(dtype))


def view_of(data: Any) -> NDArray[Any]:
    """Without a copy where there is a way. Python's own floats become float32."""
    if hasattr(data, "__dlpack__") and not isinstance(data, np.ndarray):
        return np.from_dlpack(data)
    array = np.asarray(data)
    from_python = isinstance(data, list | tuple) or type(data) is float
    return array.astype(np.float32) if from_python and array.dtype == np.float64 else array


def to_array(data: object) -> NDArray[Any]:
    """An array whose memory the library can use: data's own, or else a copy that loses nothing."""
    array = view_of(data)
    kind, size = array.dtype.kind, array.dtype.itemsize
    if kind not in "fiub" or size > 8:
        what = array.dtype if isinstance(data, np.ndarray) else type(data).__name__
        raise TypeError(f"a tensor holds real numbers, and none can be made of this {what}")
    if kind == "u" and size == 8 and array.size and array.max() >> np.uint64(63):
        raise ArgumentError(f"{array.max()} does not fit int64")
    dtype = "f8" if kind == "f" and size == 8 else "f4" if kind == "f" else "i8"
    dtype = ("i1" if kind == "i" else "u1") if size == 1 else dtype
    if array.ndim == 4 and (pixels := array.transpose(0, 2, 3, 1)).flags.c_contiguous:
        return _plain(pixels, dtype).transpose(0, 3, 1, 2)
    return _plain(array, dtype)


def _plain(array: NDArray[Any], dtype: str) -> NDArray[Any]:
    # The view drops an explicit byte order, which would show in the buffer's format.
    return np.require(array, dtype, ["C", "A", "E"]).view(dtype)
