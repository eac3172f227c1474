"""Convolution and pooling, with their gradients, against PyTorch and TensorFlow's values."""

import json
import math
import random
from functools import partial

import numpy as np
import pytest
import torch
from torch.nn import functional

from binding.program import Compiled, Program
from binding.structs import NHWC, DeviceOptions
from binding.tensor import Tensor
from ops import (
    CEIL,
    CEIL_DROP,
    FLOOR,
    SAME,
    VALID,
    Conv,
    Pool,
    as_input,
    assert_all_close,
    assert_close,
    op,
    uniform,
    with_gradients,
)

SEEDS = range(60)


def seeded(seed):
    torch.manual_seed(seed)
    return random.Random(seed)


def pair(dice, low, high):
    return dice.randint(low, high), dice.randint(low, high)


def padded_conv2d(x, w, bias, stride, padding, dilation, groups):
    top, left, bottom, right = padding
    padded = functional.pad(x, (left, right, top, bottom))
    return functional.conv2d(padded, w, bias, stride, 0, dilation, groups)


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
        padding = (*pair(dice, 0, 3), *pair(dice, 0, 3))
        x = uniform(2, inputs * groups, *pair(dice, 10, 20))
        w, bias = uniform(outputs * groups, inputs, *size), uniform(outputs * groups)
        fields = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
        ops.compare(op("conv2d", Conv(**fields)), partial(padded_conv2d, **fields), x, w, bias)


# The filter's side, the stride, and sizes at which the algorithm pays on every instruction set.
FAST_CASES = {
    "winograd": (3, 1, (4, 64, 30, 27), 64),
    "polyphase": (3, 2, (4, 128, 55, 56), 128),
    "strassen": (1, 1, (8, 512, 28, 27), 512),
    "stem": (7, 2, (2, 3, 128, 127), 64),
}


@pytest.mark.parametrize("algorithm", FAST_CASES)
def test_conv2d_by_an_algorithm_that_multiplies_less(lib, algorithm):
    seeded(0)
    side, stride, shape, outputs = FAST_CASES[algorithm]
    x, w = uniform(*shape), uniform(outputs, shape[1], side, side)
    ours = op("conv2d", None, Conv(stride=(stride,) * 2, padding=(side // 2,) * 4))
    theirs = partial(functional.conv2d, stride=stride, padding=side // 2)
    training, arrays, expected = with_gradients(ours, theirs, (x, w))
    constant = Tensor.over(lib, as_input(w))
    inference = Program(lambda ctx, x: [ours(ctx, x, ctx("constant", constant))], 1, 1)

    for program, inputs in ((inference, [as_input(x)]), (training, arrays)):
        run = Compiled(lib, program, DeviceOptions(threads=2), NHWC)
        assert_all_close(run(*inputs), expected[: program.output_count])
        assert any(algorithm in kernel for _, kernel in run.kernels(*inputs))


@pytest.mark.parametrize(("x", "w"), [((0, 3, 5, 5), (4, 3, 3, 3)), ((2, 3, 5, 6), (4, 3, 5, 6))])
def test_conv2d_of_no_images_and_of_one_window(ops, x, w):
    seeded(0)
    x, w = uniform(*x), uniform(*w)
    ops.compare(op("conv2d", None, None), functional.conv2d, x, w)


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
        assert_close(ops(op("conv2d", None, options), x, w), expected)


def test_pooling(ops):
    for seed in SEEDS:
        dice = seeded(seed)
        window, stride, dilation = pair(dice, 1, 4), pair(dice, 1, 4), pair(dice, 1, 2)
        padding = tuple(dice.randint(0, side // 2) for side in window)
        ceil, count = dice.random() < 0.5, dice.random() < 0.5
        x = uniform(2, 5, *pair(dice, 7, 12))
        fields = {"window": window, "stride": stride, "padding": padding * 2}
        fields["rounding"] = CEIL_DROP if ceil else FLOOR
        same = {"kernel_size": window, "stride": stride, "padding": padding, "ceil_mode": ceil}
        ops.compare(
            op("avg_pool2d", Pool(count_padding=count, **fields)),
            partial(functional.avg_pool2d, count_include_pad=count, **same),
            x,
        )
        ours = op("max_pool2d", Pool(dilation=dilation, **fields))
        theirs = partial(functional.max_pool2d, dilation=dilation, **same)
        ops.compare(ours, theirs, (2 * x).round())  # Most windows hold a tie.
        x[0, 0, 3, 3] = math.nan
        assert_close(ops(ours, x), theirs(x))
    ops.compare(op("avg_pool2d", None), torch.nn.AdaptiveAvgPool2d(1), x)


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
    assert_close(ops(op("max_pool2d", options), x).ravel(), maxima)
    assert_close(ops(op("avg_pool2d", options), x).ravel(), means)


def test_same_pooling_pads_at_the_end_and_does_not_count_it(ops):
    x = np.arange(1, 6).reshape(1, 1, 1, 5)
    assert_close(
        ops(op("avg_pool2d", Pool(window=(1, 2), padding_mode=SAME)), x).ravel(), [1.5, 3.5, 5]
    )
