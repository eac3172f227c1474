"""ONNX Runtime's static quantization: QDQ, weights per channel, u8 activations by min-max."""

from pathlib import Path
from typing import Any

import numpy as np
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static
from onnxruntime.quantization.shape_inference import quant_pre_process

from ..plan import Setup


class _Images(CalibrationDataReader):
    def __init__(self, file: Path) -> None:
        self._feeds = ({"images": image[None]} for image in np.load(file))

    def get_next(self) -> dict[str, Any] | None:
        return next(self._feeds, None)


def quantize(setup: Setup, source: Path, destination: Path, narrow: bool) -> None:
    quant_pre_process(source, destination)
    quantize_static(
        destination,
        destination,
        _Images(setup.calibration),
        per_channel=True,
        reduce_range=narrow,
        activation_type=QuantType.QUInt8,
        weight_type=QuantType.QInt8,
        calibration_cache_path=setup.samples / "onnxruntime-ranges.json",
    )
