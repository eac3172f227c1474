"""Just enough of the C API, through ctypes, to hold models against other libraries."""

import ctypes as c
import os
import weakref
from functools import partial

import numpy as np

NCHW, NHWC = 0, 1


class Error(Exception):
    """A failed call: om_last_error() as the message, and the om_status as `status`."""

    def __init__(self, status, message):
        super().__init__(message)
        self.status = status


class Options(c.Structure):
    def __init__(self, **fields):
        super().__init__(size=c.sizeof(self), **fields)


class DeviceOptions(Options):
    _fields_ = (("size", c.c_size_t), ("device", c.c_char_p), ("threads", c.c_int32))


class TensorOptions(Options):
    _fields_ = (
        ("size", c.c_size_t),
        ("dtype", c.c_int),
        ("layout", c.c_int),
        ("data", c.c_void_p),
    )


class ModelOptions(Options):
    _fields_ = (
        ("size", c.c_size_t),
        ("device", c.POINTER(DeviceOptions)),
        ("progress", c.c_void_p),
        ("progress_user", c.c_void_p),
        ("labels_file", c.c_char_p),
        ("mean", c.POINTER(c.c_float)),
        ("std", c.POINTER(c.c_float)),
        ("image_size", c.c_int32),
        ("ignore_exif", c.c_int32),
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


# Handles travel as c_void_p objects, so only results that are not an int need declaring.
RESULT_TYPES = {
    "om_last_error": c.c_char_p,
    "om_tensor_dims": c.POINTER(c.c_int64),
    "om_tensor_data": c.POINTER(c.c_float),
    "om_model_describe": c.POINTER(ModelInfo),
    "om_model_label": c.c_char_p,
    "om_model_wordnet_id": c.c_char_p,
    "om_model_function": c.c_void_p,
}


class Library:
    """libommat.so. `c` holds its functions."""

    Error = Error

    def __init__(self, path):
        self.c = c.CDLL(str(path))
        for name, result in RESULT_TYPES.items():
            getattr(self.c, name).restype = result
        self.Model = partial(Model, self)

    def check(self, status):
        if status != 0:
            raise Error(status, os.fsdecode(self.c.om_last_error()))

    def tensor_over(self, array):
        """A tensor that shares the memory of a C-contiguous float32 array. Release it."""
        tensor = c.c_void_p()
        dims = (c.c_int64 * array.ndim)(*array.shape)
        options = TensorOptions(data=array.ctypes.data)
        self.check(self.c.om_tensor_create(array.ndim, dims, c.byref(options), c.byref(tensor)))
        return tensor

    def take_array(self, tensor):
        """Copies a tensor into a row-major array, and releases it."""
        shape = self.c.om_tensor_dims(tensor)[: self.c.om_tensor_rank(tensor)]
        data, count = self.c.om_tensor_data(tensor), int(np.prod(shape))
        flat = np.frombuffer(c.string_at(data, 4 * count), np.float32).copy()
        layout = self.c.om_tensor_layout(tensor)
        self.c.om_tensor_release(tensor)
        if layout == NHWC:
            batch, channels, height, width = shape
            return flat.reshape(batch, height, width, channels).transpose(0, 3, 1, 2).copy()
        return flat.reshape(shape)


class Model:
    """om_model. Keywords are the fields of om_model_options and om_device_options."""

    def __init__(self, lib, name, *, device="cpu", threads=0, **fields):
        for key in ("mean", "std"):
            if key in fields:
                fields[key] = (c.c_float * 3)(*fields[key])
        if "labels_file" in fields:
            fields["labels_file"] = os.fsencode(fields["labels_file"])
        where = DeviceOptions(device=device.encode(), threads=threads)
        options = ModelOptions(device=c.pointer(where), **fields)
        self._lib = lib
        self._handle = c.c_void_p()
        lib.check(lib.c.om_model_load(os.fsencode(name), c.byref(options), c.byref(self._handle)))
        weakref.finalize(self, lib.c.om_model_destroy, self._handle)

    @property
    def info(self):
        """om_model_info, valid while the model lives."""
        return self._lib.c.om_model_describe(self._handle).contents

    def label(self, index):
        text = self._lib.c.om_model_label(self._handle, index)
        return None if text is None else text.decode()

    def wordnet_id(self, index):
        text = self._lib.c.om_model_wordnet_id(self._handle, index)
        return None if text is None else text.decode()

    def preprocess(self, path):
        """An image file as the network's input, [1, C, H, W]."""
        lib, tensor = self._lib, c.c_void_p()
        lib.check(lib.c.om_model_preprocess(self._handle, os.fsencode(path), c.byref(tensor)))
        return lib.take_array(tensor)

    def run(self, images):
        """Images [N, C, H, W] to logits [N, classes]."""
        lib = self._lib
        images = np.ascontiguousarray(images, np.float32)
        function = c.c_void_p(lib.c.om_model_function(self._handle))
        tensor, logits = lib.tensor_over(images), c.c_void_p()
        try:
            lib.check(lib.c.om_function_run(function, c.byref(tensor), c.byref(logits)))
        finally:
            lib.c.om_tensor_release(tensor)
        return lib.take_array(logits)
