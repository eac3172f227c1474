"""Quantized ONNX models give ONNX Runtime's answers, on the integer kernels."""

import json

import numpy as np
import onnx
import pytest
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

import onnx_table
from case_folders import assert_all_pass
from small_graphs import Graph, in_ommat, in_onnx_runtime, steps_of

SHAPE = [1, 8, 8, 8]
X = np.random.default_rng(0).uniform(-2, 2, SHAPE).astype(np.float32)
STEP, ZERO = np.float32(0.031), np.uint8(120)
MOVES = {"relayout", "reshape", "transpose", "slice", "concat", "identity"}


def assert_on_bytes(steps):
    """Floats become bytes once, and bytes floats once."""
    inner = [step for step in steps if step not in MOVES and not step.startswith("q")]
    assert inner in ([], ["dequantize"]), steps
    assert steps.count("quantize") == 1, steps


def rounded(g, x, step=STEP, **keywords):
    return g.DequantizeLinear(g.QuantizeLinear(x, step, ZERO), step, ZERO, **keywords)


def weights(g, *shape, axis=0):
    steps = np.float32(g.random.uniform(0.001, 0.002, shape[axis]))
    return g.DequantizeLinear(g.random.integers(-127, 128, shape, np.int8), steps, axis=axis)


def trained_weights(g, *shape):
    """As training with quantization in mind leaves them: floats, with a pair of nodes."""
    code = np.float32(g.random.uniform(0.002, 0.003, shape[0])), np.zeros(shape[0], np.int8)
    return g.DequantizeLinear(g.QuantizeLinear(g.normal(*shape), *code, axis=0), *code, axis=0)


def rows(g, x):
    return rounded(g, g.Reshape(x, np.array([8, 64])))


def other(g, x):
    return rounded(g, g.Transpose(x, perm=[0, 1, 3, 2]))


def split(g, x):
    g.Split(x, np.array([3, 5]), axis=1, out="first")
    g.nodes[-1].output.append("second")
    return "second"


PATTERNS = {
    "Add": lambda g, x: g.Add(x, other(g, x)),
    "AveragePool": lambda g, x: g.AveragePool(x, kernel_shape=[3, 3], pads=[1] * 4),
    "Clip": lambda g, x: g.Clip(x, np.float32(-1), np.float32(0.5)),
    "Concat": lambda g, x: g.Concat(x, other(g, x), axis=1),
    "Conv": lambda g, x: g.Conv(x, weights(g, 16, 8, 3, 3), g.normal(16), pads=[1] * 4),
    "Conv, trained": lambda g, x: g.Relu(g.Conv(x, trained_weights(g, 16, 8, 3, 3))),
    "Gemm": lambda g, x: g.Gemm(rows(g, x), weights(g, 16, 64), g.normal(16), transB=1),
    "Gemm, not turned": lambda g, x: g.Gemm(rows(g, x), weights(g, 64, 16, axis=1), g.normal(16)),
    "Gemm, trained": lambda g, x: g.Gemm(rows(g, x), trained_weights(g, 16, 64), transB=1),
    "MatMul": lambda g, x: g.MatMul(rows(g, x), weights(g, 64, 16, axis=1)),
    "MatMul, of pixels": lambda g, x: g.MatMul(x, weights(g, 8, 16, axis=1)),
    "MaxPool": lambda g, x: g.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2]),
    "Mul": lambda g, x: g.Mul(x, other(g, x)),
    "Reshape": rows,
    "Slice": lambda g, x: g.Slice(x, np.array([1]), np.array([6]), np.array([1])),
    "Split": split,
    "Sub": lambda g, x: g.Sub(x, other(g, x)),
    "Transpose": other,
}


@pytest.mark.parametrize("name", sorted(onnx_table.ON_BYTES | set(PATTERNS)))
def test_an_op_between_dequantize_and_quantize(ommat, tmp_path, name):
    g = Graph()
    x = rounded(g, g.input("x", SHAPE))
    step = np.float32(0.0273)
    rounded(g, PATTERNS[name](g, x) if name in PATTERNS else getattr(g, name)(x), step, out="y")
    path = g.save(tmp_path / "model.onnx", {"y": None})
    (expected,) = in_onnx_runtime(path, X, optimized=False)
    steps_off = np.round((in_ommat(ommat, tmp_path, path, X)[0] - expected) / step)
    assert abs(steps_off).max() <= 1  # A byte near a half may tip either way.
    assert abs(steps_off).mean() < 0.01
    assert_on_bytes(steps_of(ommat, path))


def network(path):
    g = Graph()
    x = g.Relu(g.conv(g.input("x", SHAPE), 8, 16))
    x = g.MaxPool(g.Add(x, g.conv(x, 16, 16, group=16)), kernel_shape=[2, 2], strides=[2, 2])
    x = g.Mul(x, g.Sigmoid(g.conv(g.GlobalAveragePool(x), 16, 16, size=1)))
    x = g.Concat(x, g.LeakyRelu(g.conv(x, 16, 16, size=1), alpha=0.1), axis=1)
    x = g.Flatten(g.AveragePool(x, kernel_shape=[2, 2], strides=[2, 2]))
    x = g.Relu(g.Gemm(x, g.normal(32, 128), g.normal(32), transB=1))
    g.MatMul(x, g.normal(32, 64), out="y")
    return g.save(path, {"y": [1, 64]})


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self.batches = iter([{"x": X}, {"x": -X}])

    def get_next(self):
        return next(self.batches, None)


@pytest.mark.parametrize(
    ("form", "activations", "per_channel"),
    [
        (QuantFormat.QDQ, QuantType.QInt8, True),
        (QuantFormat.QDQ, QuantType.QUInt8, False),
        (QuantFormat.QOperator, QuantType.QUInt8, True),
        (QuantFormat.QOperator, QuantType.QInt8, False),
    ],
    ids=str,
)
def test_what_onnx_runtimes_quantizer_writes(
    request, ommat, tmp_path, form, activations, per_channel
):
    path = tmp_path / "int8.onnx"
    options = {"quant_format": form, "activation_type": activations, "per_channel": per_channel}
    # Without VNNI, ONNX Runtime's QLinearConv of u8 saturates on weights of all 8 bits.
    options["reduce_range"] = (form, activations) == (QuantFormat.QOperator, QuantType.QUInt8)
    quantization.quantize_static(network(tmp_path / "f32.onnx"), path, Calibration(), **options)
    graph = onnx.load(path).graph
    if form == QuantFormat.QOperator:
        kinds = ["Conv", "MatMul", "Add", "Mul", "Sigmoid", "Concat", "LeakyRelu", "AveragePool"]
        assert {node.op_type for node in graph.node} > {"QGemm", *(f"QLinear{k}" for k in kinds)}
    (last,) = (node for node in graph.node if node.output[0] == "y")
    (step,) = (onnx.numpy_helper.to_array(x) for x in graph.initializer if x.name == last.input[1])
    (expected,) = in_onnx_runtime(path, X, optimized=False)
    assert expected.std() > 20 * step
    assert np.round(abs(in_ommat(ommat, tmp_path, path, X)[0] - expected) / step).max() <= 1
    steps = steps_of(ommat, path)
    assert sum(each.startswith("qconv") for each in steps) == 6, steps
    assert_on_bytes(steps)
    if request.config.getoption("--all-gpu") and json.loads(ommat("info", "--json").stdout)["gpus"]:
        assert_all_pass(ommat, tmp_path, path, "--device", "vulkan")
