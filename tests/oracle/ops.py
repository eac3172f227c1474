"""The ops' option structs, and a comparison of an op and its gradients with PyTorch's."""

import ctypes as c
from dataclasses import dataclass

import numpy as np
import torch

from binding.program import Program
from binding.structs import DeviceOptions, Options

EXPLICIT, VALID, SAME = range(3)
FLOOR, CEIL, CEIL_DROP = range(3)
Pair, Quad, Axes = c.c_int32 * 2, c.c_int32 * 4, c.c_int32 * 8
WINDOW = (("stride", Pair), ("dilation", Pair), ("padding", Quad), ("padding_mode", c.c_int))


class Conv(Options):
    _fields_ = (*WINDOW, ("groups", c.c_int32))


class Pool(Options):
    _fields_ = (("window", Pair), *WINDOW, ("rounding", c.c_int), ("count_padding", c.c_int32))


class BatchNorm(Options):
    _fields_ = (("epsilon", c.c_double), ("momentum", c.c_double))


class LayerNorm(Options):
    _fields_ = (("epsilon", c.c_double), ("axes", c.c_uint32))


class GroupNorm(Options):
    _fields_ = (("epsilon", c.c_double), ("groups", c.c_int64))


class Reduce(Options):
    _fields_ = (("axes", c.c_uint32), ("keep_dims", c.c_int32))


class CrossEntropy(Options):
    _fields_ = (("label_smoothing", c.c_double),)


class Pad(Options):
    _fields_ = (("before", Axes), ("after", Axes), ("border", c.c_int), ("value", c.c_double))


class Resize(Options):
    _fields_ = (("interpolation", c.c_int), ("align_corners", c.c_int32))


def uniform(*shape):
    """From -1 to 1, and exact in float32."""
    return (torch.rand(shape) * 2 - 1).double()


def as_input(given):
    array = np.asarray(given)
    return array if array.dtype == np.int64 else array.astype(np.float32)


def assert_close(got, expected, what=""):
    expected = np.asarray(expected)
    assert got.shape == expected.shape, what
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    np.testing.assert_allclose(got, expected, rtol=0, atol=1e-5 * largest, err_msg=what)


def op(name, *after):
    """om_NAME as a function of a context and values, with further arguments after those."""
    return lambda ctx, *values: ctx(name, *values, *after)


def with_gradients(ours, theirs, inputs):
    """A program that gives ours and its floating-point inputs' gradients for a random cotangent,
    the arrays to run it on, and what theirs gives in float64."""
    inputs = [x.clone().requires_grad_(x.is_floating_point()) for x in inputs]
    result = theirs(*inputs)
    cotangent = uniform(*result.shape)
    sources = [x for x in inputs if x.requires_grad]
    gradients = torch.autograd.grad(result, sources, cotangent, materialize_grads=True)

    def body(ctx, seed, *values):
        tape = ctx.tape([v for v, x in zip(values, inputs, strict=True) if x.requires_grad])
        output = ours(ctx, *values)
        return [output, *ctx.fill(len(sources), "vjp", tape, len(sources), 1, [output], [seed])]

    arrays = [as_input(x.detach()) for x in (cotangent, *inputs)]
    return Program(body, len(arrays), 1 + len(sources)), arrays, [result.detach(), *gradients]


def assert_all_close(got, expected):
    for i, pair in enumerate(zip(got, expected, strict=True)):
        assert_close(*pair, what=f"gradient {i - 1}" if i else "result")


@dataclass(frozen=True)
class Ops:
    """One way to run ops."""

    lib: object
    kind: type
    device: str
    layout: int

    def runner(self, program):
        return self.kind(self.lib, program, DeviceOptions(device=self.device.encode()), self.layout)

    def __call__(self, ours, *inputs):
        program = Program(lambda *arguments: [ours(*arguments)], len(inputs), 1)
        return self.runner(program)(*(np.asarray(x, np.float32) for x in inputs))[0]

    def compare(self, ours, theirs, *inputs):
        program, arrays, expected = with_gradients(ours, theirs, inputs)
        assert_all_close(self.runner(program)(*arrays), expected)
