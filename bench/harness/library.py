"""The few calls of libommat.so that the benchmark needs."""

import os
from ctypes import (
    CDLL,
    POINTER,
    Structure,
    byref,
    c_char_p,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_void_p,
    pointer,
    sizeof,
)
from pathlib import Path
from typing import Any

from .plan import BenchError


class DeviceOptions(Structure):
    _fields_ = (("size", c_size_t), ("device", c_char_p), ("threads", c_int32))


class ModelOptions(Structure):
    _fields_ = (
        ("size", c_size_t),
        ("device", POINTER(DeviceOptions)),
        ("progress", c_void_p),
        ("progress_user", c_void_p),
        ("labels_file", c_char_p),
        ("mean", c_void_p),
        ("std", c_void_p),
        ("image_size", c_int32),
        ("ignore_exif", c_int32),
    )


class TensorOptions(Structure):
    _fields_ = (("size", c_size_t), ("dtype", c_int), ("layout", c_int), ("data", c_void_p))


class Library:
    def __init__(self, build_dir: Path) -> None:
        self._c = CDLL(str(build_dir / "libommat.so"))
        self._c.om_last_error.restype = c_char_p
        self._c.om_version.restype = c_char_p
        self._c.om_model_function.restype = c_void_p

    def version(self) -> str:
        return str(self._c.om_version().decode())

    def default_threads(self) -> int:
        return int(self._c.om_default_threads())

    def isa(self) -> str:
        name = c_char_p()
        self._check(self._c.om_cpu_isa(byref(name)))
        return (name.value or b"").decode()

    def load_function(self, model_dir: Path, threads: int) -> c_void_p:
        """The model lives as long as the process."""
        device = DeviceOptions(size=sizeof(DeviceOptions), threads=threads)
        options = ModelOptions(size=sizeof(ModelOptions), device=pointer(device))
        model = c_void_p()
        self._check(self._c.om_model_load(os.fsencode(model_dir), byref(options), byref(model)))
        return c_void_p(self._c.om_model_function(model))

    def run(self, function: c_void_p, source: Any, result: Any) -> None:
        """Both are row-major NumPy arrays of float32."""
        tensors = self._wrap(source), self._wrap(result)
        self._check(self._c.om_function_run(function, byref(tensors[0]), byref(tensors[1])))
        for tensor in tensors:
            self._c.om_tensor_release(tensor)

    def _wrap(self, array: Any) -> c_void_p:
        options = TensorOptions(size=sizeof(TensorOptions), data=array.ctypes.data)
        dims = (c_int64 * array.ndim)(*array.shape)
        tensor = c_void_p()
        self._check(self._c.om_tensor_create(array.ndim, dims, byref(options), byref(tensor)))
        return tensor

    def _check(self, status: int) -> None:
        if status != 0:
            raise BenchError(self._c.om_last_error().decode(errors="replace"))
