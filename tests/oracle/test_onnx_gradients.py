"""Derivatives of imported graphs, against PyTorch."""

import io
import itertools
import warnings

import numpy as np
import onnx
import pytest
import torch
from onnx.parser import parse_model
from torch import nn
from torch.nn import functional

from binding.model import Model
from binding.program import Compiled, Eager, Program
from binding.structs import TRAIN, DeviceOptions
from ops import Ops, as_input, assert_close, uniform

HEAD = '<ir_version: 8, opset_import: ["" : 17]>'


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.fixture(params=[Eager, Compiled], ids=lambda kind: kind.__name__)
def cpu(request, lib):
    return Ops(lib, request.param, "cpu", 0)


def imported(lib, model, path):
    """As a function of a context and values."""
    onnx.save(model, path)
    loaded = Model(lib, path)
    return lambda ctx, *xs: ctx.fill(1, "model_apply", loaded._handle, len(xs), list(xs), 1)[0]


def exported(module, *inputs, **options):
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(module, inputs, file, dynamo=False, opset_version=18, **options)
    return onnx.load_from_string(file.getvalue())


SCAN = """
g (float[2, 4] first, float[2, 5, 4] xs, float[5, 4] gates, float[4, 4] w) => (float[2, 4, 5] y) {
    last, all = Scan (first, xs, gates) <
        num_scan_inputs = 2, scan_input_axes = [1, 0], scan_input_directions = [0, 1],
        scan_output_axes = [-1], scan_output_directions = [1],
        body = step (float[2, 4] h, float[2, 4] x, float[4] gate) => (next, shown) {
            mixed = MatMul(h, w)
            sum = Add(mixed, x)
            next = Tanh(sum)
            shown = Mul(next, gate)
        }>
    axes = Constant <value_ints = [2]> ()
    column = Unsqueeze(last, axes)
    y = Add(all, column)
}"""


def scan(h, xs, gates, w):
    shown = []
    for x, gate in zip(xs.unbind(1), gates.flip(0), strict=True):
        h = torch.tanh(h @ w + x)
        shown.append(h * gate)
    return torch.stack(shown[::-1], -1) + h[..., None]


LOOP = """
g (float[4] first, float[6, 4] xs) => (float[N, 4] y)
<int64 most = {6}, bool starts = {1}, int64 three = {3}, int64 two = {2}> {
    last, all = Loop (most, starts, first) <
        body = step (int64 i, bool on, float[4] h) => (goes_on, next, shown) {
            x = Gather(xs, i)
            rest = Mod(i, two)
            odd = Cast <to = 9> (rest)
            next = If (odd) <
                then_branch = times () => (p) { p = Mul(h, x) },
                else_branch = plus () => (q) { s = Add(h, x) q = Sigmoid(s) }>
            shown = Mul(next, first)
            goes_on = Less(i, three)
        }>
    y = Sub(all, last)
}"""


def loop(first, xs):
    h, shown = first, []
    for i in range(4):
        h = h * xs[i] if i % 2 else torch.sigmoid(h + xs[i])
        shown.append(h * first)
    return torch.stack(shown) - h


def test_scan(lib, ops, tmp_path):
    ours = imported(lib, parse_model(HEAD + SCAN), tmp_path / "model.onnx")
    ops.compare(ours, scan, uniform(2, 4), uniform(2, 5, 4), uniform(5, 4), uniform(4, 4))


def test_a_loop_with_a_branch_and_an_early_end(lib, ops, tmp_path):
    ours = imported(lib, parse_model(HEAD + LOOP), tmp_path / "model.onnx")
    ops.compare(ours, loop, uniform(4), uniform(6, 4))


class Of(nn.Module):
    """A function of an input and of some layers."""

    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)

    def forward(self, x):
        return self.function(x, *self.layers)


def resized(mode, **options):
    return Of(lambda x: functional.interpolate(x, mode=mode, **options))


def in_sequence(layer):
    return Of(lambda x, rnn: rnn(x)[0], layer)


LINE, IMAGE, VOLUME = (2, 4, 6), (2, 4, 6, 6), (2, 4, 5, 5, 5)
LAYERS = {
    "conv1d": lambda: (nn.Conv1d(4, 6, 3, 2, 1, groups=2), LINE),
    "conv3d": lambda: (nn.Conv3d(4, 3, 3, (2, 1, 2), 1), VOLUME),
    "transposed2d": lambda: (nn.ConvTranspose2d(4, 6, 3, 2, 1, 1, groups=2), IMAGE),
    "transposed3d": lambda: (nn.ConvTranspose3d(4, 2, 2, 2, 1), VOLUME),
    "max3d": lambda: (nn.MaxPool3d(2, ceil_mode=True), VOLUME),
    "average1d": lambda: (nn.AvgPool1d(3, 2, 1), LINE),
    "corners": lambda: (resized("bilinear", scale_factor=1.7, align_corners=True), IMAGE),
    "bicubic": lambda: (resized("bicubic", size=(9, 4)), IMAGE),
    "nearest": lambda: (resized("nearest", scale_factor=2), VOLUME),
    "borders": lambda: (nn.Sequential(nn.ReflectionPad2d(2), nn.ReplicationPad2d(1)), IMAGE),
    "pixels": lambda: (nn.PixelShuffle(2), IMAGE),
    "norms": lambda: (nn.Sequential(nn.GroupNorm(2, 4), nn.PReLU(4), nn.LayerNorm(6)), IMAGE),
    "smooth": lambda: (nn.Sequential(nn.GELU(), nn.Mish(), nn.SELU(), nn.CELU(0.5)), LINE),
    "kinks": lambda: (nn.Sequential(nn.Hardswish(), nn.LeakyReLU(), nn.Hardtanh(0, 0.5)), LINE),
    "softmax": lambda: (Of(lambda x: x.softmax(1) + x.log_softmax(2)), LINE),
    "reductions": lambda: (Of(lambda x: x.prod(1) + x.logsumexp(1) + x.amin(1) + x.std(1)), LINE),
    "powers": lambda: (Of(lambda x: x**3 + x.relu() ** 1.5 + x**9 + 2**x + x.fmod(0.3)), LINE),
    "zeros": lambda: (Of(lambda x: (x * (x > 0)) ** 2.5 + (x * 0).norm(dim=1, keepdim=True)), LINE),
    "picks": lambda: (Of(lambda x: x[:, [3, 0, 3]].flip(2).repeat(1, 2, 1)[..., ::2]), LINE),
    "attention": lambda: (Of(lambda x, f: f(x, x, x)[0], nn.MultiheadAttention(6, 2)), LINE),
    "rnn": lambda: (in_sequence(nn.RNN(6, 3)), LINE),
    "gru": lambda: (in_sequence(nn.GRU(6, 3, batch_first=True)), LINE),
    "lstm": lambda: (in_sequence(nn.LSTM(6, 3, 2, bidirectional=True, batch_first=True)), LINE),
}


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_as_pytorch_exports_it(lib, cpu, tmp_path, name):
    module, shape = LAYERS[name]()
    x = uniform(*shape)
    ours = imported(lib, exported(module.eval(), x.float()), tmp_path / "model.onnx")
    cpu.compare(ours, module.double(), x)


@pytest.mark.parametrize("kind", [Eager, Compiled])
def test_the_parameters_of_a_classifier(lib, tmp_path, kind):
    def classify(x, conv, norm, slope, rnn, head):
        rows = slope(norm(conv(x))).flatten(2).transpose(1, 2)
        return head(rnn(rows)[0][:, -1])

    conv = nn.Conv2d(3, 4, 3, 2)
    layers = nn.BatchNorm2d(4), nn.PReLU(4), nn.GRU(4, 6, batch_first=True), nn.Linear(6, 5)
    module = Of(classify, conv, *layers).eval()
    for tensor in module.state_dict().values():
        tensor.add_((torch.rand(tensor.shape) / 4).to(tensor.dtype))  # Or equal ones are joined.
    images, labels = uniform(3, 3, 8, 8), torch.tensor([4, 0, 2])
    options = {"input_names": ["x"], "dynamic_axes": {"x": [0]}, "do_constant_folding": False}
    onnx.save(exported(module, images.float(), **options), tmp_path / "model.onnx")
    model = Model(lib, tmp_path / "model.onnx")
    root = lib.handle("model_module", model._handle)
    listed = (lib.c.om_module_parameter(root, i) for i in itertools.count())
    names = [p[0].name.decode() for p in itertools.takewhile(bool, listed) if p[0].trainable]

    def body(ctx, x, y):
        tape = ctx.tape(ctx.fill(len(names), "module_variables", root))
        loss = ctx("cross_entropy", ctx("forward", root, x, TRAIN), y, None)
        return ctx.fill(len(names), "grad", tape, loss, len(names))

    run = kind(lib, Program(body, 2, len(names)), DeviceOptions(device=b"cpu"))
    got = dict(zip(names, run(as_input(images), np.asarray(labels)), strict=True))
    functional.cross_entropy(module.double().train()(images), labels).backward()
    expected = {n.replace("layers.4", "last_layer"): p.grad for n, p in module.named_parameters()}
    assert got.keys() == expected.keys()
    for name, gradient in expected.items():
        assert_close(got[name], gradient, name)
