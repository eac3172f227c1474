"""A model around each of many ops. The mutator puts the other ops in their places."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper

FLOAT, INT64, BOOL = TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL
IMAGE, STEPS = [1, 4, 6, 5], [3, 2, 4]
WINDOW = {"kernel_shape": [3, 2], "strides": [2, 1], "pads": [1, 0, 1, 1], "dilations": [1, 1]}
SCALE, ZERO = np.float32(0.5), np.uint8(3)
GRID = [SCALE, ZERO]


def ones(*shape: int, dtype: str = "float32") -> Any:
    return np.ones(shape, dtype)


def body(nodes: list[NodeProto], inputs: dict[str, int], outputs: dict[str, int]) -> GraphProto:
    ports = [
        [helper.make_tensor_value_info(name, kind, None) for name, kind in side.items()]
        for side in (inputs, outputs)
    ]
    return helper.make_graph(nodes, "body", ports[0], ports[1])


def model(op: str, shape: list[int], *inputs: Any, opset: int = 19, **attributes: Any) -> bytes:
    """An input is "x", "q" for x in bytes, "t" for whether x is positive, "" or a constant."""
    names = [value if isinstance(value, str) else f"c{i}" for i, value in enumerate(inputs)]
    constants = {n: v for n, v in zip(names, inputs, strict=True) if not isinstance(v, str)}
    constants |= {"scale": SCALE, "zero": ZERO}
    makers = {
        "q": helper.make_node("QuantizeLinear", ["x", "scale", "zero"], ["q"]),
        "t": helper.make_node("Greater", ["x", "scale"], ["t"]),
    }
    results = ["y", "z"] if op in ("Split", "TopK", "Scan", "Loop", "LSTM") else ["y"]
    nodes = [maker for name, maker in makers.items() if name in names]
    nodes.append(helper.make_node(op, names, results, **attributes))
    nodes.append(helper.make_node("Cast", ["y"], ["out"], to=FLOAT))
    x, out = (helper.make_tensor_value_info(n, FLOAT, s) for n, s in (("x", shape), ("out", None)))
    stored = [numpy_helper.from_array(np.asarray(v), name) for name, v in constants.items()]
    graph = helper.make_graph(nodes, "seed", [x], [out], stored)
    made = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)
    return bytes(made.SerializeToString())


def layers() -> Iterator[bytes]:
    yield model("Conv", IMAGE, "x", ones(4, 2, 3, 2), ones(4), group=2, **WINDOW)
    yield model("Conv", STEPS, "x", ones(2, 2, 3), auto_pad="SAME_LOWER")
    yield model("ConvTranspose", IMAGE, "x", ones(4, 2, 3, 2), output_padding=[1, 0], **WINDOW)
    yield model("MaxPool", IMAGE, "x", ceil_mode=1, **WINDOW)
    yield model("AveragePool", IMAGE, "x", count_include_pad=1, **WINDOW)
    yield model("BatchNormalization", IMAGE, "x", *[ones(4)] * 4, epsilon=0.1)
    yield model("LayerNormalization", STEPS, "x", ones(4), ones(4), axis=-1)
    yield model("GroupNormalization", IMAGE, "x", ones(4), ones(4), num_groups=2, opset=21)
    yield model("LRN", IMAGE, "x", size=3)
    yield model("Gemm", [2, 3], "x", ones(4, 3), ones(4), transB=1, alpha=2.0)
    yield model("MatMul", STEPS, "x", ones(4, 2))
    yield model("Softmax", STEPS, "x", axis=1, opset=11)
    yield model("Resize", IMAGE, "x", "", ones(4) + np.float32([0, 0, 1, 0.5]), mode="cubic")
    yield model("Resize", IMAGE, "x", "", "", [3, 7], axes=[2, 3], mode="linear", antialias=1)
    yield model("Upsample", IMAGE, "x", scales=[1.0, 1.0, 2.0, 2.0], opset=7)
    yield model("LSTM", STEPS, "x", ones(1, 8, 4), ones(1, 8, 2), ones(1, 16), hidden_size=2)
    both_ways = {"hidden_size": 2, "direction": "bidirectional", "linear_before_reset": 1}
    yield model("GRU", STEPS, "x", ones(2, 6, 4), ones(2, 6, 2), "", np.int32([3, 1]), **both_ways)
    kernel, bias = ones(4, 4, 3, 2, dtype="int8"), ones(4, dtype="int32")
    by_channel = [ones(4), ones(4, dtype="int8")]
    yield model("QLinearConv", IMAGE, "q", *GRID, kernel, *by_channel, *GRID, bias, **WINDOW)
    yield model("QLinearMatMul", STEPS, "q", *GRID, ones(4, 2, dtype="uint8"), *GRID, *GRID)
    yield model("DequantizeLinear", IMAGE, "q", ones(4), ones(4, dtype="uint8"), axis=1)
    yield model("NonMaxSuppression", [1, 3, 4], "x", ones(1, 2, 3), [2], ones(1) / 2)


def movements() -> Iterator[bytes]:
    for x in ("x", ones(*STEPS)):  # Constants are folded, which is another path.
        yield model("Add", STEPS, x, ones(2, 1))
        yield model("Reshape", STEPS, x, [0, -1, 2])
        yield model("Transpose", STEPS, x, perm=[2, 0, 1])
        yield model("Concat", STEPS, x, x, axis=1)
        yield model("Split", STEPS, x, [1, 3], axis=2)
        yield model("Slice", STEPS, x, [-1, 0], [0, 3], [0, 2], [-1, 2])
        yield model("Pad", STEPS, x, [0, 1, 1, 0, 0, -1], SCALE, mode="reflect")
        yield model("Gather", STEPS, x, [[0, -1]], axis=1)
        yield model("GatherND", STEPS, x, [[0], [1], [0]], batch_dims=1)
        yield model("ScatterElements", STEPS, x, [[[0, 1]]], ones(1, 1, 2), axis=1)
        yield model("ScatterND", STEPS, x, [[0, 1]], ones(1, 4))
        yield model("Tile", STEPS, x, [1, 2, 1])
        yield model("ReduceMean", STEPS, x, [0, -1], keepdims=0)
        yield model("ArgMax", STEPS, x, axis=1, select_last_index=1)
        yield model("TopK", STEPS, x, [2], axis=-1)
        yield model("Where", STEPS, "t", x, SCALE)
    yield model("Shape", STEPS, "x", start=1, end=-1)
    yield model("Range", STEPS, 1, 7, 2)
    yield model("ConstantOfShape", STEPS, [2, 3], value=numpy_helper.from_array(ones(1)))
    yield model("DepthToSpace", IMAGE, "x", blocksize=2, mode="CRD")
    yield model("Compress", [4], "x", "t", axis=0)


def control() -> Iterator[bytes]:
    step = [helper.make_node("Add", ["a", "b"], ["c"]), helper.make_node("Relu", ["c"], ["d"])]
    scanned = body(step, {"a": FLOAT, "b": FLOAT}, {"c": FLOAT, "d": FLOAT})
    ways = {"scan_input_axes": [1], "scan_input_directions": [1], "scan_output_axes": [0]}
    yield model("Scan", STEPS, ones(3, 4), "x", body=scanned, num_scan_inputs=1, **ways)
    step.insert(0, helper.make_node("Gather", ["x", "i"], ["b"]))
    step.append(helper.make_node("Identity", ["go"], ["on"]))
    ports = {"i": INT64, "go": BOOL, "a": FLOAT}, {"on": BOOL, "c": FLOAT, "d": FLOAT}
    yield model("Loop", STEPS, 3, True, ones(2, 4), body=body(step, *ports))
    branches = {
        name: body([helper.make_node(op, ["x"], [op])], {}, {op: FLOAT})
        for name, op in (("then_branch", "Neg"), ("else_branch", "Exp"))
    }
    yield model("If", [1], "t", **branches)


def seeds() -> Iterator[bytes]:
    for family in (layers, movements, control):
        yield from family()
