"""ONNX's own test cases: each passes, unless the manual says that it is not supported."""

import json
import re
import warnings
from pathlib import Path

import onnx
import pytest
from onnx import TensorProto, numpy_helper

import onnx_table
from case_folders import CPU, assert_all_pass, read_tensors, run_cases, write_case
from small_graphs import in_onnx_runtime

PACKAGED = Path("/usr/share/libonnx-testdata/data")
KINDS = ["node", "pytorch-converted", "pytorch-operator", "simple"]
TYPES = {
    getattr(TensorProto, name)
    for name in ["FLOAT", "DOUBLE", "FLOAT16", "BFLOAT16", "BOOL"]
    + [f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
}

# Some releases of ONNX expect other outputs than ONNX Runtime gives. These are held to the latter.
DISPUTED = {
    "test_resize_downsample_scales_cubic_align_corners",
    "test_resize_downsample_scales_linear_align_corners",
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True",
}
NEEDS_F64 = {"test_log1p_near_negative_one_float64"}  # Its input is -1 in f32.


@pytest.fixture(scope="module")
def packaged():
    if not PACKAGED.is_dir():
        pytest.skip("needs libonnx-testdata")
    return [folder for kind in KINDS for folder in sorted((PACKAGED / kind).iterdir())]


@pytest.fixture(scope="module")
def newest(request, tmp_path_factory):
    """The node cases that the Python package makes."""
    if not request.config.getoption("--all-onnx"):
        pytest.skip("needs --all-onnx")
    from onnx.backend.test.case import node

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = node.collect_testcases()
    root = tmp_path_factory.mktemp("newest")
    return [write_case(root / case.name, case.model, *case.data_sets) for case in cases]


@pytest.fixture(params=["packaged", "newest"])
def folders(request):
    return request.getfixturevalue(request.param)


def graphs_in(graph):
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            yield from graphs_in(attribute.g) if attribute.HasField("g") else ()


def is_excused(model, message, ops):
    """Whether the manual has a reason for this refusal."""
    graphs = list(graphs_in(model.graph))
    nodes = [node for graph in graphs for node in graph.node]
    used = {f"{node.domain}.{node.op_type}".lstrip(".") for node in nodes}
    types = {port.type.tensor_type.elem_type for port in (*model.graph.input, *model.graph.output)}
    types |= {a.i for node in nodes for a in node.attribute if a.name == "to"}
    opset = max((each.version for each in model.opset_import if not each.domain), default=0)
    words = re.findall("`(.*?)`", " ".join(onnx_table.LACKS.get(op, "") for op in used))
    return "not supported: " in message and (
        any(op in message for op in used - set(ops))
        or (not types <= TYPES and re.search("elements of|not tensors", message))
        or not 7 <= opset <= onnx_table.NEWEST_OPSET
        or any(each in message for each in [*words, "integers of 2^24"])
    )


@pytest.fixture
def check(ommat, build_dir, tmp_path):
    """Runs cases, and returns the number that pass."""
    ops = onnx_table.imported_ops(build_dir)

    def run(folders, *flags):
        by_name = {each.name: each for each in folders if each.name not in DISPUTED | NEEDS_F64}
        results = run_cases(ommat, tmp_path, *by_name.values(), *flags)
        wrong = []
        for case, tag, message in results:
            model = by_name[case.split("/")[0]] / "model.onnx"
            if tag != "pass" and not (
                tag == "skipped" and is_excused(onnx.load(model), message, ops)
            ):
                wrong.append(f"{case}: {message}")
        assert not wrong, "\n".join(wrong)
        return sum(tag == "pass" for _, tag, _ in results)

    return run


def test_on_the_cpu(check, folders):
    assert check(folders, "--device", "cpu") > len(folders) / 2


@pytest.mark.parametrize("part", range(8))
def test_on_a_gpu(request, ommat, check, folders, part):
    if not json.loads(ommat("info", "--json").stdout)["gpus"]:
        pytest.skip("needs a Vulkan device")
    if request.config.getoption("--all-gpu"):
        assert check(folders[part::8], "--device", "vulkan") > len(folders) / 8
    else:
        assert check(folders[part * 25 :: 200], "--device", "vulkan") > 0


def test_disputed_cases_match_onnx_runtime(ommat, folders, tmp_path):
    for folder in folders:
        if folder.name in DISPUTED:
            inputs = [numpy_helper.to_array(each) for each in read_tensors(folder, "input")]
            outputs = in_onnx_runtime(folder / "model.onnx", *inputs)
            write_case(tmp_path / folder.name, onnx.load(folder / "model.onnx"), (inputs, outputs))
    assert_all_pass(ommat, tmp_path, tmp_path, *CPU)


@pytest.mark.parametrize("kept", [1, 0], ids=["weights", "folded"])
def test_with_inputs_as_constants(request, check, folders, tmp_path, kept):
    """Real models have constants where the cases have inputs, and those go other ways."""
    made = []
    for folder in folders[:: 1 if request.config.getoption("--all-onnx") else 3]:
        model = onnx.load(folder / "model.onnx")
        ports = model.graph.input
        if (
            len(ports) > kept
            and not model.graph.initializer
            and all(port.type.tensor_type.elem_type in TYPES for port in ports)
            and all(port.type.HasField("tensor_type") for port in model.graph.output)
        ):
            inputs = read_tensors(folder, "input")
            for port, tensor in zip(ports[kept:], inputs[kept:], strict=True):
                tensor.name, tensor.data_type = port.name, port.type.tensor_type.elem_type
                model.graph.initializer.append(tensor)
            del ports[kept:]
            data = inputs[:kept], read_tensors(folder, "output")
            made.append(write_case(tmp_path / folder.name, model, data))
    assert check(made, "--device", "cpu") > len(made) / 2


def test_the_manuals_table_is_current(build_dir):
    if onnx.defs.onnx_opset_version() < onnx_table.NEWEST_OPSET:
        pytest.skip(f"needs an onnx package with opset {onnx_table.NEWEST_OPSET}")
    page = onnx_table.PAGE.read_text()
    assert page == onnx_table.current_page(build_dir), "run tests/oracle/onnx_table.py BUILD_DIR"
