"""Quantize, dequantize and the graphs between them, against ONNX's reference evaluator."""

import ctypes as c
from functools import cache

import numpy as np
import pytest
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from binding.program import Compiled, Program
from binding.tensor import DTYPES, Tensor
from ops import Conv, Pool

UNARY = {"Relu": "relu", "HardSwish": "hard_swish", "Sigmoid": "sigmoid"}
SAME_INPUTS = UNARY | {"Add": "add", "Mul": "mul", "MatMul": "matmul"}


def translate(ctx, node, inputs):
    """The ommat op for one ONNX node."""
    kind = node.op_type
    given = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    window = {"stride": tuple(given.get("strides", (1, 1))), "padding": (*given.get("pads", ()),)}
    if kind in ("QuantizeLinear", "DequantizeLinear"):
        return ctx(kind.removesuffix("Linear").lower(), *[*inputs, None][:3], given["axis"])
    if kind == "Conv":
        return ctx("conv2d", *inputs, Conv(groups=given["group"], **window))
    if kind in ("MaxPool", "AveragePool"):
        options = Pool(window=tuple(given["kernel_shape"]), **window)
        return ctx("max_pool2d" if kind == "MaxPool" else "avg_pool2d", *inputs, options)
    if kind == "GlobalAveragePool":
        return ctx("avg_pool2d", *inputs, None)
    if kind == "Concat":
        return ctx("concat", len(inputs), inputs, given["axis"])
    if kind == "Flatten":
        return ctx("reshape", *inputs, 2, (2, -1))
    if kind == "Clip":
        return ctx("clamp", inputs[0], c.c_double(0), c.c_double(6))
    return ctx("dense" if kind == "Gemm" else SAME_INPUTS[kind], *inputs)


class Graph:
    """An ONNX graph of one input, "x". Its last node gives the result."""

    def __init__(self, dtype):
        self.dtype, self.nodes, self.constants = dtype, [], {}
        self.random = np.random.default_rng(0)

    def __call__(self, kind, *inputs, **attributes):
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        self.nodes.append(helper.make_node(kind, names, [f"y{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def constant(self, array):
        name = f"c{len(self.constants)}"
        self.constants[name] = np.asarray(array)
        return name

    def code(self, low=-4, high=4):
        scale = np.float32((high - low) / 255 * self.random.uniform(0.9, 1.1))
        return scale, self.dtype(np.iinfo(self.dtype).min + round(-low / (high - low) * 255))

    def quantize(self, x, code=None):
        return self("QuantizeLinear", x, *(code or self.code()), axis=1)

    def rounded(self, x, code=None):
        code = code or self.code()
        return self("DequantizeLinear", self.quantize(x, code), *code, axis=1)

    def weights(self, *shape, axis=0):
        depth = np.prod(shape) / shape[axis]
        scales = self.random.uniform(1, 2, shape[axis]) / (127 * np.sqrt(depth))
        values = self.random.integers(-128, 128, shape, np.int8)
        return self("DequantizeLinear", values, np.float32(scales), axis=axis)

    def bias(self, channels):
        return np.float32(self.random.uniform(-1, 1, channels))

    def conv(self, x, filters, side, channels=8, group=1, stride=1):
        w = self.weights(filters, channels // group, side, side)
        window = {"pads": [side // 2] * 4, "strides": [stride] * 2}
        return self("Conv", x, w, self.bias(filters), group=group, **window)

    def expected(self, x):
        ports = [[helper.make_empty_tensor_value_info(n)] for n in ("x", self.nodes[-1].output[0])]
        constants = [numpy_helper.from_array(a, name) for name, a in self.constants.items()]
        graph = helper.make_graph(self.nodes, "graph", *ports, constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)])
        return ReferenceEvaluator(model).run(None, {"x": x})[0]

    def program(self, lib, layout):
        tensors = {name: Tensor.over(lib, array, layout) for name, array in self.constants.items()}

        def body(ctx, x):
            values = {name: ctx("constant", tensor) for name, tensor in tensors.items()} | {"x": x}
            for node in self.nodes:
                values[node.output[0]] = translate(ctx, node, [values[n] for n in node.input])
            return [values[self.nodes[-1].output[0]]]

        return Program(body, 1, 1)

    def run(self, ops, x):
        return ops.runner(self.program(ops.lib, ops.layout))(x)[0]


X = np.float32(np.random.default_rng(1).normal(0, 1.5, (2, 8, 9, 11)))
BYTES = pytest.mark.parametrize("dtype", [np.uint8, np.int8])


@BYTES
@pytest.mark.parametrize("axis", [None, 0, 1, 2, -1])
@pytest.mark.parametrize("back", [False, True])
def test_conversions_are_exact(ops, dtype, axis, back):
    g = Graph(dtype)
    shape = () if axis is None else X.shape[axis]
    scale = np.float32(g.random.choice([0.1, -0.03, 1 / 64], shape))
    zero = g.random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    y = g("QuantizeLinear", "x", scale, zero, axis=axis or 0)
    if back:
        g("DequantizeLinear", y, scale, zero, axis=axis or 0)
    # Halves of a step, where multiplying by the scale's reciprocal would round otherwise.
    steps = np.float32(g.random.integers(-600, 600, X.shape) / 2)
    x = np.moveaxis(np.moveaxis(steps, axis or 0, -1) * scale, -1, axis or 0)
    np.testing.assert_array_equal(g.run(ops, x), g.expected(x), strict=True)


def pool(g, kind, x):
    return g(kind, x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)


def relu_by_itself(g, x):
    code = g.code()
    return g.quantize(g("Relu", g.rounded(g.conv(x, 5, 1), code)), code)


def excite(g, x):
    return g("Mul", x, g.rounded(g("MaxPool", x, kernel_shape=[9, 11])))


# Each maps a dequantized image to a result, and names the steps that follow the first quantize.
PATTERNS = {
    "conv": (lambda g, x: g.quantize(g("Relu", g.conv(x, 5, 3, stride=2))), "qconv"),
    "relu by itself": (relu_by_itself, "qconv"),
    "depthwise": (
        lambda g, x: g.quantize(g("Clip", g.conv(x, 8, 3, group=8), *np.float32([0, 6]))),
        "qconv",
    ),
    "residual": (lambda g, x: g.quantize(g("Add", g.conv(x, 8, 1), x)), "qconv+add"),
    "hard swish": (
        lambda g, x: g.quantize(g("HardSwish", g.conv(x, 6, 3, group=2))),
        "qconv+hard_swish",
    ),
    "logits": (
        lambda g, x: g("Gemm", g("Flatten", x), g.weights(7, 792), g.bias(7), transB=1),
        "reshape qconv",
    ),
    "matmul": (
        lambda g, x: g("Add", g("MatMul", g("Flatten", x), g.weights(792, 7, axis=1)), g.bias(7)),
        "reshape qconv",
    ),
    "add": (lambda g, x: g.quantize(g("Add", x, g.rounded("x"))), "quantize qadd"),
    "excite": (lambda g, x: g.quantize(excite(g, x)), "qmax_pool qtable qmul"),
    "max pool": (lambda g, x: g.quantize(pool(g, "MaxPool", x)), "qmax_pool qtable"),
    "average": (lambda g, x: g.quantize(pool(g, "AveragePool", x)), "qavg_pool"),
    "global average": (lambda g, x: g("GlobalAveragePool", x), "qavg_pool"),
    "concat": (
        lambda g, x: g.quantize(g("Concat", x, g.conv(x, 3, 1), axis=1)),
        "qtable qconv concat",
    ),
    "table": (lambda g, x: g.quantize(g("Mul", x, g.rounded(g("Sigmoid", x)))), "qtable"),
}


@cache
def pattern_graph(name, dtype):
    g = Graph(dtype)
    PATTERNS[name][0](g, g.rounded("x"))
    return g, g.expected(X)


@BYTES
@pytest.mark.parametrize("name", PATTERNS)
def test_a_pattern_is_within_a_step(ops, name, dtype):
    g, expected = pattern_graph(name, dtype)
    got = g.run(ops, X)
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    if expected.dtype == np.float32:
        np.testing.assert_allclose(got, expected, rtol=0, atol=1e-5)
    else:
        assert len(np.unique(expected)) > 20
        assert np.abs(np.int32(got) - expected).max() <= 1
        assert np.mean(got != expected) < 0.01


def steps_of(lib, g):
    steps = Compiled(lib, g.program(lib, 0), None).kernels(X)
    return [op for op, _ in steps if op != "relayout"]


@pytest.mark.parametrize("name", PATTERNS)
def test_a_pattern_is_lowered(lib, name):
    steps = steps_of(lib, pattern_graph(name, np.uint8)[0])
    assert sorted(steps) == sorted(["quantize", *PATTERNS[name][1].split()])


@BYTES
def test_a_network_stays_in_bytes(lib, dtype):
    """With a quantize after every op, as ONNX Runtime's quantizer leaves one."""
    g = Graph(dtype)
    x = g.rounded(g("Relu", g.conv(g.rounded("x"), 16, 3)), g.code(0, 6))
    x = g.rounded(pool(g, "MaxPool", x), g.code(0, 6))
    y = g.rounded(g("HardSwish", g.rounded(g.conv(x, 16, 3, 16, group=16))))
    gate = g.rounded(g.conv(g.rounded(g("GlobalAveragePool", y)), 16, 1, 16))
    y = g.rounded(g("Mul", y, g.rounded(g("Sigmoid", gate), g.code(0, 1))))
    y = g.rounded(g("Add", g.rounded(g.conv(y, 16, 1, 16)), x), g.code(-4, 8))
    y = g.rounded(g("Flatten", g.rounded(g("GlobalAveragePool", y))))
    g("Gemm", y, g.weights(10, 16), g.bias(10), transB=1)

    first, *others = steps_of(lib, g)
    assert first == "quantize"
    assert set(others) == {"qconv", "qmax_pool", "qavg_pool", "qtable", "qmul", "qadd", "reshape"}
    got = Compiled(lib, g.program(lib, 0), None)(X)[0]
    np.testing.assert_allclose(got, g.expected(X), rtol=0, atol=0.02)


@BYTES
def test_casting_to_bytes_truncates_and_saturates(ops, dtype):
    x = np.float32([np.nan, np.inf, -np.inf, 0.9, -0.9, -1.5, 127.9, 128, -128.9, 255.9, 256, -3e9])
    limits = np.iinfo(dtype)
    expected = np.nan_to_num(x).clip(limits.min, limits.max).astype(dtype)
    got = ops(lambda ctx, x: ctx("cast", x, DTYPES.index(dtype)), x)
    np.testing.assert_array_equal(got, expected, strict=True)


@BYTES
def test_bytes_are_transposed_and_cast_back(ops, dtype):
    x = np.random.default_rng(0).integers(0, 256, (2, 5, 70, 130)).astype(dtype)
    axes = (3, 0, 2, 1)

    def body(ctx, x):
        y = ctx("transpose", x, 4, (c.c_int * 4)(*axes))
        return [y, ctx("cast", y, DTYPES.index(np.float32))]

    for got in ops.runner(Program(body, 1, 2))(x):
        np.testing.assert_array_equal(got, x.transpose(axes))
