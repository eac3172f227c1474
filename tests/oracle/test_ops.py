"""Each op, on both back ends and in both layouts, against PyTorch and TensorFlow's values."""

import json
import math
import random

import numpy as np
import pytest
import torch
from torch.nn import functional

from binding import NCHW, NHWC
from eager import CEIL, CEIL_DROP, FLOOR, SAME, VALID, Conv, Norm, Ops, Pool

SEEDS = range(60)


@pytest.fixture(
    params=[(d, layout) for d in ("cpu", "reference") for layout in (NCHW, NHWC)], ids=str
)
def ops(request, lib):
    return Ops(lib, *request.param)


def seeded(seed):
    torch.manual_seed(seed)
    return random.Random(seed)


def uniform(*shape):
    return (torch.rand(shape) * 2 - 1).double()


def pair(dice, low, high):
    return dice.randint(low, high), dice.randint(low, high)


def assert_close(got, expected):
    expected = np.asarray(expected)
    assert got.shape == expected.shape
    finite = np.abs(expected[np.isfinite(expected)])
    np.testing.assert_allclose(got, expected, rtol=0, atol=1e-5 * finite.max(initial=1))


def test_conv2d(ops):
    for seed in SEEDS:
        dice = seeded(seed)
        groups = dice.choice([1, 1, 2, 5])
        inputs, outputs = dice.choice([(1, 1), (1, 2), (3, 7), (32, 32)])
        stride, dilation, size = dice.choice(
            [
                (pair(dice, 1, 3), pair(dice, 1, 3), pair(dice, 1, 4)),
                ((1, 1), (1, 1), (3, 3)),
                ((2, 2), (1, 1), (3, 3)),
            ]
        )
        top, left, bottom, right = padding = (*pair(dice, 0, 3), *pair(dice, 0, 3))
        x = uniform(2, inputs * groups, *pair(dice, 10, 20))
        w, bias = uniform(outputs * groups, inputs, *size), uniform(outputs * groups)
        padded = functional.pad(x, (left, right, top, bottom))
        options = Conv(stride=stride, dilation=dilation, padding=padding, groups=groups)
        assert_close(
            ops("conv2d", x, w, bias, options),
            functional.conv2d(padded, w, bias, stride, 0, dilation, groups),
        )


@pytest.mark.parametrize(("x", "w"), [((0, 3, 5, 5), (4, 3, 3, 3)), ((2, 3, 5, 6), (4, 3, 5, 6))])
def test_conv2d_of_no_images_and_of_one_window(ops, x, w):
    seeded(0)
    x, w = uniform(*x), uniform(*w)
    assert_close(ops("conv2d", x, w, None, None), functional.conv2d(x, w))


def test_tensorflows_conv2d_cases(ops, shared_data):
    def counting(shape):
        return np.arange(1, math.prod(shape) + 1).reshape(shape)

    cases = json.loads((shared_data / "conv2d_cases.json").read_text())["cases"]
    cases = [case for case in cases if case["kind"] == "forward"]
    assert cases
    for case in cases:
        options = Conv(
            stride=tuple(case["strides"]),
            dilation=tuple(case["dilations"]),
            padding_mode={"SAME": SAME, "VALID": VALID}[case["padding"]],
            groups=case["groups"],
        )
        x = counting(case["input_sizes"]).transpose(0, 3, 1, 2)
        w = counting(case["filter_sizes"]).transpose(3, 2, 0, 1)
        expected = np.reshape(case["expected"], case["expected_sizes"]).transpose(0, 3, 1, 2)
        assert_close(ops("conv2d", x, w, None, options), expected)


def test_pooling(ops):
    for seed in SEEDS:
        dice = seeded(seed)
        window, stride, dilation = pair(dice, 1, 4), pair(dice, 1, 4), pair(dice, 1, 2)
        padding = tuple(dice.randint(0, side // 2) for side in window)
        ceil, count = dice.random() < 0.5, dice.random() < 0.5
        x = uniform(2, 5, *pair(dice, 7, 12))
        fields = {"window": window, "stride": stride, "padding": padding * 2}
        fields["rounding"] = CEIL_DROP if ceil else FLOOR
        assert_close(
            ops("avg_pool2d", x, Pool(count_padding=count, **fields)),
            functional.avg_pool2d(x, window, stride, padding, ceil, count),
        )
        x[0, 0, 3, 3] = math.nan
        assert_close(
            ops("max_pool2d", x, Pool(dilation=dilation, **fields)),
            functional.max_pool2d(x, window, stride, padding, dilation, ceil),
        )
    assert_close(ops("avg_pool2d", x, None), functional.adaptive_avg_pool2d(x, 1))


@pytest.mark.parametrize(
    ("rounding", "maxima", "means"),
    [
        (FLOOR, [2, 6, 9], [1.5, 4.5, 8]),
        (CEIL_DROP, [2, 6, 9], [1.5, 4.5, 8]),
        (CEIL, [2, 6, 9, -math.inf], [1.5, 4.5, 8, 0]),
    ],
)
def test_plain_ceil_keeps_a_window_that_starts_in_the_padding(ops, rounding, maxima, means):
    x = np.arange(1, 10).reshape(1, 1, 1, 9)
    options = Pool(window=(1, 4), stride=(1, 4), padding=(0, 2, 0, 2), rounding=rounding)
    assert_close(ops("max_pool2d", x, options).ravel(), maxima)
    assert_close(ops("avg_pool2d", x, options).ravel(), means)


def test_same_pooling_pads_at_the_end_and_does_not_count_it(ops):
    x = np.arange(1, 6).reshape(1, 1, 1, 5)
    assert_close(
        ops("avg_pool2d", x, Pool(window=(1, 2), padding_mode=SAME)).ravel(), [1.5, 3.5, 5]
    )


def test_dense_norm_and_activations(ops):
    for seed in range(12):
        dice = seeded(seed)
        shape = [dice.randint(1, 9) for _ in range(2 + seed % 4)]
        x, y = uniform(*shape), uniform(*shape)
        gamma, beta, mean, variance = (uniform(shape[1]) for _ in range(4))
        assert_close(
            ops("batch_norm", x, gamma, beta, mean, variance.abs(), Norm(epsilon=1e-3)),
            functional.batch_norm(x, mean, variance.abs(), gamma, beta, eps=1e-3),
        )
        assert_close(ops("add", x, y), x + y)
        assert_close(ops("relu", x), x.relu())
        axis = dice.randrange(-len(shape), len(shape))
        assert_close(ops("softmax", x * 64, axis), (x * 64).softmax(axis))
        rows = x.flatten(1)
        w, bias = uniform(19, rows.shape[1]), uniform(19)
        assert_close(ops("dense", rows, w, bias), functional.linear(rows, w, bias))
