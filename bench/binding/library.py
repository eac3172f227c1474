"""Loads the library, and turns its status codes into exceptions."""

import ctypes as c
import os
from pathlib import Path
from typing import Any

from .structs import PRECISIONS, DeviceOptions, GpuInfo, ModelInfo, Options, Parameter

# Other results are an int, or a handle that comes through Library.handle.
RESULT_TYPES: dict[str, Any] = {
    "om_last_error": c.c_char_p,
    "om_version": c.c_char_p,
    "om_device_has_precision": c.c_bool,
    "om_gpu_describe": c.POINTER(GpuInfo),
    "om_context_error": c.c_char_p,
    "om_tensor_dims": c.POINTER(c.c_int64),
    "om_tensor_data": c.c_void_p,
    "om_model_describe": c.POINTER(ModelInfo),
    "om_model_label": c.c_char_p,
    "om_model_wordnet_id": c.c_char_p,
    "om_module_error": c.c_char_p,
    "om_module_parameter": c.POINTER(Parameter),
}


class Error(Exception):
    """A failed call: the library's message, and the om_status as `status`."""

    def __init__(self, status: int, message: bytes) -> None:
        super().__init__(os.fsdecode(message))
        self.status = status


def array_of(handles: Any) -> Any:
    return (c.c_void_p * len(handles))(*(getattr(h, "_as_parameter_", h) for h in handles))


def _argument(given: Any) -> Any:
    if isinstance(given, Options):
        return c.byref(given)
    if isinstance(given, float):
        return c.c_double(given)
    if isinstance(given, str | Path):
        return os.fsencode(given)
    if isinstance(given, tuple):
        return (c.c_int64 * len(given))(*given)
    return array_of(given) if isinstance(given, list) else given


class Library:
    """libommat.so. `c` holds its functions, and the methods take their names without "om_".

    As arguments, a float is a double, a tuple an array of int64_t, and a list one of handles.
    """

    def __init__(self, build_dir: Path) -> None:
        self.c = c.CDLL(str(build_dir / "libommat.so"))
        for name, result in RESULT_TYPES.items():
            getattr(self.c, name).restype = result

    def call(self, name: str, *arguments: Any) -> None:
        """For a function that returns an om_status."""
        if status := getattr(self.c, f"om_{name}")(*map(_argument, arguments)):
            raise Error(status, self.c.om_last_error())

    def create(self, name: str, *arguments: Any) -> c.c_void_p:
        """For one that also stores a handle through its last argument."""
        handle = c.c_void_p()
        self.call(name, *arguments, c.byref(handle))
        return handle

    def handle(self, name: str, *arguments: Any) -> c.c_void_p:
        """For one that returns a handle, or nothing."""
        function = getattr(self.c, f"om_{name}")
        function.restype = c.c_void_p
        return c.c_void_p(function(*map(_argument, arguments)))

    def version(self) -> str:
        return str(self.c.om_version().decode())

    def has_precision(self, name: str) -> bool:
        return bool(self.c.om_device_has_precision(None, PRECISIONS[name]))

    def isa(self) -> str:
        return c.string_at(self.create("cpu_isa")).decode()

    def gpu(self, device: str) -> Any:
        """The om_gpu_info of "vulkan" or "vulkan:N"."""
        options = DeviceOptions(device=device.encode())
        self.c.om_context_destroy(self.create("context_create", options))
        return self.c.om_gpu_describe(int(device.partition(":")[2] or 0)).contents
