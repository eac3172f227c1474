"""What ONNX's runner does not ask of ommat.backend."""

import tempfile

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import ommat as om
from ommat import backend
from ommat.errors import ArgumentError, FormatError, UnsupportedError

X = np.arange(6, dtype=np.float32).reshape(2, 3)
WEIGHTS = np.linspace(-1, 1, 3 * 4096, dtype=np.float32).reshape(3, 4096)


def model_of(nodes, inputs, outputs, element=TensorProto.FLOAT, **constants):
    def ports(names):
        return [helper.make_tensor_value_info(name, element, [None, None]) for name in names]

    tensors = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    graph = helper.make_graph(nodes, "graph", ports(inputs), ports(outputs), tensors)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])


def product(weights=WEIGHTS):
    return model_of([helper.make_node("MatMul", ["x", "w"], ["y"])], "x", "y", w=weights)


def sum_and_difference(element=TensorProto.FLOAT):
    nodes = [helper.make_node("Add", "ab", ["a+b"]), helper.make_node("Sub", "ab", ["a-b"])]
    return model_of(nodes, "ab", ["a+b", "a-b"], element)


def test_ports_by_name_and_by_position():
    prepared = backend.prepare(sum_and_difference(), threads=1)
    for inputs in ([X * 3, X], {"b": X, "a": X * 3}):
        outputs = prepared.run(inputs)
        np.testing.assert_array_equal(outputs[0], X * 4)
        np.testing.assert_array_equal(outputs["a-b"], X * 2)


@pytest.mark.parametrize("dtype", ["float16", "float64", "int16", "int32", "uint8", "uint64"])
def test_outputs_have_the_declared_type(dtype):
    model = sum_and_difference(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
    total, _ = backend.run_model(model, [X.astype(dtype)] * 2)
    np.testing.assert_array_equal(total, (X * 2).astype(dtype), strict=True)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ([X], "but 1 were given"),
        ({"a": X, "c": X}, r"not \['a', 'c'\]"),
        ([X, X.astype(np.float64)], "'b' is float32, not float64"),
    ],
    ids=["count", "name", "type"],
)
def test_wrong_inputs(inputs, message):
    with pytest.raises(ArgumentError, match=message):
        backend.run_model(sum_and_difference(), inputs)


def test_prepared_models_need_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    first, second = backend.prepare(product()), backend.prepare(product(-WEIGHTS))
    assert not list(tmp_path.iterdir())
    (held,) = first.run(X)
    np.testing.assert_allclose(second.run(X)[0], -X @ WEIGHTS, atol=1e-5)
    first.run(X + 1)
    np.testing.assert_allclose(held, X @ WEIGHTS, atol=1e-5)


def test_external_data(tmp_path):
    path = tmp_path / "model.onnx"
    onnx.save(product(), path, save_as_external_data=True, location="weights")
    for model in (path, onnx.load(path)):
        np.testing.assert_allclose(backend.run_model(model, X)[0], X @ WEIGHTS, atol=1e-5)
    with pytest.raises(ArgumentError, match="give the model's path"):
        backend.prepare(onnx.load(path, load_external_data=False))


def test_a_missing_file_is_not_sought_on_the_hub():
    with pytest.raises(FileNotFoundError):
        backend.prepare("models/missing")


def test_compatibility():
    determinant = model_of([helper.make_node("Det", "x", "y")], "x", "y")
    assert backend.is_compatible(product())
    assert not backend.is_compatible(product(), "CUDA")
    assert not backend.is_compatible(determinant)
    with pytest.raises(UnsupportedError, match=r"^not supported: Det$"):
        backend.prepare(determinant)
    with pytest.raises(FormatError):
        backend.is_compatible(model_of([helper.make_node("Relu", "z", "y")], "x", "y"))


def test_devices():
    assert backend.supports_device("CPU")
    assert not any(map(backend.supports_device, ["CUDA", "CUDA:0", "VULKAN:99", ""]))
    assert backend.supports_device("VULKAN") == ("vulkan:0" in om.devices())


def test_on_a_gpu():
    if not backend.supports_device("VULKAN"):
        pytest.skip("needs a Vulkan device")
    np.testing.assert_allclose(backend.run_model(product(), X, "VULKAN")[0], X @ WEIGHTS, atol=1e-5)


@pytest.mark.parametrize("outputs_info", [None, [(np.bool_, (2, 3))]], ids=["inferred", "given"])
def test_node_with_another_type_of_output(outputs_info):
    node = helper.make_node("Less", "ab", "c")
    (less,) = backend.run_node(node, [X, 5 - X], outputs_info=outputs_info)
    np.testing.assert_array_equal(less, X < 3, strict=True)


def test_node_with_omitted_and_repeated_inputs():
    (clipped,) = backend.run_node(helper.make_node("Clip", ["x", "", "top"], "y"), [X, X[0, 2]])
    np.testing.assert_array_equal(clipped, np.minimum(X, 2))
    (squares,) = backend.run_node(helper.make_node("Mul", "xx", "y"), [X, X])
    np.testing.assert_array_equal(squares, X * X)


def test_node_whose_output_shape_depends_on_an_input():
    (y,) = backend.run_node(helper.make_node("Reshape", "xs", "y"), [X, np.array([3, 2])])
    np.testing.assert_array_equal(y, X.reshape(3, 2), strict=True)


def test_node_of_an_older_opset():
    (y,) = backend.run_node(helper.make_node("Clip", "x", "y", max=2.0), [X], opset_version=9)
    np.testing.assert_array_equal(y, np.minimum(X, 2))


def test_unknown_node():
    with pytest.raises(UnsupportedError, match="Nonesuch"):
        backend.run_node(helper.make_node("Nonesuch", "x", "y"), [X])


def test_only_the_backend_imports_onnx(run_python):
    assert run_python("import sys, ommat; print('onnx' in sys.modules)") == "False\n"
