"""Many layers side by side in one model, each with an output that is named after it."""

import numpy as np

BATCH = 3


class Sheet:
    def __init__(self, keras, data_format, seed):
        self.keras, self.layers = keras, keras.layers
        self.is_keras_2 = keras.__name__ == "tf_keras"
        self.data_format = data_format
        self.random = np.random.default_rng(seed)
        self.inputs, self.arrays, self.outputs = [], [], {}
        self.spatial = {}  # For each output, how many axes follow its channels if those are first.

    def given(self, array, open_axes=()):
        shape = [None if axis in open_axes else size for axis, size in enumerate(array.shape)]
        name = f"x{len(self.inputs)}"
        self.inputs.append(self.keras.Input(shape[1:], dtype=array.dtype.name, name=name))
        self.arrays.append(array)
        return self.inputs[-1]

    def draw(self, shape, small):
        shape = (BATCH, *shape)
        array = self.random.uniform(-1, 1, shape) if small else self.random.integers(-10, 10, shape)
        return array.astype("float32")

    def input(self, *shape, small=False, open_axes=()):
        """Integers in [-10, 10), or if small, numbers in (-1, 1)."""
        return self.given(self.draw(shape, small), open_axes)

    def image(self, *shape, steps=(), small=False, is_open=False):
        """shape has its channels last. Both data formats draw the same elements."""
        array = self.draw((*steps, *shape), small)
        first = 1 + len(steps)
        if self.data_format == "channels_first":
            array = np.moveaxis(array, -1, first)
            first += 1
        return self.given(array, range(first, first + len(shape) - 1) if is_open else ())

    def padded(self, features, blank=0.0, shift=0):
        """Five steps, some of them blank: the last ones, the first ones, and one between others."""
        array = self.draw((5, features), small=True)
        array[0, 3 + shift :] = array[1, : 2 - shift] = array[2, 2] = blank
        return self.given(array)

    def add(self, name, result, spatial=0):
        tensors = flatten(result)
        for i, tensor in enumerate(tensors):
            key = f"{name}.{i}" if len(tensors) > 1 else name
            assert key not in self.outputs, key
            self.outputs[key], self.spatial[key] = tensor, spatial

    def model(self):
        return self.keras.Model(self.inputs, self.outputs)


def flatten(nest):
    if isinstance(nest, dict):
        nest = [nest[key] for key in sorted(nest)]
    if isinstance(nest, list | tuple):
        return [leaf for item in nest for leaf in flatten(item)]
    return [nest]
