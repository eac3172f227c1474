"""Cases in ONNX's test-data layout, and what `ommat verify` makes of them."""

from xml.etree import ElementTree

import numpy as np
import onnx
from onnx import numpy_helper

CPU = ["--device", "cpu", "--precision", "f32"]


def write_case(folder, model, *data_sets):
    """A data set is a list of inputs and one of outputs. What is no tensor is left out."""
    folder.mkdir(parents=True)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    for number, data_set in enumerate(data_sets):
        data = folder / f"test_data_set_{number}"
        data.mkdir()
        for kind, values in zip(("input", "output"), data_set, strict=True):
            for index, value in enumerate(values):
                if isinstance(value, np.ndarray | np.generic):
                    value = numpy_helper.from_array(np.asarray(value))
                if isinstance(value, onnx.TensorProto):
                    (data / f"{kind}_{index}.pb").write_bytes(value.SerializeToString())
    return folder


def read_tensors(folder, kind):
    """Of the first data set."""
    data = folder / "test_data_set_0"
    count = len(list(data.glob(f"{kind}_*.pb")))
    return [onnx.load_tensor(data / f"{kind}_{index}.pb") for index in range(count)]


def outcomes(path):
    """Each case's ID, in order, with the tag and the message of what is wrong with it."""
    return [
        (case.get("name"), *((case[0].tag, case[0].get("message")) if len(case) else ("pass", "")))
        for case in ElementTree.parse(path).iter("testcase")
    ]


def run_cases(ommat, scratch, *args):
    junit = scratch / "results.xml"
    junit.unlink(missing_ok=True)
    result = ommat("verify", "--junit", junit, *args, env={"XDG_CACHE_HOME": scratch / ".cache"})
    assert junit.exists(), result.stderr
    return outcomes(junit)


def assert_all_pass(ommat, scratch, *args):
    results = run_cases(ommat, scratch, *args)
    wrong = [f"{name}: {message}" for name, tag, message in results if tag != "pass"]
    assert results
    assert not wrong, "\n".join(wrong)
