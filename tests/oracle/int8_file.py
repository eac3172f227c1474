"""Int8 model files, read, written and run in PyTorch as docs/quantization.md describes them."""

import json

import safetensors
import safetensors.torch
import torch
from torch.nn import functional

ACTIVATIONS = {
    "relu": functional.relu,
    "relu6": functional.relu6,
    "hard_swish": functional.hardswish,
    "hard_sigmoid": functional.hardsigmoid,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
}


def pad(x, layer, window, value):
    top, left, bottom, right = layer.get("padding", [0] * 4)
    if layer.get("padding_mode") == "same":
        rows, columns = (
            max(0, (length - 1) // stride * stride + size - length)
            for length, stride, size in zip(x.shape[2:], layer["stride"], window, strict=True)
        )
        top, left, bottom, right = rows // 2, columns // 2, (rows + 1) // 2, (columns + 1) // 2
    return functional.pad(x, (left, right, top, bottom), value=value)


def rounded_up(x, layer, window, stride, value):
    """x, padded, and then filled out to the end of the last window that the rounding keeps."""
    extra = [0, 0, 0, 0]
    for axis in range(2 * (layer.get("rounding", "floor") != "floor")):
        extra[3 - 2 * axis] = (window[axis] - x.shape[2 + axis]) % stride[axis]
        start = x.shape[2 + axis] + extra[3 - 2 * axis] - window[axis]
        end = x.shape[2 + axis] - layer.get("padding", [0] * 4)[2 + axis]
        if layer["rounding"] == "ceil_drop" and start >= end:
            extra[3 - 2 * axis] -= stride[axis]
    return functional.pad(x, extra, value=value)


def pool(x, layer):
    window = layer.get("window", x.shape[2:])
    stride = layer.get("stride", window)

    def padded(x, inside, beyond):
        return rounded_up(pad(x, layer, window, inside), layer, window, stride, beyond)

    if layer["op"] == "max_pool2d":
        return functional.max_pool2d(padded(x, -torch.inf, -torch.inf), window, stride)
    sums = functional.avg_pool2d(padded(x, 0, 0), window, stride)
    counted = padded(torch.ones_like(x), layer.get("count_padding", 0), 0)
    return sums / functional.avg_pool2d(counted, window, stride)


class Int8File:
    def __init__(self, path):
        with safetensors.safe_open(path, "pt") as file:
            self.version = file.metadata()["ommat_int8"]
            self.config = json.loads(file.metadata()["config"])
        self.tensors = safetensors.torch.load(path.read_bytes())
        self.layers = self.config["layers"]

    def save(self, path):
        metadata = {"ommat_int8": self.version, "config": json.dumps(self.config)}
        safetensors.torch.save_file(self.tensors, path, metadata)
        return path

    def weight(self, index):
        weight = self.tensors[f"{index}.weight"].double()
        if self.layers[index]["int8"]:
            scale = self.tensors[f"{index}.weight_scale"]
            weight = weight * scale.view(-1, *[1] * (weight.dim() - 1))
        return weight

    def filter(self, index, x, residual=0):
        layer, weight = self.layers[index], self.weight(index)
        bias = self.tensors[f"{index}.bias"].double()
        if layer["op"] == "dense":
            return functional.linear(x, weight, bias) + residual
        settings = {key: layer.get(key, 1) for key in ("stride", "dilation", "groups")}
        x = pad(x, layer, weight.shape[2:], 0)
        return functional.conv2d(x, weight, bias, **settings) + residual

    def apply(self, index, inputs):
        layer, x = self.layers[index], inputs[0]
        return {
            "conv2d": lambda: self.filter(index, *inputs),
            "dense": lambda: self.filter(index, *inputs),
            "add": lambda: x + inputs[1],
            "mul": lambda: x * inputs[1],
            "concat": lambda: torch.cat(inputs, layer["axis"]),
            "max_pool2d": lambda: pool(x, layer),
            "avg_pool2d": lambda: pool(x, layer),
            "flatten": lambda: x.flatten(1),
            "unflatten": lambda: x.flatten(1)[..., None, None],
            "activate": lambda: x,
        }[layer["op"]]()

    def rounded(self, index, x):
        scale, zero = self.layers[index]["scale"], self.layers[index]["zero_point"]
        return (x / scale).round().clamp(-zero, 255 - zero) * scale

    def outputs(self, images):
        """Of every layer, before they are rounded."""
        values = [torch.as_tensor(images).double()]
        for index, layer in enumerate(self.layers[1:], 1):
            inputs = [
                self.rounded(i, values[i]) if layer["int8"] else values[i] for i in layer["inputs"]
            ]
            y = self.apply(index, inputs)
            values.append(ACTIVATIONS[layer["activation"]](y) if "activation" in layer else y)
        return values
