"""The ops of the C API on NumPy arrays, one eager context a call."""

import ctypes as c

import numpy as np

from binding import NCHW, DeviceOptions, Options, TensorOptions

EXPLICIT, VALID, SAME = range(3)
FLOOR, CEIL, CEIL_DROP = range(3)
Pair, Quad = c.c_int32 * 2, c.c_int32 * 4


class Conv(Options):
    _fields_ = (
        ("size", c.c_size_t),
        ("stride", Pair),
        ("dilation", Pair),
        ("padding", Quad),
        ("padding_mode", c.c_int),
        ("groups", c.c_int32),
    )


class Pool(Options):
    _fields_ = (
        ("size", c.c_size_t),
        ("window", Pair),
        ("stride", Pair),
        ("dilation", Pair),
        ("padding", Quad),
        ("padding_mode", c.c_int),
        ("rounding", c.c_int),
        ("count_padding", c.c_int32),
    )


class Norm(Options):
    _fields_ = (("size", c.c_size_t), ("epsilon", c.c_double))


class Ops:
    """ops("relu", x) is om_relu. Arrays of rank 4 go in and come out through `layout`."""

    def __init__(self, lib, device, layout):
        self.lib, self.device, self.layout = lib, device, layout

    def _layout_of(self, rank):
        return self.layout if rank == 4 else NCHW

    def _call(self, name, *arguments):
        function = getattr(self.lib.c, name)
        function.restype = c.c_void_p
        return c.c_void_p(function(*arguments))

    def _argument(self, ctx, given, alive):
        if isinstance(given, Options):
            return c.byref(given)
        if given is None or isinstance(given, int):
            return given
        array = np.asarray(given, np.float32)
        layout = self._layout_of(array.ndim)
        alive.append(np.ascontiguousarray(array if layout == NCHW else array.transpose(0, 2, 3, 1)))
        options = TensorOptions(layout=layout, data=alive[-1].ctypes.data)
        dims, tensor = (c.c_int64 * array.ndim)(*array.shape), c.c_void_p()
        self.lib.check(
            self.lib.c.om_tensor_create(array.ndim, dims, c.byref(options), c.byref(tensor))
        )
        value = self._call("om_constant", ctx, tensor)
        self.lib.c.om_tensor_release(tensor)
        return value

    def __call__(self, op, *arguments):
        lib, ctx, result, alive = self.lib, c.c_void_p(), c.c_void_p(), []
        where = DeviceOptions(device=self.device.encode())
        lib.check(lib.c.om_context_create(c.byref(where), c.byref(ctx)))
        try:
            value = self._call(f"om_{op}", ctx, *(self._argument(ctx, a, alive) for a in arguments))
            layout = self._layout_of(lib.c.om_value_rank(value))
            lib.check(lib.c.om_read(ctx, value, layout, c.byref(result)))
        finally:
            lib.c.om_context_destroy(ctx)
        return lib.take_array(result)
