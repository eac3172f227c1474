"""ommat verify: its runner, and its three kinds of case. tests/tasks/verify.c plants the faults."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import case_folders
from case_folders import CPU, outcomes

QUICK = ["--device", "cpu", "--mark", "precommit"]
SLOWLY = ["--device", "reference", "--precision", "f32", "--size", "1024", "--threads", "1"]
X = np.arange(-3, 3, dtype=np.float32).reshape(2, 3)


def model_of(nodes, x_dims, y_dims, weights=None):
    graph = helper.make_graph(
        nodes,
        "graph",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, x_dims)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, y_dims)],
        [numpy_helper.from_array(array, name) for name, array in (weights or {}).items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def write_case(folder, *expected, op="Relu"):
    """A data set for each expected output."""
    model = model_of([helper.make_node(op, ["x"], ["y"])], [2, 3], [2, 3])
    return case_folders.write_case(folder, model, *(([X], [y]) for y in expected or [X.clip(0)]))


@pytest.fixture
def verify(ommat, tmp_path):
    """Runs the command, and adds its outcomes to the result. It must leave no temporary folder."""
    scratch = tmp_path / "scratch"
    scratch.mkdir()

    def run(*args, **env):
        junit = tmp_path / "results.xml"
        junit.unlink(missing_ok=True)
        result = ommat("verify", "--junit", junit, *args, env={"TMPDIR": scratch} | env)
        result.outcomes = outcomes(junit) if junit.exists() else None
        assert not list(scratch.iterdir())
        return result

    return run


def test_every_quick_case_passes_on_the_cpu(verify):
    ids = verify(*QUICK, "--list").stdout.splitlines()
    result = verify(*QUICK, "--json")
    assert (result.returncode, result.stderr) == (0, "")
    assert json.loads(result.stdout) == {"passed": len(ids), "failed": 0, "skipped": 0}
    assert result.outcomes == [(each, "pass", "") for each in ids]
    assert len(set(ids)) == len(ids) > 140
    assert {"conv/3x3/cpu/f32", "qconv/1x1_7-13@57x33/cpu/int8"} < set(ids)
    nightly = verify("--device", "cpu", "--mark", "nightly", "--list").stdout.splitlines()
    assert sorted(ids + nightly) == sorted(verify("--device", "cpu", "--list").stdout.splitlines())


def test_jobs_and_shards_change_no_id_and_no_result(verify):
    # With no tolerance many cases fail, and their messages show the numbers that were drawn.
    exact = [*QUICK, "--atol", 0, "--rtol", 0, "--filter", "conv/*", "--filter", "activation/*"]
    one = verify(*exact, "--jobs", 1)
    assert one.returncode == 1
    assert {tag for _, tag, _ in one.outcomes} == {"pass", "failure"}
    four = verify(*exact, "--jobs", 4)
    assert (four.stdout, four.outcomes) == (one.stdout, one.outcomes)
    shards = [verify(*exact, "--shard", f"{i}/10").outcomes for i in range(10)]
    assert sorted(each for shard in shards for each in shard) == sorted(one.outcomes)
    assert max(map(len, shards)) - min(map(len, shards)) <= 1
    assert verify(*exact, "--seed", 1).outcomes != one.outcomes


def test_bazels_protocol(ommat, verify, tmp_path):
    env = {
        "TEST_TOTAL_SHARDS": 3,
        "TEST_SHARD_INDEX": 1,
        "TEST_SHARD_STATUS_FILE": tmp_path / "status",
        "TESTBRIDGE_TEST_ONLY": "pool/*",
        "XML_OUTPUT_FILE": tmp_path / "bazel.xml",
    }
    assert ommat("verify", *QUICK, env=env).returncode == 0
    by_flags = verify(*QUICK, "--shard", "1/3", "--filter", "pool/*").outcomes
    assert outcomes(tmp_path / "bazel.xml") == by_flags != []
    (tmp_path / "status").unlink()
    empty = verify(*QUICK, **env | {"TEST_TOTAL_SHARDS": 500, "TEST_SHARD_INDEX": 499})
    assert (empty.returncode, empty.outcomes) == (0, [])
    assert (tmp_path / "status").exists()
    assert verify(*QUICK, **env | {"TEST_SHARD_INDEX": 3}).returncode == 2


def test_workers_use_a_gpu_in_each_precision(ommat, verify, tmp_path):
    if not json.loads(ommat("info", "--json").stdout)["gpus"]:
        pytest.skip("needs a Vulkan device")
    cases = ["--filter", "conv/2x2/*:0/*", "--filter", "qconv/1x1_16-3@8/*:0/*"]
    result = verify(*cases, XDG_CACHE_HOME=tmp_path)
    assert result.outcomes == [
        ("conv/2x2/vulkan:0/f32", "pass", ""),
        ("conv/2x2/vulkan:0/f16", "pass", ""),
        ("qconv/1x1_16-3@8/vulkan:0/int8", "pass", ""),
    ]
    strict = verify(*cases[:2], "--atol", 1e-4, "--rtol", 1e-4, XDG_CACHE_HOME=tmp_path)
    assert [tag for _, tag, _ in strict.outcomes] == ["pass", "failure"]
    assert re.search(r"first diverges at step \d, conv2d .* kernel \w+", strict.stdout)


def test_a_folder_of_cases(verify, tmp_path):
    wrong = X.clip(0)
    wrong[1, 2] = 2.01
    write_case(tmp_path / "a_right", X.clip(0), X.clip(0) + 5e-5)
    write_case(tmp_path / "b_wrong", X.clip(0), wrong)
    write_case(tmp_path / "c_shape", X.clip(0).ravel())
    write_case(tmp_path / "d_unsupported", op="NoSuchOp")
    (write_case(tmp_path / "e_damaged") / "model.onnx").write_bytes(b"\x08\x07\x3a\x7f")
    (write_case(tmp_path / "f_missing") / "test_data_set_0/output_0.pb").unlink()
    (write_case(tmp_path / "g_extra") / "test_data_set_0/output_1.pb").touch()
    shutil.rmtree(write_case(tmp_path / "h_bare") / "test_data_set_0")
    result = verify(tmp_path, *CPU, "--json")
    assert result.returncode == 1
    assert json.loads(result.stdout) == {"passed": 1, "failed": 6, "skipped": 1}
    expected = [
        ("a_right", "pass", ""),
        (
            "b_wrong",
            "failure",
            "test_data_set_1, output 0 (y): at [1, 2] expected 2.00999999, got 2;",
        ),
        ("c_shape", "failure", "expected f32 [6], got f32 [2, 3]"),
        ("d_unsupported", "skipped", "NoSuchOp"),
        ("e_damaged", "failure", "e_damaged/model.onnx"),
        ("f_missing", "failure", "output_0.pb"),
        ("g_extra", "failure", "output_1.pb: the model has only 1 output"),
        ("h_bare", "failure", "has no test_data_set_0"),
    ]
    for (name, tag, words), outcome in zip(expected, result.outcomes, strict=True):
        assert outcome[:2] == (f"{name}/cpu/f32", tag)
        assert words in outcome[2]
    assert "the reference device agrees with this one" in result.stderr
    assert verify(tmp_path / "b_wrong", *CPU, "--rtol", 0.005).returncode == 0


def test_cases_of_one_name_go_by_their_paths(verify, tmp_path):
    a, b = (write_case(tmp_path / parent / "relu") for parent in "ab")
    assert verify(f"{a}/", *CPU, "--list").stdout == "relu/cpu/f32\n"
    assert verify(a, b, a, *CPU, "--list").stdout == f"{a}/cpu/f32\n{b}/cpu/f32\n"


@pytest.mark.parametrize("name", ['it\'s <a> & "b" $(exit 3)', "\x1b[31m\n\udcff\uffff]]>"])
def test_a_name_stays_text_and_the_command_repeats_the_failure(verify, tmp_path, name):
    result = verify(write_case(tmp_path / name, X), *CPU, "--atol", 0.1 + 0.2)
    ((shown, tag, _),) = result.outcomes
    assert tag == "failure"
    assert shown.startswith(name if name.isprintable() else r"\x1b[31m\x0a\xff")
    assert "\x1b" not in result.stdout
    (command,) = re.findall(r"^  repeat: (.*)$", result.stdout, re.MULTILINE)
    again = subprocess.run(["bash", "-c", command], capture_output=True, text=True, check=False)
    assert (again.returncode, again.stdout) == (1, result.stdout)


@pytest.fixture
def network(tmp_path):
    """Its batch and its image size are open."""
    draw = np.random.default_rng(0).normal
    shapes = {"a": (32, 3, 3, 3), "b": (32, 32, 3, 3)}
    weights = {name: draw(0, 0.1, shape).astype(np.float32) for name, shape in shapes.items()}
    nodes = [
        helper.make_node("Conv", ["x", "a"], ["first"], "first", pads=[1] * 4),
        helper.make_node("Relu", ["first"], ["relu"]),
        helper.make_node("Conv", ["relu", "b"], ["y"], "second", pads=[1] * 4),
    ]
    path = tmp_path / "network.onnx"
    onnx.save(model_of(nodes, ["n", 3, "h", "w"], ["n", 32, "h", "w"], weights), path)
    return path


def test_a_model_is_checked_step_by_step(verify, network):
    assert verify(network, *CPU, "--size", 12).outcomes == [("network.onnx/cpu/f32", "pass", "")]
    exact = verify(network, *CPU, "--size", 12, "--batch", 2, "--atol", 0, "--rtol", 0)
    assert exact.returncode == 1
    assert re.search(r"diverges at step \d, first \(conv2d\+relu \[2, 32, 12, 12\]", exact.stdout)


def children_of(process):
    return Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()


@pytest.fixture
def busy(build_dir, network, tmp_path):
    """The command while it runs a case that takes minutes, between two quick ones."""
    scratch = tmp_path / "busy"
    scratch.mkdir()
    cases = [write_case(tmp_path / "before"), network, write_case(tmp_path / "after")]
    with subprocess.Popen(
        [build_dir / "ommat", "verify", *cases, *SLOWLY, "--jobs", "1"],
        env=os.environ | {"TMPDIR": str(scratch)},
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            assert process.stdout.readline().startswith("PASS")
            while not children_of(process):
                assert process.poll() is None
                time.sleep(0.01)
            process.worker, process.scratch = int(children_of(process)[0]), scratch
            yield process
        finally:
            process.kill()


def test_a_crash_fails_that_case_alone(busy):
    os.kill(busy.worker, signal.SIGTERM)
    rest = busy.stdout.read()
    assert "FAIL network.onnx/reference/f32\n  crashed with signal 15" in rest
    assert rest.endswith("2 passed, 1 failed, 0 skipped\n")
    assert busy.wait() == 1
    assert not list(busy.scratch.iterdir())


@pytest.mark.parametrize(
    ("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)]
)
def test_an_interruption_leaves_nothing(busy, send, number):
    assert len(list(busy.scratch.iterdir())) == 1
    send(busy.pid, number)
    assert (busy.stdout.read(), busy.wait()) == ("", -number)
    assert not Path(f"/proc/{busy.worker}").exists()
    assert not list(busy.scratch.iterdir())


def test_a_timeout_is_an_error_of_its_case(verify, network):
    result = verify(network, *SLOWLY, "--timeout", 0.2)
    assert result.returncode == 1
    assert result.outcomes == [("network.onnx/reference/f32", "error", "timed out after 0.2 s")]


@pytest.mark.parametrize(
    ("args", "status", "words"),
    [
        (["--shard", "3/3"], 2, "I from 0 to N - 1"),
        (["--shard", "0/99999999999"], 2, "I from 0 to N - 1"),
        (["--mark", "weekly"], 2, "precommit, nightly"),
        (["--filter", "nothing"], 1, "no case has that ID"),
        (["--precision", "f16"], 1, "lacks f16"),
        (["--junit", "/missing/results.xml"], 1, "cannot write /missing/results.xml"),
        (["/missing/model.onnx"], 1, "/missing/model.onnx"),
    ],
)
def test_refusals(ommat, args, status, words):
    result = ommat("verify", "--device", "cpu", *args)
    assert (result.returncode, result.stdout) == (status, "")
    assert words in result.stderr
    assert result.stderr.count("\n") == 1
