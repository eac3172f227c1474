"""NNCF's post-training quantization, at its defaults but for the overflow fix."""

from pathlib import Path

import nncf
import numpy as np
import openvino as ov

from ..plan import Setup


def quantize(setup: Setup, source: Path, destination: Path, narrow: bool) -> None:
    images = [image[None] for image in np.load(setup.calibration)]
    # The default narrows the first layer alone.
    fix = nncf.OverflowFix.ENABLE if narrow else None
    model = nncf.quantize(
        ov.convert_model(source),  # After a bare read_model, depthwise layers stay in float.
        nncf.Dataset(images),
        target_device=nncf.TargetDevice.CPU,
        subset_size=len(images),
        advanced_parameters=nncf.AdvancedQuantizationParameters(overflow_fix=fix),
    )
    ov.save_model(model, destination, compress_to_fp16=False)
