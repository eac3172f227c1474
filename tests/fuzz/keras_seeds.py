"""A small model around each kind of layer, in the notations of Keras 2 and 3."""

import json
from collections.abc import Iterator
from typing import Any

Entry = dict[str, Any]

VECTOR, STEPS, IMAGE = [None, 4], [None, 3, 4], [None, 5, 4, 2]
WINDOW = {"strides": [2, 1], "padding": "same", "data_format": "channels_last"}
CONV = WINDOW | {"filters": 2, "kernel_size": [3, 2], "dilation_rate": [1, 1], "use_bias": True}
RNN = {"units": 2, "return_sequences": True, "return_state": False, "go_backwards": False}


def layer(kind: str, **settings: Any) -> Entry:
    return {"class_name": kind, "config": {"name": kind, "trainable": True, **settings}}


CELLS = layer("StackedRNNCells", cells=[layer("LSTMCell", units=2), layer("GRUCell", units=3)])
# The input's shape, how many times the layer takes it, and the layer.
LAYERS = [
    (IMAGE, 1, layer("Conv2D", groups=2, activation="gelu", **CONV)),
    (IMAGE, 1, layer("Conv2DTranspose", output_padding=[1, 0], **CONV)),
    (IMAGE, 1, layer("SeparableConv2D", depth_multiplier=2, **CONV)),
    (STEPS, 1, layer("Conv1D", filters=2, kernel_size=[2], padding="causal")),
    (IMAGE, 1, layer("AveragePooling2D", pool_size=[2, 2], **WINDOW)),
    (STEPS, 1, layer("GlobalAveragePooling1D", keepdims=False)),
    (IMAGE, 1, layer("ZeroPadding2D", padding=[[1, 0], [0, 2]])),
    (IMAGE, 1, layer("Cropping2D", cropping=[[1, 0], [0, 2]], data_format="channels_first")),
    (IMAGE, 1, layer("UpSampling2D", size=[2, 1], interpolation="bilinear")),
    (IMAGE, 1, layer("Reshape", target_shape=[-1, 2])),
    (IMAGE, 1, layer("Permute", dims=[2, 3, 1])),
    (VECTOR, 1, layer("RepeatVector", n=2)),
    (STEPS, 1, layer("Dense", units=3, activation=layer("LeakyReLU", alpha=0.1))),
    (VECTOR, 1, layer("Embedding", input_dim=3, output_dim=2, mask_zero=True)),
    (IMAGE, 1, layer("BatchNormalization", axis=-1, scale=False, center=True)),
    (IMAGE, 1, layer("LayerNormalization", axis=[1, 3], epsilon=0.1)),
    (STEPS, 1, layer("Normalization", axis=[-1], mean=[1, 2, 3, 4], variance=2, invert=False)),
    (STEPS, 1, layer("Rescaling", scale=[1, 2, 3, 4], offset=1)),
    (STEPS, 1, layer("ReLU", max_value=6, negative_slope=0.1, threshold=1)),
    (STEPS, 1, layer("PReLU", shared_axes=[1])),
    (STEPS, 2, layer("Maximum")),
    (STEPS, 2, layer("Concatenate", axis=-1)),
    (STEPS, 2, layer("Dot", axes=[1, 1], normalize=True)),
    (STEPS, 2, layer("Attention", use_scale=True, score_mode="concat", causal=True)),
    (STEPS, 2, layer("MultiHeadAttention", num_heads=2, key_dim=2, output_shape=[2, 2])),
    (IMAGE, 2, layer("MultiHeadAttention", num_heads=2, key_dim=2, attention_axes=[1, 2])),
    (STEPS, 1, layer("GRU", reset_after=True, **RNN)),
    (STEPS, 1, layer("RNN", cell=CELLS, **RNN)),
    (VECTOR, 3, layer("LSTMCell", units=4)),
    (STEPS, 1, layer("Bidirectional", layer=layer("SimpleRNN", **RNN), merge_mode="concat")),
    ([None, 2, 4, 3, 2], 1, layer("ConvLSTM2D", return_sequences=True, **CONV)),
    (IMAGE, 1, layer("TimeDistributed", layer=layer("Sequential", layers=[layer("Flatten")]))),
    (STEPS, 2, {"class_name": "Subtract", "module": "keras.ops", "config": {}}),
    (STEPS, 1, {"class_name": "Any", "module": "keras.ops", "config": {"axis": -1}}),
]


def call(entry: Entry, name: str, sources: list[str], version: int) -> Entry:
    links: list[Any] = [[source, 0, 0, {}] for source in sources]
    tensors = [{"config": {"keras_history": link[:3]}} for link in links]
    node = links if version < 300 else {"args": tensors, "kwargs": {}}
    return entry | {"name": name, "inbound_nodes": [node]}


def functional(shape: list[Any], uses: int, entry: Entry, version: int) -> Entry:
    first = layer("Masking" if shape is STEPS else "Dropout")
    layers = [
        layer("InputLayer", batch_shape=shape, dtype="float32") | {"name": "x"},
        call(first, "m", ["x"], version),
        call(entry, "y", ["m"] * uses, version),
    ]
    ports = {"input_layers": [["x", 0, 0]], "output_layers": [["y", 0, 0]]}
    return layer("Functional", layers=layers, **ports)


def seeds() -> Iterator[bytes]:
    for shape, uses, entry in LAYERS:
        for version in (215, 315):
            config = functional(shape, uses, entry, version)
            yield json.dumps({"version": version, "config": config}).encode()
    inner = functional(VECTOR, 1, layer("Dense", units=2), 215)
    legacy = layer("Sequential", layers=[inner, layer("BatchNormalization")])
    attributes = {
        "model_weights/Functional": {"weight_names": ["kernel", "bias"]},
        "model_weights/BatchNormalization": {"weight_names0": list("abcd")},
    }
    yield json.dumps({"version": 215, "config": legacy, "attributes": attributes}).encode()
