"""Saves models with real Keras, beside their inputs and TensorFlow's outputs.

    python tests/oracle/keras/make_cases.py FOLDER [GLOB...]
    ommat verify FOLDER/*

Each case is a folder in ONNX's test-data layout.
"""

import fnmatch
import sys
import warnings
import zlib
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
from onnx import numpy_helper

import image_cases
import layer_cases
import map_fn_cases
from packages import keras, tf_keras
from sheet import Sheet, flatten

PACKAGES = {"keras3": keras, "keras2": tf_keras}
SHEETS = {fill.__name__: (fill, "channels_last") for fill in layer_cases.SHEETS} | {
    f"{fill.__name__}_{end}": (fill, f"channels_{end}")
    for fill, end in product(image_cases.SHEETS, ("last", "first"))
}
KERAS_CASES = ["-".join(parts) for parts in product(SHEETS, PACKAGES, ("keras", "h5"))]
KERAS_CASES.remove("shared_across_models-keras2-h5")  # Keras 2 writes wrong connections.
KERAS_CASES.remove("augmentation-keras3-h5")  # Keras 3 fails to save it.
MAP_FN_CASES = [f"map_fn-{name}" for name in map_fn_cases.CASES]
CASES = KERAS_CASES + MAP_FN_CASES


def build(fill, package, data_format):
    """Keras starts many weights at 0 or 1, where a mix-up would not show, so all are drawn."""
    seed = zlib.crc32(fill.__name__.encode())
    sheet = Sheet(package, data_format, seed)
    model = fill(sheet) or sheet.model()
    for weight in model.weights:
        shape = tuple(weight.shape)
        if "variance" in weight.name:
            weight.assign(sheet.random.uniform(0.5, 4, shape).astype("float32"))
        elif "count" not in weight.name:
            bound = min(1, 1.5 / np.sqrt(np.prod(shape[:-1])))
            weight.assign(sheet.random.uniform(-bound, bound, shape).astype("float32"))
    for layer in model.layers:
        if type(layer).__name__ == "Normalization":
            layer.finalize_state()
    return sheet, model


@cache
def answered(name, package):
    """The model, and its inputs and outputs by name."""
    fill, data_format = SHEETS[name]
    sheet, model = build(fill, package, data_format)
    inputs = {f"x{i}": array for i, array in enumerate(sheet.arrays)}
    if data_format == "channels_first":
        # On a CPU TensorFlow mostly refuses these, so the twin with the same weights answers.
        twin, _, outputs = answered(name.replace("_first", "_last"), package)
        model.set_weights(twin.get_weights())
        outputs = {
            key: np.moveaxis(y, -1, -1 - sheet.spatial[key]) if y.ndim > 2 else y
            for key, y in outputs.items()
        }
        return model, inputs, outputs
    results = model(sheet.arrays if len(inputs) > 1 else sheet.arrays[0], training=False)
    names = sorted(sheet.outputs) or [model.layers[-1].name]
    return model, inputs, dict(zip(names, map(np.asarray, flatten(results)), strict=True))


def write_data(folder, inputs, outputs):
    (folder / "test_data_set_0").mkdir(parents=True, exist_ok=True)
    for kind, arrays in (("input", inputs), ("output", outputs)):
        for i, (name, array) in enumerate(arrays.items()):
            tensor = numpy_helper.from_array(np.ascontiguousarray(array), name)
            (folder / "test_data_set_0" / f"{kind}_{i}.pb").write_bytes(tensor.SerializeToString())


def make(case, parent):
    """Writes the case's folder, and returns the model's path, its inputs and its outputs."""
    folder = parent / case
    folder.mkdir(parents=True, exist_ok=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # That .h5 is old, and that some layers end a mask.
        if case in MAP_FN_CASES:
            random = np.random.default_rng(zlib.crc32(case.encode()))
            model, inputs, outputs = map_fn_cases.convert(case.removeprefix("map_fn-"), random)
            path = folder / "model.onnx"
            path.write_bytes(model.SerializeToString())
        else:
            name, version, suffix = case.split("-")
            model, inputs, outputs = answered(name, PACKAGES[version])
            path = folder / f"model.{suffix}"
            model.save(str(path))
    write_data(folder, inputs, outputs)
    return path, inputs, outputs


def main():
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    for case in CASES:
        if any(fnmatch.fnmatch(case, glob) for glob in sys.argv[2:] or ["*"]):
            print(make(case, Path(sys.argv[1]))[0].parent)


if __name__ == "__main__":
    main()
