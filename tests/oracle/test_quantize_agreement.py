"""Published models in int8 against ONNX Runtime's static quantization of them.

Both are calibrated on the odd lines of photos.txt, and scored on the even ones against the float
model, as PyTorch exports it.
--all-int8 adds the ResNet-50s and ONNX Runtime's other settings; -s shows the figures.
"""

import contextlib
import warnings

import numpy as np
import onnxruntime
import pytest
import timm
import torch
import transformers
from onnxruntime import quantization
from onnxruntime.quantization import CalibrationMethod, QuantType

from binding.model import Model

SMALL = "timm/resnet18.a1_in1k"

# None of these can saturate: u8 weights are widened first, and 7-bit ones are too small to.
WEIGHTS = {
    "u8 weights": {"weight_type": QuantType.QUInt8},
    "7-bit weights": {"weight_type": QuantType.QInt8, "reduce_range": True},
}


class Images(quantization.CalibrationDataReader):
    """Read in strides, so that the histograms' calibration holds few activations at once."""

    def __init__(self, images):
        self.images = images
        self.set_range(0, len(images))

    def __len__(self):
        return len(self.images)

    def set_range(self, start_index, end_index):
        self.feeds = ({"images": image[None]} for image in self.images[start_index:end_index])

    def get_next(self):
        return next(self.feeds, None)


class Logits(torch.nn.Module):
    def __init__(self, folder):
        super().__init__()
        self.network = transformers.ResNetForImageClassification.from_pretrained(folder)

    def forward(self, images):
        return self.network(images).logits


def export(network, image, path):
    with warnings.catch_warnings(action="ignore"):  # The newer exporter needs one more package.
        torch.onnx.export(network, (image,), path, input_names=["images"], dynamo=False)
    quantization.quant_pre_process(path, path, skip_symbolic_shape=True)


def run_onnx(path, images):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(path, options)
    return np.concatenate([session.run(None, {"images": image[None]})[0] for image in images])


def their_logits(source, calibration, scored, everything):
    for method in [CalibrationMethod.MinMax, CalibrationMethod.Percentile][: 1 + everything]:
        for name, weights in list(WEIGHTS.items())[: 1 + everything]:
            path = source.with_name("theirs.onnx")
            with contextlib.redirect_stdout(None):
                quantization.quantize_static(
                    source,
                    path,
                    Images(calibration),
                    quant_format=quantization.QuantFormat.QDQ,
                    per_channel=True,
                    activation_type=QuantType.QUInt8,
                    calibrate_method=method,
                    calibration_cache_path=source.with_name(f"{method.name}.json"),
                    extra_options={"CalibStridedMinMax": 5},
                    **weights,
                )
            yield f"ONNX Runtime, {method.name}, {name}", run_onnx(path, scored)


def agreement(name, found, expected):
    """The share of equal labels; and the logits' SNR, as they are and less each image's mean."""
    noise = found - expected
    figures = (
        np.mean(found.argmax(1) == expected.argmax(1)),
        10 * np.log10(np.sum(expected**2) / np.sum(noise**2)),
        10 * np.log10(expected.var(1).sum() / noise.var(1).sum()),
    )
    print("{}: {:.0%}, {:.1f} dB, {:.1f} dB centred".format(name, *figures))
    return np.array(figures)


@pytest.mark.parametrize("model_id", [SMALL, "timm/resnet50.a1_in1k", "microsoft/resnet-50"])
def test_agreement(request, ommat, lib, hub_model, shared_data, tmp_path, model_id):
    everything = request.config.getoption("--all-int8")
    if model_id != SMALL and not everything:
        pytest.skip("takes minutes: --all-int8 runs it")
    folder = hub_model(model_id)
    lines = (shared_data / "photos.txt").read_text().splitlines()
    (tmp_path / "odd.txt").write_text("\n".join(lines[0::2]))
    (tmp_path / "one.txt").write_text(lines[0])  # Its own comparison is not what is judged.
    data = ["--calibrate", tmp_path / "odd.txt", "--val", tmp_path / "one.txt"]
    result = ommat("quantize", folder, *data, "--root", shared_data, "--out", tmp_path / "int8")
    assert result.returncode == 0, result.stderr
    assert "stays in float" not in result.stderr

    ours = Model(lib, tmp_path / "int8")
    images = np.concatenate([ours.preprocess(shared_data / line.split()[0]) for line in lines])
    calibration, scored = images[0::2], images[1::2]
    is_timm = model_id.startswith("timm/")
    network = timm.create_model(f"local-dir:{folder}", True) if is_timm else Logits(folder)
    export(network.eval(), torch.from_numpy(scored[:1]), tmp_path / "float.onnx")
    expected = run_onnx(tmp_path / "float.onnx", scored)

    figures = agreement(f"\n{model_id}\nommat", ours.run(scored), expected)
    peers = their_logits(tmp_path / "float.onnx", calibration, scored, everything)
    best = np.max([agreement(name, logits, expected) for name, logits in peers], axis=0)
    assert figures[0] >= 0.9
    assert np.all(figures >= best), (figures, best)
