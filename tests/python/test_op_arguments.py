"""Each op's arguments reach the library as PyTorch means them: in its result and its gradients."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import ommat as om

IMAGE, FILTER, MATRIX = (2, 4, 7, 6), (6, 2, 3, 2), (3, 5)


def same(function, *shapes):
    return function, function, shapes or (MATRIX,)


def named(name, library, prepare=lambda x: x):
    ours, theirs = getattr(om, name), getattr(library, name)
    return lambda x: ours(prepare(x)), lambda x: theirs(prepare(x)), [MATRIX]


CASES = {
    **{name: named(name, F) for name in ("relu", "relu6", "leaky_relu", "elu", "softplus")},
    **{name: named(name, F) for name in ("sigmoid", "tanh", "silu", "gelu")},
    **{name: named(name, torch) for name in ("exp", "erf", "floor")},
    **{name: named(name, torch, abs) for name in ("log", "sqrt", "rsqrt")},
    "rint": (om.rint, torch.round, [MATRIX]),
    "hard_sigmoid": (om.hard_sigmoid, F.hardsigmoid, [MATRIX]),
    "hard_swish": (om.hard_swish, F.hardswish, [MATRIX]),
    "gelu-tanh": (lambda x: om.gelu(x, "tanh"), lambda x: F.gelu(x, approximate="tanh"), [MATRIX]),
    "softmax": (lambda x: om.softmax(x, 0), lambda x: x.softmax(0), [MATRIX]),
    "log_softmax": (om.log_softmax, lambda x: x.log_softmax(-1), [MATRIX]),
    "clamp": (lambda x: om.clamp(x, high=0.5), lambda x: x.clamp(max=0.5), [MATRIX]),
    "maximum": (om.maximum, torch.maximum, [MATRIX, (5,)]),
    "minimum": (om.minimum, torch.minimum, [MATRIX, (5,)]),
    "where": (
        lambda a, b: om.where(a < b, a, 2),
        lambda a, b: torch.where(a < b, a, 2),
        [(9,)] * 2,
    ),
    "where-mask": (
        lambda x: om.where(np.arange(5) > 1, x, 0),
        lambda x: torch.where(torch.arange(5) > 1, x, 0),
        [MATRIX],
    ),
    "detach": same(lambda x: x * x.detach()),
    "arithmetic": same(lambda a, b: (2 - a) * -b / (3 + abs(a)) - 1 / b, MATRIX, (3, 1)),
    "comparisons": same(lambda x: x * (x > 0.5) + x * (x <= 0) - x * (x >= 1)),
    "powers": same(lambda x: x**3 + x**-2 + abs(x) ** 0.5 + abs(x) ** 1.5 + x**0 + x**1),
    "matmul": same(lambda a, b: a @ b, (2, 3, 4), (4, 5)),
    "reshape by a list": same(lambda x: x.reshape([3, 5]).reshape(np.int64(15))),
    "reshape": same(lambda x: x.reshape(-1, 3).T.reshape((15,))),
    "flatten": same(lambda x: x.flatten(2), IMAGE),
    "index": same(lambda x: x[1][:, [4, 0, 4]], IMAGE),
    "transpose": (lambda x: x.transpose(0, 3, 1, 2), lambda x: x.permute(0, 3, 1, 2), [IMAGE]),
    "sum": same(lambda x: x.sum((0, -1), True), IMAGE),
    "mean": same(lambda x: x.mean(1) + x.mean(), IMAGE),
    "var": (lambda x: x.var(0), lambda x: x.var(0, unbiased=False), [MATRIX]),
    "max-min": (lambda x: x.max(1) * x.min(), lambda x: x.amax(1) * x.min(), [MATRIX]),
    "broadcast": (lambda x: om.broadcast_to(x, (2, 3, 5)), lambda x: x.expand(2, 3, 5), [MATRIX]),
    "concat": (lambda *x: om.concat(x, -1), lambda *x: torch.cat(x, -1), [MATRIX, (3, 2)]),
    "stack": (lambda *x: om.stack(x, -1), lambda *x: torch.stack(x, -1), [MATRIX] * 2),
    "take": (lambda x: om.take(x, [2, -1], 1), lambda x: x[:, [2, -1]], [MATRIX]),
    "pad": (
        lambda x: om.pad(x, [(1, 0), (2, 3)], value=4),
        lambda x: F.pad(x, (2, 3, 1, 0), value=4),
        [MATRIX],
    ),
    "pad-reflect": (
        lambda x: om.pad(x, [(0, 0), (2, 3)], "reflect"),
        lambda x: F.pad(x, (2, 3), "reflect"),
        [MATRIX],
    ),
    "resize": (
        lambda x: om.resize(x, (9, 4), "bilinear", True),
        lambda x: F.interpolate(x, (9, 4), mode="bilinear", align_corners=True),
        [IMAGE],
    ),
    "linear": (om.linear, F.linear, [MATRIX, (4, 5), (4,)]),
    "conv2d": (
        lambda *x: om.conv2d(*x, (2, 1), (1, 2), (1, 2), 2),
        lambda *x: F.conv2d(*x, (2, 1), (1, 2), (1, 2), 2),
        [IMAGE, FILTER, (6,)],
    ),
    "conv2d-same": (
        lambda *x: om.conv2d(*x, padding="same"),
        lambda *x: F.conv2d(*x, padding="same"),
        [IMAGE, (3, 4, 3, 5)],
    ),
    "conv_transpose2d": (
        lambda *x: om.conv_transpose2d(*x, (14, 11), 2, 1, groups=2),
        lambda *x: F.conv_transpose2d(*x, None, 2, 1, (1, 0), 2),
        [IMAGE, (4, 3, 3, 3)],
    ),
    "max_pool2d": (
        lambda x: om.max_pool2d(x, (3, 2), 2, (1, 0), (1, 2), True),
        lambda x: F.max_pool2d(x, (3, 2), 2, (1, 0), (1, 2), True),
        [IMAGE],
    ),
    "avg_pool2d": (
        lambda x: om.avg_pool2d(x, 3, padding=1),
        lambda x: F.avg_pool2d(x, 3, padding=1),
        [IMAGE],
    ),
    "global_avg_pool2d": (om.global_avg_pool2d, lambda x: x.mean((2, 3), True), [IMAGE]),
    "batch_norm": (
        lambda x, w, b: om.batch_norm(x, None, None, w, b, True, eps=0.1),
        lambda x, w, b: F.batch_norm(x, None, None, w, b, True, eps=0.1),
        [IMAGE, (4,), (4,)],
    ),
    "batch_norm-running": (
        lambda x, w: om.batch_norm(x, [1.0] * 4, [3.0] * 4, w),
        lambda x, w: F.batch_norm(x, torch.ones(4), torch.full([4], 3.0), w),
        [IMAGE, (4,)],
    ),
    "layer_norm": (
        lambda x, w: om.layer_norm(x, w, axis=(-2, -1)),
        lambda x, w: F.layer_norm(x, (7, 6), w),
        [IMAGE, (7, 6)],
    ),
    "group_norm": (
        lambda x, *p: om.group_norm(x, 2, *p),
        lambda x, *p: F.group_norm(x, 2, *p),
        [IMAGE, (4,), (4,)],
    ),
    "cross_entropy": (
        lambda x: om.cross_entropy(x, np.int32([4, 0, 2]), 0.1),
        lambda x: F.cross_entropy(x, torch.tensor([4, 0, 2]), label_smoothing=0.1),
        [MATRIX],
    ),
}


@pytest.mark.parametrize("run", [lambda f: f, om.compile], ids=["eager", "compiled"])
@pytest.mark.parametrize("name", CASES)
def test_against_pytorch(name, run):
    ours, theirs, shapes = CASES[name]
    generator = torch.Generator().manual_seed(0)
    inputs = [torch.randn(shape, generator=generator) for shape in shapes]
    expected, pull_back = torch.func.vjp(theirs, *inputs)
    seed = torch.randn(expected.shape, generator=generator)
    result, gradients = run(lambda inputs, seed: om.vjp(ours, inputs, seed))(inputs, seed)
    for got, wanted in zip([result, *gradients], [expected, *pull_back(seed)], strict=True):
        torch.testing.assert_close(torch.from_dlpack(got), wanted, rtol=1e-4, atol=1e-5)


def test_an_array_on_the_left_keeps_the_derivative():
    weights = np.float32([2, 3])
    assert om.grad(lambda x: (weights * x * np.float32(2)).sum())(weights).tolist() == [4, 6]


def test_a_kept_plan_is_not_used_for_other_settings():
    x = np.random.default_rng(0).standard_normal((4, 4), np.float32)
    for _ in range(2):
        for axis in 0, 1:
            np.testing.assert_allclose(om.Tensor(x).sum(axis), x.sum(axis), rtol=1e-5)
        for other in x, x[0], x.T:
            np.testing.assert_array_equal(om.Tensor(x) - other, x - other)
        same = om.Tensor(x)
        np.testing.assert_array_equal(same * same, x * x)


X = om.tensor(np.ones((2, 3), np.float32))
MISTAKES = {
    "shapes": (lambda: X + np.ones(4, np.float32), r"\[2, 3\].*\[4\]"),
    "types": (lambda: X + np.ones(3), "f32.*f64.*differ in type"),
    "integers": (lambda: om.exp([1]), "not floating-point"),
    "f64": (lambda: om.exp(np.ones(2)), "reference"),
    "axis": (lambda: X.sum(2), "no axis 2"),
    "no-axes": (lambda: X.sum(()), "one or more"),
    "rank": (lambda: X.reshape((1,) * 9), "8 axes"),
    "stride": (lambda: om.conv2d(X, X, stride=0), "stride"),
    "eps": (lambda: om.layer_norm(X, eps=0), "eps must be above 0"),
    "nothing": (lambda: om.concat([]), "concat"),
    "index": (lambda: om.take(X, [3], 1), "3"),
    "huge": (lambda: om.broadcast_to(X, (2**30, 2**30, 2, 3)), "limit"),
    "device": (lambda: om.set_device("cuda"), 'no device "cuda"'),
    "precision": (lambda: om.set_device(precision="f8"), "f8"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_raises_and_the_next_op_works(name):
    mistake, message = MISTAKES[name]
    with pytest.raises(om.Error, match=message):
        mistake()
    assert (X + X).sum().item() == 12


@pytest.mark.parametrize("device", ["reference", "vulkan"])
def test_other_devices(device):
    if device == "vulkan" and "vulkan:0" not in om.devices():
        pytest.skip("needs a Vulkan device")
    om.set_device(device)
    try:
        assert (X @ X.T + 1).tolist() == [[4, 4], [4, 4]]
        kernel = om.compile(om.exp).profile(X)[0].kernel
    finally:
        om.set_device()
    assert kernel != om.compile(om.exp).profile(X)[0].kernel
