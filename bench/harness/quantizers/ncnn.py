"""Writes ncnn's int8 model, since its wheel lacks the tools that do.

The choices are those of ncnn2table and ncnn2int8: weights per channel, each layer's input clipped
where the Kullback-Leibler divergence is least, and int8 between two adjacent convolutions.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import ncnn
import numpy as np

from .. import ncnn_param
from ..engines.ncnn import open_net
from ..ncnn_param import Layer
from ..plan import BenchError, Setup

# The keys of a layer's parameters.
OUTPUTS, KERNEL, DILATION, STRIDE, SCALES = "0", "1", "2", "3", "8"
BIAS_AND_SIZE = {
    "Convolution": ("5", "6"),
    "ConvolutionDepthWise": ("5", "6"),
    "InnerProduct": ("1", "2"),
}
GROUPS = "7"

INT8_TAG = 0x000D4B38
REQUANTIZES = 100  # Added to SCALES.
BINS, LEVELS = 2048, 128


def _largest_weight(layer: Layer) -> int:
    """The layers that Winograd's F(4, 3) may take get 6 bits."""
    shape = [layer.parameters.get(key, "1") for key in (KERNEL, DILATION, STRIDE)]
    return 31 if layer.kind == "Convolution" and shape == ["3", "1", "1"] else 127


def _magnitudes(net: Any, images: Any, blobs: list[str]) -> Iterator[tuple[str, Any]]:
    for image in images:
        with net.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(image).clone())
            for blob in blobs:
                _, values = extractor.extract(blob)
                yield blob, np.abs(values.numpy()).ravel()


def _divergence(shares: Any, kept: int) -> float:
    """Between the first bins, with the rest clipped into them, and those bins at LEVELS levels."""
    floor = 1e-4
    clipped = shares[:kept] + floor
    clipped[-1] += shares[kept:].sum()
    bins, levels = np.arange(kept + 1), np.linspace(0, kept, LEVELS + 1)
    below = np.concatenate(([0], np.cumsum(shares[:kept])))
    coarse = np.diff(np.interp(bins, levels, np.interp(levels, bins, below))) + floor
    return float(np.sum(clipped * np.log(clipped / coarse)))


def _input_scales(source: Path, images: Any, blobs: list[str]) -> dict[str, float]:
    net = open_net(source, threads=1)
    peaks = dict.fromkeys(blobs, float(np.finfo(np.float32).eps))
    for blob, values in _magnitudes(net, images, blobs):
        peaks[blob] = max(peaks[blob], float(values.max()))
    counts = {blob: np.zeros(BINS) for blob in blobs}
    for blob, values in _magnitudes(net, images, blobs):
        bins = np.minimum((values * (BINS / peaks[blob])).astype(np.int32), BINS - 1)
        counts[blob] += np.bincount(bins, minlength=BINS)
        counts[blob][0] -= np.count_nonzero(values == 0)

    def scale(blob: str) -> float:
        shares = counts[blob] / max(counts[blob].sum(), 1)
        kept = min(range(LEVELS, BINS), key=lambda each: _divergence(shares, each))
        return 127 / ((kept + 0.5) * peaks[blob] / BINS)

    return {blob: scale(blob) for blob in blobs}


def _convert(layer: Layer, floats: BinaryIO, scales: list[float]) -> bytes:
    """The layer's part of the int8 file. scales holds its input's, and that of an int8 output."""
    has_bias, size = (int(layer.parameters.get(key, 0)) for key in BIAS_AND_SIZE[layer.kind])
    channels = int(layer.parameters[OUTPUTS])
    grouped = layer.kind == "ConvolutionDepthWise"
    if any(floats.read(4)):
        raise BenchError(f"ncnn's layer {layer.name} has no fp32 weights where they were expected")
    weights = np.frombuffer(floats.read(4 * size), "<f4")
    weights = weights.reshape(int(layer.parameters[GROUPS]) if grouped else channels, -1)
    bias = floats.read(4 * channels * has_bias)

    peaks = np.abs(weights).max(axis=1)
    factors = _largest_weight(layer) / np.where(peaks > 1e-20, peaks, 1)
    integers = np.rint(weights * factors[:, None]).astype(np.int8).tobytes()
    layer.parameters[SCALES] = str((1 if grouped else 2) + REQUANTIZES * (len(scales) - 1))
    tail = np.array([*factors, *scales], "<f4").tobytes()
    return INT8_TAG.to_bytes(4, "little") + integers + bytes(-size % 4) + bias + tail


def quantize(setup: Setup, source: Path, destination: Path) -> None:
    layers = ncnn_param.read(source)
    weighted = [layer for layer in layers if layer.kind in BIAS_AND_SIZE]
    scales = _input_scales(
        source, np.load(setup.calibration), [each.inputs[0] for each in weighted]
    )
    convolved = {layer.inputs[0] for layer in weighted if layer.convolves}
    with (
        source.with_suffix(".bin").open("rb") as floats,
        destination.with_suffix(".bin").open("wb") as integers,
    ):
        for layer in weighted:
            requantizes = layer.convolves and layer.outputs[0] in convolved
            blobs = layer.inputs + (layer.outputs if requantizes else [])
            integers.write(_convert(layer, floats, [scales[blob] for blob in blobs]))
        if floats.read(1):
            raise BenchError(f"{source}: has weights outside its convolutions and dense layers")
    ncnn_param.write(destination, layers)
