"""Tiny ONNX models, and running them in ommat and in ONNX Runtime."""

import json

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

SIDE = 16


class Graph:
    """Any op is a method: graph.Relu(x). Arrays among its inputs become initializers."""

    def __init__(self, opset=17):
        self.opset, self.nodes, self.weights, self.inputs = opset, [], [], []
        self.random = np.random.default_rng(0)

    def input(self, name, shape, kind=TensorProto.FLOAT):
        self.inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def __getattr__(self, op):
        def add(*inputs, out=None, **attributes):
            name = f"{op.lower()}{len(self.nodes)}"
            names = [self.named(value, f"{name}.{i}") for i, value in enumerate(inputs)]
            outputs = [out or f"{name}_out"]
            self.nodes.append(helper.make_node(op, names, outputs, name, **attributes))
            return outputs[0]

        return add

    def named(self, value, name):
        if isinstance(value, str):
            return value
        self.weights.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def normal(self, *shape, std=0.1):
        return self.random.normal(0, std, shape).astype(np.float32)

    def conv(self, x, inputs, outputs, size=3, group=1, **attributes):
        spread = (2 * group / (inputs * size * size)) ** 0.5
        weight = self.normal(outputs, inputs // group, size, size, std=spread)
        pads = [size // 2] * 4
        return self.Conv(x, weight, self.normal(outputs), pads=pads, group=group, **attributes)

    def norm(self, x, channels):
        scale, variance = 1 + self.normal(channels), 1 + self.normal(channels)
        shift, mean = self.normal(channels), self.normal(channels)
        return self.BatchNormalization(x, scale, shift, mean, variance)

    def save(self, path, outputs):
        """outputs maps each name to a shape, or to a type and a shape."""
        ports = [
            helper.make_tensor_value_info(
                name, *(form if isinstance(form, tuple) else (TensorProto.FLOAT, form))
            )
            for name, form in outputs.items()
        ]
        graph = helper.make_graph(self.nodes, "test", self.inputs, ports, self.weights)
        opsets = [helper.make_opsetid("", self.opset)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
        return path


def plain(path, classes=5):
    """As PyTorch exports a ResNet, with a batch of 1 in its Reshape."""
    g = Graph()
    x = g.Relu(g.norm(g.conv(g.input("image", [1, 3, SIDE, SIDE]), 3, 16), 16))
    x = g.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2])
    x = g.GlobalAveragePool(g.Relu(g.Add(g.conv(x, 16, 16), x)))
    x = g.Reshape(x, np.array([1, -1]))
    g.Gemm(x, g.normal(classes, 16, std=0.5), g.normal(classes), transB=1, out="scores")
    return g.save(path, {"scores": [1, classes]})


def channels_last(path, classes=5):
    """As TensorFlow's converter leaves one."""
    g = Graph()
    x = g.Transpose(g.input("input:0", ["N", SIDE, SIDE, 3]), perm=[0, 3, 1, 2])
    x = g.Flatten(g.GlobalAveragePool(g.Relu(g.conv(x, 3, 16))))
    g.Softmax(g.Add(g.MatMul(x, g.normal(16, classes, std=0.5)), g.normal(classes)), out="p")
    return g.save(path, {"p": ["N", classes]})


def squeezed(path, classes=5):
    """As SqueezeNet ends, in an old opset."""
    g = Graph(opset=9)
    x = g.Relu(g.conv(g.input("data", [1, 3, SIDE, SIDE]), 3, 16))
    x = g.Clip(g.Pad(x, pads=[0, 0, 1, 1] * 2), min=0.0, max=4.0)
    x = g.Relu(g.conv(g.Dropout(x, ratio=0.1), 16, classes, size=1))
    g.Softmax(g.GlobalAveragePool(x), out="p")
    return g.save(path, {"p": [1, classes, 1, 1]})


def shuffled(path, classes=5):
    """With DenseNet's order of layers and ShuffleNet's shuffle, which no list of layers holds."""
    g = Graph()
    x = g.conv(g.input("image", [1, 3, SIDE, SIDE]), 3, 8)
    x = g.Concat(x, g.conv(g.Relu(g.norm(x, 8)), 8, 8), axis=1)
    x = g.Transpose(g.Reshape(x, np.array([1, 2, 8, SIDE, SIDE])), perm=[0, 2, 1, 3, 4])
    x = g.conv(g.Reshape(x, np.array([1, -1, SIDE, SIDE])), 16, 16, group=16)
    x = g.ReduceMean(g.Relu(x), axes=[2, 3], keepdims=0)
    g.MatMul(x, g.normal(16, classes, std=0.5), out="scores")
    return g.save(path, {"scores": [1, classes]})


def single(path, classes=5):
    """It drops the batch's axis on the way, so it only takes one image."""
    g = Graph()
    x = g.GlobalAveragePool(g.Relu(g.conv(g.input("image", [1, 3, SIDE, SIDE]), 3, 16)))
    x = g.Unsqueeze(g.Reshape(x, np.array([16])), np.array([0]))
    g.Gemm(x, g.normal(16, classes, std=0.5), g.normal(classes), out="scores")
    return g.save(path, {"scores": [1, classes]})


CLASSIFIERS = [plain, channels_last, squeezed, shuffled, single]


def unet(path):
    g = Graph(opset=9)
    top = g.Relu(g.conv(g.input("image", ["N", 3, "H", "W"]), 3, 16))
    x = g.Relu(g.conv(g.MaxPool(top, kernel_shape=[2, 2], strides=[2, 2]), 16, 16))
    x = g.Concat(g.Upsample(x, np.float32([1, 1, 2, 2])), top, axis=1)
    g.Sigmoid(g.conv(g.Relu(g.conv(x, 32, 16)), 16, 2, size=1), out="mask")
    return g.save(path, {"mask": ["N", 2, "H", "W"]})


def detector(path):
    g = Graph()
    x = g.conv(g.input("image", [1, 3, SIDE, SIDE]), 3, 16, strides=[4, 4])
    x = g.Mul(x, g.Sigmoid(x))
    boxes = g.Transpose(g.Reshape(g.conv(x, 16, 4), np.array([1, 4, -1])), perm=[0, 2, 1])
    scores = g.Sigmoid(g.Reshape(g.conv(x, 16, 2), np.array([1, 2, -1])), out="scores")
    g.NonMaxSuppression(boxes, scores, np.array([5]), np.float32([0.5]), out="kept")
    return g.save(path, {"kept": (TensorProto.INT64, ["K", 3]), "scores": [1, 2, 16]})


def in_onnx_runtime(path, *inputs, optimized=True):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    # Without VNNI, its usual int8 kernels saturate.
    options.add_session_config_entry("session.x64quantprecision", "1")
    if not optimized:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    names = [port.name for port in session.get_inputs()]
    return session.run(None, dict(zip(names, inputs, strict=True)))


def in_ommat(ommat, folder, model, *inputs):
    """Through `ommat run`, with its files in folder."""
    words = []
    for index, array in enumerate(inputs):
        np.save(folder / f"input{index}.npy", array)
        words += ["--input", folder / f"input{index}.npy"]
    result = ommat("run", model, *words, "--output-dir", folder / "outputs", "--json")
    assert result.returncode == 0, result.stderr
    return [np.load(output["file"]) for output in json.loads(result.stdout)["outputs"]]


def decibels(exact, noisy):
    """Of the values' variation, against the error."""
    noise = np.square(noisy - exact).sum()
    return 10 * np.log10(np.square(exact - exact.mean()).sum() / noise) if noise else np.inf


def steps_of(ommat, model, *flags):
    """The ops in the compiled plan."""
    result = ommat("profile", model, "--runs", 1, "--json", *flags)
    assert result.returncode == 0, result.stderr
    return [json.loads(line)["op"] for line in result.stdout.splitlines()]
