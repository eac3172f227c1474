"""TensorFlow's map_fn, which tf2onnx turns into a Loop."""

import numpy as np

from packages import tf

# Name: the inputs' shape and types, and the function of one element of each.
CASES = {
    "two-to-one": ((4, 3), ["float32"] * 2, lambda a, b: a * b + a),
    "three-to-two": ((3, 2, 4), ["float32"] * 3, lambda a, b, c: (a * b + c, tf.tanh(a - c))),
    "integers": ((2, 3, 2, 2), ["int32"] * 3, lambda a, b, c: (a * b + c, a - b, tf.maximum(b, c))),
    "mixed": (
        (4, 2, 3),
        ["float32", "int32"],
        lambda a, n: (n * n - 1, a * tf.cast(n, tf.float32), tf.reduce_sum(a, axis=0)),
    ),
}


def convert(name, random):
    """Returns the ONNX model, its inputs and TensorFlow's outputs, both by name."""
    import tf2onnx  # It takes seconds to load.

    shape, types, function = CASES[name]
    inputs = {f"x{i}": random.integers(-10, 10, shape).astype(type) for i, type in enumerate(types)}
    first = function(*(tf.constant(array[0]) for array in inputs.values()))
    signature = tf.nest.map_structure(lambda y: y.dtype, first)

    @tf.function
    def mapped(*xs):
        return tf.map_fn(lambda x: function(*x), xs, fn_output_signature=signature)

    specs = [tf.TensorSpec(shape, array.dtype, key) for key, array in inputs.items()]
    model, _ = tf2onnx.convert.from_function(mapped, specs, opset=17)
    results = map(np.asarray, tf.nest.flatten(mapped(*inputs.values())))
    return model, inputs, dict(zip((y.name for y in model.graph.output), results, strict=True))
