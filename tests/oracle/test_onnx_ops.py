"""Ops with many settings, drawn at random, against ONNX Runtime."""

import json
from random import Random

import numpy as np
import pytest
from onnx import helper, numpy_helper, parser

import onnx_table
from case_folders import CPU, assert_all_pass, run_cases, write_case
from small_graphs import in_onnx_runtime


class Draw(Random):
    def floats(self, *shape):
        return np.random.default_rng(self.getrandbits(32)).uniform(-1, 1, shape).astype(np.float32)

    def ints(self, count, least, most):
        return [self.randint(least, most) for _ in range(count)]

    def maybe(self, value):
        return self.choice([value, None])


def one_node(op, inputs, attributes=(), opset=19, outputs=1, fed=1):
    """The first inputs are the model's, and the rest are constants. None leaves anything out."""
    arrays = {f"in{i}": np.asarray(x) for i, x in enumerate(inputs) if x is not None}
    names = [f"in{i}" if x is not None else "" for i, x in enumerate(inputs)]
    results = [f"out{i}" for i in range(outputs)]
    given = [arrays[name] for name in names[:fed]]
    graph = helper.make_graph(
        [helper.make_node(op, names, results, **dict(attributes))],
        op,
        [port(name, x) for name, x in zip(names, given, strict=False)],
        [helper.make_empty_tensor_value_info(name) for name in results],
        [numpy_helper.from_array(arrays[name], name) for name in names[fed:] if name],
    )
    opsets = [helper.make_opsetid("", opset)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9), given


def port(name, array):
    kind = helper.np_dtype_to_tensor_dtype(array.dtype)
    return helper.make_tensor_value_info(name, kind, array.shape)


def write_judged(folder, model, inputs):
    outputs = in_onnx_runtime(model.SerializeToString(), *inputs, optimized=False)
    for declared, array in zip(model.graph.output, outputs, strict=True):
        declared.CopyFrom(port(declared.name, array))
    write_case(folder, model, (inputs, outputs))


def window(d, rank):
    """ONNX Runtime takes neither a dilation nor a stride past the window with automatic padding."""
    size = d.ints(rank, 1, 3)
    if d.random() < 0.3:
        mode = d.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])
        return {"kernel_shape": size, "strides": [d.randint(1, k) for k in size], "auto_pad": mode}
    return {
        "kernel_shape": size,
        "strides": d.ints(rank, 1, 3),
        "dilations": d.ints(rank, 1, 2),
        "pads": [d.randrange(k) for k in size * 2],
    }


def conv(d):
    rank, group, inputs, outputs = d.ints(4, 1, 3)
    settings = window(d, rank) | {"group": group}
    x = d.floats(d.randint(1, 2), group * inputs, *d.ints(rank, 5, 9))
    w = d.floats(group * outputs, inputs, *settings["kernel_shape"])
    return one_node("Conv", [x, w, d.maybe(d.floats(len(w)))], settings, fed=d.randint(1, 2))


def conv_transpose(d):
    rank, group, inputs, outputs = d.ints(4, 1, 3)
    settings = window(d, rank) | {"group": group}
    x = d.floats(d.randint(1, 2), group * inputs, *d.ints(rank, 4, 6))
    if "auto_pad" not in settings:
        settings["output_padding"] = d.maybe([d.randrange(s) for s in settings["strides"]])
    w = d.floats(group * inputs, outputs, *settings["kernel_shape"])
    bias = d.maybe(d.floats(group * outputs))
    return one_node("ConvTranspose", [x, w, bias], settings, fed=d.randint(1, 2))


def pool(d):
    rank, op = d.randint(1, 3), d.choice(["MaxPool", "AveragePool"])
    settings = window(d, rank)
    settings["ceil_mode"] = d.randint(0, 1) if "pads" in settings else None
    settings["count_include_pad"] = d.randint(0, 1) if op == "AveragePool" else None
    return one_node(op, [d.floats(2, 3, *d.ints(rank, 5, 9))], settings)


def resize(d):
    x, mode = d.floats(1, 2, *d.ints(2, 3, 9)), d.choice(["nearest", "linear", "cubic"])
    ways = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners"]
    settings = {"mode": mode, "coordinate_transformation_mode": d.choice([*ways, "asymmetric"])}
    if mode == "nearest":
        settings["nearest_mode"] = d.choice(["floor", "ceil", "round_prefer_ceil", None])
    elif mode == "cubic":
        settings |= {"cubic_coeff_a": d.maybe(-0.5), "exclude_outside": d.maybe(1)}
    if d.random() < 0.5:
        return one_node("Resize", [x, None, None, [1, 2, *d.ints(2, 2, 16)]], settings)
    scales = np.float32([1, 1, *d.choices([0.5, 0.75, 1.5, 2, 3, 4], k=2)])
    if mode != "cubic" and d.random() < 0.2:
        return one_node("Resize", [x, scales], {"mode": mode}, opset=10)
    return one_node("Resize", [x, None, scales], settings)


def pad(d):
    rank, mode = d.randint(1, 4), d.choice(["constant", "reflect", "edge", "wrap"])
    value = d.maybe(d.floats()) if mode == "constant" else None
    inputs = [d.floats(*d.ints(rank, 5, 6)), d.ints(2 * rank, -1, 2), value]
    return one_node("Pad", inputs, {"mode": mode})


def slices(d):
    x = d.floats(*d.ints(d.randint(1, 4), 1, 6))
    axes = d.sample(range(-x.ndim, 0), d.randint(1, x.ndim))
    starts, ends = d.ints(len(axes), -7, 7), d.ints(len(axes), -8, 8)
    return one_node("Slice", [x, starts, ends, axes, d.choices([-2, -1, 1, 1, 3], k=len(axes))])


def reduction(d):
    x = d.floats(*d.ints(d.randint(1, 5), 1, 4))
    op = d.choice(["L1", "L2", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"])
    axes = d.maybe(d.sample(range(-x.ndim, 0), d.randint(1, x.ndim)))
    return one_node(f"Reduce{op}", [x, axes], {"keepdims": d.randint(0, 1)})


def product(d):
    m, k, n = d.ints(3, 1, 9)
    if d.random() < 0.5:
        a = d.floats(*d.choice([[], [m], [3, m], [2, 1, m]]), k)
        b = d.floats(*d.choice([[k], [k, n], [3, k, n], [1, 1, k, n]]))
        return one_node("MatMul", [a, b], fed=d.randint(1, 2))
    turn_a, turn_b = d.ints(2, 0, 1)
    a, b = d.floats(*[m, k][:: 1 - 2 * turn_a]), d.floats(*[k, n][:: 1 - 2 * turn_b])
    c = d.maybe(d.floats(*d.choice([[], [n], [1, n], [m, 1], [m, n]])))
    settings = {"transA": turn_a, "transB": turn_b, "alpha": d.maybe(0.5), "beta": d.maybe(2.0)}
    return one_node("Gemm", [a, b, c], settings, fed=d.randint(1, 2))


def recurrent(d):
    op, gates = d.choice([("RNN", 1), ("GRU", 3), ("LSTM", 4)])
    way = d.choice(["forward", "reverse", "bidirectional"])
    ways, (steps, batch, width, size) = 1 + (way == "bidirectional"), d.ints(4, 1, 4)
    settings = {"direction": way, "hidden_size": size, "clip": d.maybe(0.75)}
    if op == "GRU":
        settings["linear_before_reset"] = d.randint(0, 1)
    if d.random() < 0.5:
        # ONNX Runtime's plain RNN wants an alpha and a beta for each function.
        with_both = ["HardSigmoid", "Affine", "ScaledTanh"]
        with_alpha = ["LeakyRelu", "Elu", "ThresholdedRelu"]
        names = with_both if op == "RNN" else [*with_both, *with_alpha, "Softsign", "Relu"]
        chosen = settings["activations"] = d.choices(names, k=ways * max(1, gates - 1))
        for name, users in (("alpha", with_both + with_alpha), ("beta", with_both)):
            numbers = [d.uniform(0.2, 0.6) for each in chosen if each in users]
            settings[f"activation_{name}"] = numbers or None
    inputs = [
        d.floats(steps, batch, width),
        d.floats(ways, gates * size, width),
        d.floats(ways, gates * size, size),
        d.maybe(d.floats(ways, 2 * gates * size)),
        d.maybe(np.int32(d.ints(batch, 1, steps))),
        d.maybe(d.floats(ways, batch, size)),
    ]
    if op == "LSTM":
        inputs += [d.maybe(d.floats(ways, batch, size)), d.maybe(d.floats(ways, 3 * size))]
    return one_node(op, inputs, settings, outputs=2 + (op == "LSTM"))


def suppression(d):
    images, classes, count = d.randint(1, 2), d.randint(1, 3), d.randint(1, 40)
    boxes, scores = abs(d.floats(images, count, 4)), d.floats(images, classes, count)
    limits = [[d.randint(0, 50)], d.maybe(np.float32([d.random()])), d.maybe(d.floats(1))]
    settings = {"center_point_box": d.randint(0, 1)}
    return one_node("NonMaxSuppression", [boxes, scores, *limits], settings, fed=2)


def selection(d):
    x = d.floats(*d.ints(d.randint(1, 4), 1, 5))
    axis = d.randrange(-x.ndim, x.ndim)
    length = x.shape[axis]
    op = d.choice(["TopK", "ArgMax", "Gather", "GatherElements"])
    if op == "TopK":
        settings = {"axis": axis, "largest": d.randint(0, 1)}
        return one_node(op, [x, [d.randint(1, length)]], settings, outputs=2)
    if op == "ArgMax":
        settings = {"axis": axis, "select_last_index": d.randint(0, 1), "keepdims": d.randint(0, 1)}
        return one_node(op, [x.round()], settings)
    shape = x.shape if op == "GatherElements" else d.ints(d.randint(0, 2), 1, 3)
    indices = np.floor(d.floats(*shape) * length).astype(np.int64)
    return one_node(op, [x, indices], {"axis": axis}, fed=d.randint(1, 2))


def integers(d):
    kind = d.choice([np.int8, np.uint8, np.int32, np.int64])
    a, b = ((d.floats(*shape) * 120).astype(np.int64).astype(kind) for shape in ((3, 20), (20,)))
    op = d.choice(["Add", "Sub", "Mul", "Div", "Mod", "Max", "Equal", "Less"])
    settings = {"fmod": d.randint(0, 1)} if op == "Mod" else {}
    return one_node(op, [a, b | 1], settings, fed=d.randint(0, 2))


FAMILIES = [conv, conv_transpose, pool, resize, pad, slices, reduction, product, recurrent]
FAMILIES += [suppression, selection, integers]


@pytest.fixture(scope="module")
def has_gpu(ommat):
    return bool(json.loads(ommat("info", "--json").stdout)["gpus"])


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.__name__)
def test_drawn_settings(request, ommat, has_gpu, tmp_path, family):
    for seed in range(300 if request.config.getoption("--all-onnx") else 20):
        write_judged(tmp_path / str(seed), *family(Draw(seed)))
    assert_all_pass(ommat, tmp_path, tmp_path, *CPU)
    if has_gpu and request.config.getoption("--all-gpu"):
        assert_all_pass(ommat, tmp_path, tmp_path, "--device", "vulkan", "--precision", "f32")


@pytest.mark.parametrize(
    ("device", "precision", "rounded"),
    [("reference", "bf16", onnx_table.IN_BF16), ("vulkan", "f16", onnx_table.IN_F16)],
    ids=["bf16", "f16"],
)
def test_the_table_names_the_ops_that_round(
    request, ommat, has_gpu, tmp_path, device, precision, rounded
):
    if device == "vulkan" and not (has_gpu and request.config.getoption("--all-gpu")):
        pytest.skip("needs a Vulkan device, and --all-gpu")
    d = Draw(0)
    cases = {
        op: [d.floats(1, 16, 4, 4), d.floats(16, 16, 1, 1)] for op in ("Conv", "ConvTranspose")
    }
    cases |= {op: [d.floats(16, 16), d.floats(16, 16)] for op in ("Gemm", "MatMul", "Mul")}
    for op, inputs in cases.items():
        write_judged(tmp_path / op, *one_node(op, inputs))
    for op, gates in (("RNN", 1), ("GRU", 3), ("LSTM", 4)):
        inputs = [d.floats(2, 8, 16), d.floats(1, 8 * gates, 16), d.floats(1, 8 * gates, 8)]
        write_judged(tmp_path / op, *one_node(op, inputs, {"hidden_size": 8}))
    flags = [tmp_path, "--device", device, "--precision", precision]
    assert_all_pass(ommat, tmp_path, *flags)
    strict = run_cases(ommat, tmp_path, *flags, "--atol", 1e-5, "--rtol", 1e-5)
    assert {case.split("/")[0] for case, tag, _ in strict if tag != "pass"} == rounded


def test_a_loop_of_no_steps(ommat, tmp_path):
    model = parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
        g (float[2] x) => (float[2] y, float[N, 2] steps) <int64 none = {0}> {
            y, steps = Loop (none, "", x) <
                body = b (int64 i, bool go, float[2] s) => (bool on, float[2] t, float[2] step) {
                    on = Identity(go) t = Relu(s) step = Neg(s) }> }""")
    write_judged(tmp_path / "loop", model, [np.float32([1, -1])])
    assert_all_pass(ommat, tmp_path, tmp_path, *CPU)
