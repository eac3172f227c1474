"""The C API's enumerations and structs."""

import ctypes as c
from typing import Any, ClassVar

NCHW, NHWC = range(2)
EVALUATE, TRAIN, PROBE = range(3)
PRECISIONS = {None: 0, "f32": 1, "bf16": 2, "f16": 3, "int8": 4}
HVP_FORMS = ("forward over reverse", "reverse over reverse", "reverse over forward")


class Options(c.Structure):
    """A subclass lists the fields that follow the size."""

    _fields_: ClassVar[Any] = (("size", c.c_size_t),)

    def __init__(self, **fields: Any) -> None:
        # ctypes would take a misspelt field for a new attribute.
        assert all(hasattr(type(self), name) for name in fields), fields
        super().__init__(size=c.sizeof(self), **fields)


class DeviceOptions(Options):
    _fields_ = (
        ("device", c.c_char_p),
        ("threads", c.c_int32),
        ("reserved", c.c_int32),
        ("precision", c.c_int),
    )


class GpuInfo(c.Structure):
    _fields_ = (
        *((name, c.c_char_p) for name in ("device", "name", "driver")),
        ("memory_bytes", c.c_int64),
        ("tensor_bytes", c.c_int64),
        ("subgroup_size", c.c_int32),
        ("software", c.c_bool),
    )


class TensorOptions(Options):
    _fields_ = (("dtype", c.c_int), ("layout", c.c_int), ("data", c.c_void_p))


class ModelOptions(Options):
    _fields_ = (
        ("device", c.POINTER(DeviceOptions)),
        ("on_download", c.c_void_p),
        ("user", c.c_void_p),
        ("labels_file", c.c_char_p),
        ("mean", c.POINTER(c.c_float)),
        ("std", c.POINTER(c.c_float)),
        ("image_size", c.c_int32),
        ("ignore_exif", c.c_int32),
    )


class TapeOptions(Options):
    _fields_ = (("recompute", c.c_int32),)


class HvpOptions(Options):
    _fields_ = (("form", c.c_int), ("recompute", c.c_int32))


class ResNetOptions(Options):
    _fields_ = (
        ("input_channels", c.c_int32),
        ("width", c.c_int32),
        ("classes", c.c_int32),
        ("headless", c.c_int32),
        ("pooling", c.c_int),
    )


class Sgd(Options):
    _fields_ = (
        ("momentum", c.c_double),
        ("weight_decay", c.c_double),
        ("nesterov", c.c_int32),
        ("spare_biases", c.c_int32),
    )


class AdamW(Options):
    _fields_ = (
        ("betas", c.POINTER(c.c_double)),
        ("epsilon", c.c_double),
        ("weight_decay", c.c_double),
        ("spare_biases", c.c_int32),
    )


class ModelInfo(c.Structure):
    _fields_ = (
        ("architecture", c.c_char_p),
        ("weights_file", c.c_char_p),
        ("preprocessing", c.c_char_p),
        ("weights_bytes", c.c_int64),
        ("parameters", c.c_int64),
        ("channels", c.c_int32),
        ("height", c.c_int32),
        ("width", c.c_int32),
        ("classes", c.c_int32),
    )


class Parameter(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("tensor", c.c_void_p),
        ("kind", c.c_int),
        ("trainable", c.c_int32),
    )


class StepProfile(c.Structure):
    _fields_ = (("layer", c.c_char_p), ("op", c.c_char_p), ("kernel", c.c_char_p))
