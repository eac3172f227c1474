"""ONNX files that are refused, and external data."""

import os

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.parser import parse_model

from pictures import assert_refused
from small_graphs import in_ommat

X = np.arange(6, dtype=np.float32).reshape(2, 3)
W = np.float32([1, -2, 3])


def model_of(body, ports="(float[2, 3] x) => (float[2, 3] y)", constants="", opset=17):
    head = f'<ir_version: 8, opset_import: ["" : {opset}, "my.ops" : 1]>'
    return parse_model(f"{head} g {ports} {f'<{constants}>' if constants else ''} {{ {body} }}")


@pytest.fixture
def refuse(ommat, tmp_path):
    """Running the model, or the file, must give one line with its name and these words."""
    np.save(tmp_path / "x.npy", X)

    def check(model, *words):
        path = tmp_path / "model.onnx" if isinstance(model, onnx.ModelProto) else model
        if path is not model:
            path.write_bytes(model.SerializeToString())
        result = ommat("run", path, "--input", tmp_path / "x.npy", "--output-dir", tmp_path / "out")
        assert_refused(result, str(path), *words)
        assert result.stderr.count("\n") == 1
        assert not list(tmp_path.glob("out/*"))
        return result.stderr

    return check


def test_one_message_lists_all_that_is_not_supported(refuse):
    body = """
        a = Det(x)
        b = Det(a)
        c = my.ops.Relu(b)
        d = ScatterND <reduction = "add"> (c, c, c)
        e, indices = MaxPool <kernel_shape = [2, 2, 2, 2]> (d)
        f = Cast <to = 8> (e)
        h = Relu <fast = 1> (missing)
        y = If (f) <
            then_branch = yes () => (float[2, 3] p) { p = STFT(x, x) },
            else_branch = no () => (float[2, 3] q) { q = Identity(x) }>
    """
    assert refuse(model_of(body)).endswith(
        "not supported: Det, my.ops.Relu, ScatterND with reduction, MaxPool in over 3 dimensions, "
        "MaxPool with over 1 output, elements of string, Relu with fast, STFT\n"
    )


def test_a_long_list_says_that_it_is_cut(refuse):
    nodes = " ".join(f"v{i} = my.ops.Operator{i}(x)" for i in range(200))
    refuse(model_of(f"{nodes} y = Relu(x)"), "my.ops.Operator0, ", ", and more")


def nested(depth):
    inner = nested(depth - 1) if depth > 1 else "r0 = Relu(x)"
    return f"""r{depth} = If (c) <
        then_branch = a () => (float r{depth - 1}) {{ {inner} }},
        else_branch = b () => (float e) {{ e = Relu(x) }}>"""


ENDLESS = """y = Loop ("", "", x) <body = b (int64 i, bool go, float s) => (bool on, float t) {
    on = Identity(go) t = Identity(s) }>"""
THROUGH_A_BODY = """y = If (c) <then_branch = a () => (float p) { p = Relu(y) },
    else_branch = b () => (float q) { q = Relu(x) }>"""

WRONG = {
    "cycle": ("a = Add(x, y) y = Relu(a)", "", "a cycle through"),
    "own input": ("y = Add(x, y)", "", "a cycle through 'y'"),
    "unused cycle": ("a = Relu(b) b = Relu(a) y = Relu(x)", "", "a cycle through"),
    "cycle in a body": (THROUGH_A_BODY, "bool c = {1}", "a cycle through 'y'"),
    "dangling input": ("y = Add(x, nowhere)", "", "gives 'nowhere'"),
    "dangling output": ("z = Relu(x)", "", "gives 'y'"),
    "left-out input": ('y = Add(x, "")', "", "Add needs its input 1"),
    "too few inputs": ("y = Add(x)", "", "Add needs its input 1"),
    "a body's value": (f"{nested(1)} y = Add(r1, r0)", "bool c = {1}", "gives 'r0'"),
    "two producers": ("y = Relu(x) y = Neg(x)", "", "two values are named 'y'"),
    "too many inputs": ("y = Relu(x, x)", "", "Relu has 2 inputs, but takes at most 1"),
    "short tensor": ("y = Add(x, w)", "float[3] w = {1, 2}", "needs 3 elements, but it has 2"),
    "long tensor": ("y = Add(x, w)", "float[1] w = {1, 2}", "needs 1 elements, but it has 2"),
    "vast tensor": ("y = Add(x, w)", "float[65536, 65536, 65536] w = {1}", "limit"),
    "broadcast": ("y = Add(x, w)", "float[2] w = {1, 2}", "[2, 3] and [2]"),
    "mixed types": ("y = Add(x, w)", "int64[3] w = {1, 2, 3}", "f32 and i64"),
    "product": ("y = MatMul(x, w)", "float[2, 1] w = {1, 2}", "[2, 3]"),
    "reshape": ("y = Reshape(x, s)", "int64[2] s = {4, -1}", "[2, 3]"),
    "axis": ("y = Softmax <axis = 2> (x)", "", "no axis 2 at rank 2"),
    "permutation": ("y = Transpose <perm = [0, 0]> (x)", "", "transpose"),
    "split": ("y, z = Split(x, s)", "int64[2] s = {1, 2}", "do not cut axis 0"),
    "index": ("y = Gather(x, i)", "int64 i = {2}", "the index 2 is outside axis 0"),
    "window": ("y = Conv(x, x)", "", "window's dimensions"),
    "no border": (
        'y = Pad <mode = "wrap"> (x, p)',
        "int64[4] p = {-2, 0, 1, 0}",
        "nothing is left",
    ),
    "vast constant": (
        "c = ConstantOfShape(s) y = Add(x, c)",
        "int64[2] s = {65536, 65536}",
        "limit of 4 GiB",
    ),
    "nesting": (f"{nested(9)} y = Relu(r9)", "bool c = {1}", "limit of 8 deep"),
    "endless loop": (ENDLESS, "", "limit of 1048576 nodes"),
}


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_graph(refuse, name):
    body, constants, words = WRONG[name]
    refuse(model_of(body, constants=constants), words)


def test_wrong_ports_and_versions(refuse):
    refuse(model_of("y = Relu(x)", "(float[2, 4] x) => (float[2, 4] y)"), "[2, 4]", "[2, 3]")
    refuse(model_of("y = Relu(x)", "(float[1,1,1,1,1,1,1,2,3] x) => (float y)"), "9 dimensions")
    refuse(model_of("y = Relu(x)", "(float[2, 3] x) => ()"), "no outputs")
    refuse(model_of("y = Relu(x)", opset=99), "opset 99 (the newest known is 29)")
    unversioned = model_of("y = Relu(x)")
    del unversioned.opset_import[0]
    refuse(unversioned, "names no opset")


def test_an_integer_that_f32_cannot_hold_is_no_answer(refuse):
    body = "i = Cast <to = 7> (x) y = Mul(i, k)"
    refuse(model_of(body, "(float[2, 3] x) => (int64[2, 3] y)", "int64 k = {4000001}"), "2^24")


# Each gives a small j, by way of a number that f32 does not hold if k is 16777217.
THROUGH_LARGE_INTEGERS = {
    "sum": ("a = Add(i, k) j = Sub(a, k)", lambda i, k: i),
    "product": ("a = Mul(i, k) j = Mod(a, seven)", lambda i, k: i * k % 7),
    "reduction": (
        "b = Greater(i, zero) a = Where(b, k, i) s = ReduceSum(a) r = Mod(s, seven) j = Add(i, r)",
        lambda i, k: i + 5 * k % 7,
    ),
    "before the host": (
        "a = Mul(i, k) m = Mod(a, seven) n = NonZero(m) s = ReduceMax(n) j = Add(m, s)",
        lambda i, k: i * k % 7 + 2,
    ),
}


@pytest.mark.parametrize("name", THROUGH_LARGE_INTEGERS)
def test_no_intermediate_integer_is_rounded(ommat, refuse, tmp_path, name):
    body, expected = THROUGH_LARGE_INTEGERS[name]

    def model(k):
        constants = f"int64 k = {{{k}}}, int64 seven = {{7}}, int64 zero = {{0}}"
        return model_of(f"i = Cast <to = 7> (x) {body} y = Cast <to = 1> (j)", constants=constants)

    refuse(model(2**24 + 1), "2^24")
    onnx.save(model(3000001), tmp_path / "small.onnx")
    (y,) = in_ommat(ommat, tmp_path, tmp_path / "small.onnx", X)
    np.testing.assert_array_equal(y, expected(X.astype(np.int64), 3000001))


def test_a_large_integer_that_only_marks_a_gap_is_no_fault(ommat, tmp_path):
    body = "i = Cast <to = 7> (x) b = Greater(i, two) a = Where(b, i, most) y = ReduceMin(a)"
    constants = f"int64 two = {{2}}, int64 most = {{{2**31 - 1}}}"
    model = model_of(body, "(float[2, 3] x) => (int64[1, 1] y)", constants)
    onnx.save(model, tmp_path / "model.onnx")
    assert in_ommat(ommat, tmp_path, tmp_path / "model.onnx", X)[0].tolist() == [[3]]


def test_a_saved_model_is_told_from_other_files(refuse, tmp_path):
    folder = tmp_path / "exported"
    (folder / "variables").mkdir(parents=True)
    (folder / "saved_model.pb").write_bytes(b"\x08\x01\x12\x00")  # It starts as ONNX files do.
    for path in folder, folder / "saved_model.pb":
        refuse(path, "TensorFlow SavedModel", ".keras", "tf2onnx")


@pytest.mark.parametrize("suffix", ["onnx", "keras", "h5", "hdf5"])
def test_a_pointer_in_place_of_a_model(refuse, tmp_path, suffix):
    path = tmp_path / f"model.{suffix}"
    path.write_text("version https://git-lfs.github.com/spec/v1\n")
    refuse(path, "git lfs pull")


def test_a_file_that_is_cut_short(refuse, tmp_path):
    whole = model_of("y = Mul(x, w)", constants="float[3] w = {1, 2, 3}").SerializeToString()
    for length in range(0, len(whole) - 18, 7):  # The last bytes only name an unused domain.
        (tmp_path / "cut.onnx").write_bytes(whole[:length])
        refuse(tmp_path / "cut.onnx")


def test_nodes_in_any_order_and_without_outputs(ommat, tmp_path):
    model = model_of("y = Neg(b) b = Identity(a) a = Abs(x)")
    model.graph.node.extend(helper.make_node("Identity", ["x"], names) for names in ([], [""]))
    onnx.save(model, tmp_path / "model.onnx")
    np.testing.assert_array_equal(in_ommat(ommat, tmp_path, tmp_path / "model.onnx", X)[0], -X)


def write_external(path, **entries):
    model = model_of("y = Mul(x, w)")
    weight = model.graph.initializer.add(name="w", dims=[3], data_type=TensorProto.FLOAT)
    weight.data_location = TensorProto.EXTERNAL
    for key, value in entries.items():
        weight.external_data.add(key=key, value=str(value))
    path.write_bytes(model.SerializeToString())
    return path


@pytest.fixture
def home(tmp_path):
    """A model's folder. Every file of data, outside it too, would do."""
    folder = tmp_path / "model"
    for place in (folder / "inner", tmp_path / "model-other", folder, tmp_path):
        place.mkdir(parents=True, exist_ok=True)
        W.tofile(place / "w.bin")
    (folder / "near").symlink_to("inner/w.bin")
    (folder / "far").symlink_to("../w.bin")
    (folder / "twin").symlink_to("../model-other/w.bin")
    (folder / "up").symlink_to("..")
    (folder / "round").symlink_to("round")
    os.mkfifo(folder / "pipe")
    return folder


@pytest.mark.parametrize("location", ["w.bin", "./w.bin", "inner/w.bin", "near"])
def test_external_data_inside_the_folder(ommat, home, location):
    path = write_external(home / "model.onnx", location=location)
    np.testing.assert_array_equal(in_ommat(ommat, home, path, X)[0], X * W)


@pytest.mark.parametrize(
    "location", ["../w.bin", "inner/../../w.bin", "../missing", "far", "twin", "up/w.bin", None]
)
def test_external_data_outside_it(refuse, home, location):
    path = write_external(home / "model.onnx", location=location or home.parent / "w.bin")
    refuse(path, "the external data of 'w'", "leaves the model's folder")


@pytest.mark.parametrize(
    ("entries", "words"),
    [
        ({"location": "missing"}, "No such file"),
        ({"location": "round"}, "symbolic links"),
        ({"location": "inner"}, "inner"),
        ({"location": "pipe"}, "pipe"),
        ({"location": ""}, "no location"),
        ({"offset": 4, "length": 12}, "it has 12 bytes, too few for 12 at offset 4"),
        ({"offset": 2**64 - 4, "length": 12}, "too few"),
        ({"offset": -4}, "'-4', is not a number of bytes"),
        ({"length": "12 bytes"}, "is not a number of bytes"),
        ({"length": 8}, "needs 3 elements, but it has 2"),
    ],
)
def test_wrong_external_data(refuse, home, entries, words):
    refuse(write_external(home / "model.onnx", **{"location": "w.bin"} | entries), words)


def test_external_data_as_the_hubs_cache_links_it(ommat, refuse, home):
    snapshot = home.parent / "snapshot"
    snapshot.mkdir()
    (snapshot / "model.onnx").symlink_to(write_external(home / "blob", location="data"))
    (snapshot / "data").symlink_to("../model/w.bin")
    np.testing.assert_array_equal(in_ommat(ommat, home, snapshot / "model.onnx", X)[0], X * W)
    (snapshot / "data").unlink()
    (snapshot / "data").symlink_to("../w.bin")
    refuse(snapshot / "model.onnx", "leaves the model's folder")


@pytest.mark.parametrize("in_one_file", [True, False])
def test_external_data_as_onnx_writes_it(ommat, tmp_path, in_one_file):
    model = model_of("a = Mul(x, w) b = Add(a, c) y = Sub(b, v)")
    model.graph.initializer.extend(map(numpy_helper.from_array, (W, W * 5), "wv"))
    value = numpy_helper.from_array(X * 7, "value")
    model.graph.node.append(helper.make_node("Constant", [], ["c"], value=value))
    options = {"size_threshold": 0, "convert_attribute": True}
    path = tmp_path / "model.onnx"
    onnx.save(
        model, path, save_as_external_data=True, all_tensors_to_one_file=in_one_file, **options
    )
    assert W.tobytes() not in path.read_bytes()
    np.testing.assert_array_equal(in_ommat(ommat, tmp_path, path, X)[0], X * W + X * 7 - W * 5)
