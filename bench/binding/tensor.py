"""Tensors, to and from NumPy."""

import ctypes as c
import math
import weakref
from typing import Any

import numpy as np

from .library import Library
from .structs import NCHW, NHWC, TensorOptions

DTYPES = (np.float32, np.float64, np.int64, np.int8, np.uint8)  # In the order of om_dtype.


class Tensor:
    """om_tensor. It is released with this object, unless an owner is given, which it keeps."""

    def __init__(self, lib: Library, handle: c.c_void_p, owner: object = None) -> None:
        self._lib, self._as_parameter_, self._owner = lib, handle, owner
        if owner is None:
            weakref.finalize(self, lib.c.om_tensor_release, handle)

    @classmethod
    def over(cls, lib: Library, array: Any, layout: int = NCHW) -> "Tensor":
        """Shares array's memory if that is in order already. layout applies only at rank 4."""
        layout = layout if array.ndim == 4 else NCHW
        memory = np.asarray(array.transpose(0, 2, 3, 1) if layout == NHWC else array, order="C")
        dtype = DTYPES.index(array.dtype)
        options = TensorOptions(dtype=dtype, layout=layout, data=memory.ctypes.data)
        tensor = cls(lib, lib.create("tensor_create", array.ndim, array.shape, options))
        tensor._owner = memory
        return tensor

    @property
    def array(self) -> Any:
        """A view, which keeps the tensor alive."""
        api = self._lib.c
        shape = api.om_tensor_dims(self)[: api.om_tensor_rank(self)]
        dtype = np.dtype(DTYPES[api.om_tensor_dtype(self)])
        kind = c.c_char * (math.prod(shape) * dtype.itemsize)
        memory: Any = kind.from_address(api.om_tensor_data(self) or 0)
        memory.tensor = self
        flat = np.frombuffer(memory, dtype)
        if api.om_tensor_layout(self) == NHWC:
            batch, channels, height, width = shape
            return flat.reshape(batch, height, width, channels).transpose(0, 3, 1, 2)
        return flat.reshape(shape)
