"""Reads, tidies and writes the text file that lists an ncnn model's layers."""

from dataclasses import dataclass
from pathlib import Path

MAGIC = "7767517"
ACTIVATION, ACTIVATION_ARRAY, HARD_SWISH = "9", "-23310", "6"
SPATIAL_MEAN = {"0": "3", "1": "0", "-23303": "2,1,2", "4": "1", "5": "1"}  # Of a Reduction.
GLOBAL_AVERAGE = {"0": "1", "4": "1"}  # Of a Pooling.


@dataclass
class Layer:
    kind: str
    name: str
    inputs: list[str]
    outputs: list[str]
    parameters: dict[str, str]

    @staticmethod
    def parse(line: str) -> "Layer":
        kind, name, input_count, output_count, *rest = line.split()
        middle, end = int(input_count), int(input_count) + int(output_count)
        parameters = dict(pair.split("=") for pair in rest[end:])
        return Layer(kind, name, rest[:middle], rest[middle:end], parameters)

    def __str__(self) -> str:
        counts = [str(len(self.inputs)), str(len(self.outputs))]
        pairs = [f"{key}={value}" for key, value in self.parameters.items()]
        return " ".join([self.kind, self.name, *counts, *self.inputs, *self.outputs, *pairs])

    @property
    def convolves(self) -> bool:
        return self.kind.startswith("Convolution")


def read(file: Path) -> list[Layer]:
    return [Layer.parse(line) for line in file.read_text().splitlines()[2:]]


def write(file: Path, layers: list[Layer]) -> None:
    counts = f"{len(layers)} {sum(len(layer.outputs) for layer in layers)}"
    file.write_text("\n".join([MAGIC, counts, *map(str, layers), ""]))


def _make_dense(layer: Layer) -> None:
    """A 1x1 convolution's weights are stored as a dense layer's are."""
    keys = {"0": "0", "5": "1", "6": "2", ACTIVATION: ACTIVATION}
    layer.kind = "InnerProduct"
    layer.parameters = {keys[key]: value for key, value in layer.parameters.items() if key in keys}


def tidy(layers: list[Layer]) -> list[Layer]:
    """Does those of ncnnoptimize's rewrites that pnnx leaves undone in MobileNetV3."""
    makers = {blob: layer for layer in layers for blob in layer.outputs}
    kept = layers[:1]
    for layer in layers[1:]:
        maker = makers[layer.inputs[0]]
        if layer.kind == "HardSwish" and maker.convolves and ACTIVATION not in maker.parameters:
            slope_and_offset = f"2,{layer.parameters['0']},{layer.parameters['1']}"
            maker.parameters |= {ACTIVATION: HARD_SWISH, ACTIVATION_ARRAY: slope_and_offset}
            maker.outputs = layer.outputs
            continue
        reads_vector = maker.kind == "InnerProduct" or maker.parameters == GLOBAL_AVERAGE
        if layer.kind == "Convolution" and reads_vector:
            _make_dense(layer)
        elif layer.kind == "Reduction" and layer.parameters == SPATIAL_MEAN:
            layer.kind, layer.parameters = "Pooling", GLOBAL_AVERAGE
        kept.append(layer)
    return kept
