"""Each op's values and gradients against PyTorch's. test_windows.py has convolution and pooling."""

import ctypes as c
import math
from functools import partial

import numpy as np
import pytest
import torch
from torch.nn import functional

from binding.tensor import Tensor
from ops import (
    BatchNorm,
    Conv,
    CrossEntropy,
    GroupNorm,
    LayerNorm,
    Pad,
    Reduce,
    Resize,
    assert_close,
    op,
    uniform,
)

torch.manual_seed(0)
X, Y = uniform(3, 20, 5, 7), uniform(3, 20, 5, 7)
POSITIVE = X.abs() + 0.125
KINKS = (4 * X).round() * 2 + (4 * Y).round() / 4  # Quarters from -9 to 9: -3, 0, 3 and 6 too.
KINKS[0, 0, 0] = torch.tensor([-3, 0, 3, 6, -30, 20, 30])
CHANNELS = [uniform(20) for _ in range(3)]
LOGITS, LABELS = 16 * uniform(9, 37), torch.randint(37, (9,))

UNARY = {
    "neg": torch.neg,
    "abs": torch.abs,
    "erf": torch.erf,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "relu": functional.relu,
    "relu6": functional.relu6,
    "silu": functional.silu,
    "gelu": functional.gelu,
    "gelu_tanh": partial(functional.gelu, approximate="tanh"),
    "hard_sigmoid": functional.hardsigmoid,
    "hard_swish": functional.hardswish,
    "softplus": functional.softplus,
}
REDUCTIONS = {
    "sum": torch.sum,
    "mean": torch.mean,
    "variance": partial(torch.var, correction=0),
    "reduce_max": torch.amax,
}


def mask(axes):
    return sum(1 << axis for axis in axes)


# Each of these yields cases: a name, our function, PyTorch's, and the inputs.


def elementwise():
    for name, theirs in UNARY.items():
        yield name, op(name), theirs, 4 * X
        yield f"{name} at kinks", op(name), theirs, KINKS
    for name in ("exp", "log", "sqrt", "rsqrt"):
        yield name, op(name), getattr(torch, name), POSITIVE
    for name in ("leaky_relu", "elu"):
        yield name, op(name, 0.3), lambda x, name=name: getattr(functional, name)(x, 0.3), KINKS
    for low, high in ((-3.0, 6.0), (0.0, math.inf)):
        theirs = partial(torch.clamp, min=low, max=high)
        yield f"clamp to {high}", op("clamp", low, high), theirs, KINKS
    for name in ("add", "sub", "mul", "div", "maximum", "minimum"):
        for shape in (X.shape, (20, 1, 1), (3, 1, 5, 1), (7,), ()):
            other = (4 * uniform(*shape)).round() * 2 + 1
            yield f"{name} {list(shape)}", op(name), getattr(torch, name), KINKS, other
        yield f"{name} outer", op(name), getattr(torch, name), uniform(5, 1), POSITIVE[0, :, :1]
    for name in ("greater", "greater_equal"):
        yield (
            f"where {name}",
            lambda ctx, a, b, name=name: ctx("where", ctx(name, a, b), a, ctx("neg", b)),
            lambda a, b, name=name: torch.where(getattr(torch, name)(a, b), a, -b),
            (2 * X).round(),
            (2 * Y[0]).round(),
        )
    yield (
        "stop_gradient",
        lambda ctx, x: ctx("mul", x, ctx("stop_gradient", x)),
        lambda x: x * x.detach(),
        X,
    )
    yield (
        "cast",
        lambda ctx, x: ctx("mul", x, ctx("cast", ctx("cast", x, 2), 0)),
        lambda x: x * x.long(),
        KINKS,
    )


def reductions():
    for name, theirs in REDUCTIONS.items():
        for axes, keep in (((0, 1, 2, 3), 0), ((0, 2, 3), 1), ((1,), 0), ((2, 3), 0), ((0,), 1)):
            ours = op(name, Reduce(axes=mask(axes), keep_dims=keep))
            yield f"{name} {axes}", ours, partial(theirs, dim=axes, keepdim=bool(keep)), KINKS
    for name in ("softmax", "log_softmax"):
        for axis in (0, 1, -1):
            yield f"{name} {axis}", op(name, axis), partial(getattr(torch, name), dim=axis), 64 * X
    for smoothing in (0.0, 0.1, 1.0):
        ours = op("cross_entropy", CrossEntropy(label_smoothing=smoothing))
        theirs = partial(functional.cross_entropy, label_smoothing=smoothing)
        yield f"cross_entropy {smoothing}", ours, theirs, LOGITS, LABELS
        yield f"soft cross_entropy {smoothing}", ours, theirs, LOGITS, uniform(9, 37).softmax(1)


def norms():
    gamma, beta, mean = CHANNELS
    for x in (X, X[:, :, 0], X[:, :, 0, 0], X.reshape(3, 20, 5, 1, 7)):
        yield (
            f"batch_norm of rank {x.ndim}",
            op("batch_norm", BatchNorm(epsilon=1e-3)),
            # Its own function has no gradients for the statistics.
            lambda x, g, b, m, v: ((x.movedim(1, -1) - m) / (v + 1e-3).sqrt() * g + b).movedim(
                -1, 1
            ),
            *(x, gamma, beta, mean, POSITIVE[0, :, 0, 0]),
        )
        yield (
            f"batch_norm_train of rank {x.ndim}",
            op("batch_norm_train", None, None, BatchNorm(epsilon=1e-2)),
            lambda x, g, b: functional.batch_norm(x, None, None, g, b, training=True, eps=1e-2),
            *(x + 2, gamma, beta),
        )
    for groups in (1, 4, 20):
        yield (
            f"group_norm {groups}",
            op("group_norm", GroupNorm(groups=groups)),
            lambda x, g, b, groups=groups: functional.group_norm(x, groups, g, b),
            *(X, gamma, beta),
        )
    yield (
        "layer_norm",
        op("layer_norm", None, None, None),
        lambda x: functional.layer_norm(x, [7]),
        X,
    )
    yield (
        "layer_norm over channels",
        op("layer_norm", LayerNorm(axes=mask([1]), epsilon=1e-3)),
        lambda x, g, b: functional.layer_norm(x.movedim(1, 3), [20], g, b, 1e-3).movedim(3, 1),
        *(X, gamma, beta),
    )
    yield (
        "layer_norm over pixels",
        op("layer_norm", LayerNorm(axes=mask([2, 3]))),
        lambda x, g, b: functional.layer_norm(x, [5, 7], g, b),
        *(X, Y[0, 0], Y[0, 1]),
    )


def products():
    yield "dense", op("dense"), functional.linear, LOGITS, uniform(20, 37), CHANNELS[0]
    for a, b in (((13, 70), (70, 33)), ((2, 1, 5, 9), (3, 9, 4)), ((3, 20, 5, 7), (7, 1))):
        yield f"matmul {a}", op("matmul"), torch.matmul, uniform(*a), uniform(*b)
    options = Conv(stride=(2, 2), padding=(1, 1, 1, 1))
    yield (
        "conv2d_input_grad",
        op("conv2d_input_grad", (3, 6, 10, 13), options),
        partial(functional.conv_transpose2d, stride=2, padding=1, output_padding=(1, 0)),
        *(X, uniform(20, 6, 3, 3)),
    )
    yield (
        "conv2d_filter_grad",
        op("conv2d_filter_grad", (20, 6, 3, 3), options),
        lambda x, dy: torch.nn.grad.conv2d_weight(x, (20, 6, 3, 3), dy, stride=2, padding=1),
        *(uniform(3, 6, 10, 13), X),
    )


def movements():
    yield "broadcast", op("broadcast", 4, (*X.shape,)), lambda x: x.expand(X.shape), X[0, :, :1]
    for dims in ((3, -1), (6, 10, 7, 5)):
        ours = op("reshape", len(dims), dims)
        yield f"reshape {dims}", ours, partial(torch.reshape, shape=dims), X
    for axes in ((0, 2, 3, 1), (3, 0, 2, 1)):
        ours = op("transpose", 4, (c.c_int * 4)(*axes))
        yield f"transpose {axes}", ours, partial(torch.permute, dims=axes), X
    for axis, *bounds in ((1, 3, -2, 4), (-1, 99, -99, -1), (2, -2, 0, -2), (0, 2, 1, 1)):
        index = torch.tensor(range(X.shape[axis])[slice(*bounds)], dtype=torch.int64)
        theirs = partial(torch.index_select, dim=axis, index=index)
        yield f"slice {axis}", op("slice", axis, *map(c.c_int64, bounds)), theirs, X
    for axis in (0, 1, -1):
        yield (
            f"concat {axis}",
            lambda ctx, a, b, axis=axis: ctx("concat", 3, [a, b, a], axis),
            lambda a, b, axis=axis: torch.cat([a, b, a], axis),
            *(X, Y.narrow(axis, 0, 2)),
        )
    for border, mode in enumerate(("constant", "reflect", "replicate")):
        value = 1.5 if mode == "constant" else 0.0
        for left, right, top, bottom in ((1, 6, 4, 0), (-2, 3, 2, -1)):
            sides = {"before": (0, 0, top, left), "after": (0, 0, bottom, right)}
            theirs = partial(functional.pad, pad=(left, right, top, bottom), mode=mode, value=value)
            yield (
                f"pad {mode} {left}",
                op("pad", Pad(border=border, value=value, **sides)),
                theirs,
                X,
            )
    for mode, corners in (("nearest", None), ("bilinear", False), ("bilinear", True)):
        options = Resize(interpolation=mode == "bilinear", align_corners=bool(corners))
        for size in ((10, 14), (3, 16), (1, 4)):
            ours = op("resize2d", *map(c.c_int64, size), options)
            theirs = partial(functional.interpolate, size=size, mode=mode, align_corners=corners)
            yield f"resize2d {mode} {corners} {size}", ours, theirs, X


FAMILIES = (elementwise, reductions, norms, products, movements)
CASES = [pytest.param(case, id=name) for family in FAMILIES for name, *case in family()]


@pytest.mark.parametrize("case", CASES)
def test_values_and_gradients(ops, case):
    torch.manual_seed(0)
    ops.compare(*case)


@pytest.mark.parametrize("name", UNARY)
def test_nan_stays_nan(ops, name):
    x = torch.tensor([math.nan, 1])
    assert_close(ops(op(name), x), UNARY[name](x))


@pytest.mark.parametrize("momentum", [0.1, 1.0])
def test_running_statistics(ops, momentum):
    gamma, beta, mean = CHANNELS
    expected = [mean.clone(), mean.abs()]
    running = [Tensor.over(ops.lib, each.float().numpy()) for each in expected]
    for x in (X + 100, 3 * Y, X[:2, :, 0, 0]):
        ops(op("batch_norm_train", *running, BatchNorm(momentum=momentum)), x, gamma, beta)
        functional.batch_norm(x.float().double(), *expected, training=True, momentum=momentum)
        for ours, theirs in zip(running, expected, strict=True):
            assert_close(ours.array, theirs)


def test_dropout_scales_what_it_keeps_as_pytorch_does(ops):
    def ours(ctx, x):
        return ctx("dropout", x, 0.25, generator)

    generator = Tensor.over(ops.lib, np.array([7, 0]))
    kept = torch.from_numpy(ops(ours, POSITIVE) != 0)
    assert kept.double().mean() == pytest.approx(0.75, abs=0.04)  # Four standard deviations.
    scale = functional.dropout(torch.ones(99, dtype=torch.float64), 0.25).max()
    generator = Tensor.over(ops.lib, np.array([7, 0]))
    ops.compare(ours, lambda x: x * kept * scale, X)
