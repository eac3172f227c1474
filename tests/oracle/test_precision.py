"""bf16 against PyTorch's rounding, 16-bit weights, and the --precision flag."""

import random
import signal
import subprocess
from functools import partial

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.nn import functional

from binding.program import Compiled, Eager, Program
from binding.structs import NCHW, NHWC, PRECISIONS, DeviceOptions
from ops import Conv, assert_all_close, op, uniform, with_gradients
from pictures import assert_refused, json_lines, train_arguments, write_classes

REFERENCE = DeviceOptions(device=b"reference", precision=PRECISIONS["bf16"])
SMALL = ["resnet10_mini", "--runs", 1]


def to_bf16(x):
    return x.float().bfloat16().double()


def in_bf16(product, x, w, bias):
    """Both factors are rounded, and the gradient that reaches the product, but nothing else."""
    y = product(*(each + (to_bf16(each) - each).detach() for each in (x, w)))
    y.register_hook(to_bf16)
    return y + bias.reshape(-1, *[1] * (y.ndim - 2))


def test_rounding(lib):
    """Every bf16 number, with each kind of remainder."""
    remainders = np.array([0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFF], np.uint32)
    bits = np.arange(1 << 16, dtype=np.uint32)[:, None] << 16 | remainders
    x = bits.reshape(-1, 1).view(np.float32)
    program = Program(lambda ctx, x, one: [ctx("dense", x, one, None)], 2, 1)
    (got,) = Eager(lib, program, REFERENCE)(x, np.ones((1, 1), np.float32))
    expected = torch.from_numpy(x).bfloat16().float().numpy()
    # PyTorch keeps denormals, which the processor's conversion does not.
    expected[(bits.reshape(-1, 1) & 0x7F800000) == 0] = 0
    np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize("kind", [Eager, Compiled])
@pytest.mark.parametrize("seed", range(12))
def test_convolution_and_its_gradients(lib, kind, seed):
    torch.manual_seed(seed)
    dice = random.Random(seed)
    groups, channels = dice.choice([(1, 1), (1, 19), (3, 2)])
    stride, dilation, pad = (dice.randint(1, 2) for _ in range(3))
    x = uniform(2, groups * channels, 9, 8)
    w = uniform(groups * 5, channels, dice.randint(1, 3), dice.randint(1, 3))
    options = Conv(
        stride=(stride,) * 2, dilation=(dilation,) * 2, padding=(pad,) * 4, groups=groups
    )
    conv = partial(functional.conv2d, stride=stride, padding=pad, dilation=dilation, groups=groups)
    program, arrays, expected = with_gradients(
        op("conv2d", options), partial(in_bf16, conv), [x, w, uniform(len(w))]
    )
    assert_all_close(kind(lib, program, REFERENCE, dice.choice([NCHW, NHWC]))(*arrays), expected)


def test_dense_and_its_gradients(lib):
    torch.manual_seed(0)
    inputs = [uniform(5, 37), uniform(11, 37), uniform(11)]
    theirs = partial(in_bf16, functional.linear)
    program, arrays, expected = with_gradients(op("dense"), theirs, inputs)
    assert_all_close(Compiled(lib, program, REFERENCE)(*arrays), expected)


def test_depthwise_layers_stay_in_f32(lib):
    torch.manual_seed(0)
    inputs = [uniform(2, 4, 6, 6), uniform(8, 1, 3, 3), uniform(8)]
    theirs = partial(functional.conv2d, groups=4)
    program, arrays, expected = with_gradients(op("conv2d", Conv(groups=4)), theirs, inputs)
    assert_all_close(Compiled(lib, program, REFERENCE)(*arrays), expected)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_every_16_bit_weight_loads_exactly(lib, tmp_path, dtype):
    weight = torch.arange(-(1 << 15), 1 << 15).short().view(dtype).reshape(256, 256)
    save_file({"fc.weight": weight}, tmp_path / "narrow")
    module = lib.create("module_create", None)
    lib.handle("nn_dense", module, "fc", 256, 256, False)
    lib.call("state_load", module, None, tmp_path / "narrow")
    lib.call("state_save", module, None, tmp_path / "wide")
    lib.c.om_module_destroy(module)
    got = load_file(tmp_path / "wide")["fc.weight"]
    assert torch.equal(got.isnan(), weight.isnan())
    numbers = ~weight.isnan()
    assert torch.equal(got[numbers].view(torch.int32), weight.float()[numbers].view(torch.int32))


def test_info_lists_what_the_flag_takes(ommat):
    (info,) = json_lines(ommat("info", "--json"))
    assert f"int8 isa       {info['int8_isa']}\n" in ommat("info").stdout
    for device, precisions in info["precisions"].items():
        assert f"{device}: {', '.join(precisions)}\n" in ommat("info").stdout
        for precision in ("f32", "bf16", "f16"):
            result = ommat("bench", *SMALL, "--precision", precision, "--device", device)
            if precision in precisions:
                assert f", {precision}, {device}," in result.stdout
            else:
                assert_refused(result, f"lacks {precision}", ", ".join(precisions))


def test_a_lower_instruction_set_has_no_bf16(ommat):
    env = {"OMMAT_ISA": "generic"}
    assert json_lines(ommat("info", "--json", env=env))[0]["int8_isa"] == "generic"
    assert_refused(ommat("bench", *SMALL, "--precision", "bf16", env=env), "it has: f32, int8")


def test_int8_needs_a_quantized_model(ommat):
    assert_refused(ommat("bench", *SMALL, "--precision", "int8"), "ommat quantize")


@pytest.fixture
def arguments(tmp_path):
    data = write_classes(tmp_path / "data", {"cat": 3, "dog": 3})
    recipe = ["--device", "reference", "--size", 8, "--holdout", 0, "--batch", 6]
    return lambda out, *flags: train_arguments(
        "resnet10_mini", data, tmp_path / out, *recipe, *flags
    )


def test_a_run_in_bf16_follows_f32_and_keeps_f32_weights(ommat, arguments, tmp_path):
    # Statistics of six values would enlarge any difference, however small.
    flags = ["--epochs", 3, "--batch-norm", "keep"]
    exact, rounded = (
        json_lines(ommat(*arguments(name, *flags, "--precision", name)))[-1]["loss"]
        for name in ("f32", "bf16")
    )
    assert rounded != exact
    assert rounded == pytest.approx(exact, rel=0.005)
    weight = load_file(tmp_path / "bf16" / "model.safetensors")["conv1.weight"]
    assert weight.dtype == torch.float32
    assert not torch.equal(weight, weight.bfloat16().float())


def test_a_run_resumes_in_either_precision(build_dir, arguments):
    def notes_of_an_epoch(*flags):
        words = arguments("out", "--epochs", 100000, "--resume", *flags)
        command = [build_dir / "ommat", *map(str, words)]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, text=True, **streams) as process:
            assert process.stdout.readline()
            process.send_signal(signal.SIGINT)
            return process.communicate()[1]

    notes_of_an_epoch()
    assert "in bf16, so its rounding will differ" in notes_of_an_epoch("--precision", "bf16")
    assert "rounding" not in notes_of_an_epoch("--precision", "bf16")
    assert "it goes on in f32" in notes_of_an_epoch()
