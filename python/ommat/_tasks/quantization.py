"""om.quantize."""

from collections.abc import Iterable
from dataclasses import dataclass

from .. import _core
from .._arguments import Path, choice, optional_path, positive, texts
from .._model import Model
from .job import Data, check_model, job, open_splits

_METHODS = {"min-max": 1, "percentile": 2, "least-error": 3}


@dataclass(frozen=True)
class QuantizedLayer:
    """Signal-to-noise ratios are in decibels. NaN stands for a figure that does not apply."""

    name: str
    op: str
    reason: str | None  # Why it stays in float, or None if it is int8.
    weight_snr: float
    output_snr: float
    total_snr: float
    scale: float
    zero_point: int


@dataclass(frozen=True)
class Agreement:
    """How well a quantized model agrees with the float one."""

    count: int  # Images.
    top1: float
    snr: float
    calibrated: int  # How many of the images were also calibrated on.


class QuantizedModel(Model):
    """What `quantize` gives: a model, and how it came out."""

    layers: list[QuantizedLayer]
    agreement: Agreement


def quantize(
    model: Model,
    data: Data,
    out: Path | None = None,
    *,
    val: Data | None = None,
    samples: int | None = None,
    seed: int = 0,
    method: str | None = None,
    percentile: float | None = None,
    min_snr: float | None = None,
    keep_float: str | Iterable[str] = (),
    force_int8: str | Iterable[str] = (),
    bias_correction: bool = True,
    equalization: bool = True,
    full_range: bool = False,
) -> QuantizedModel:
    """Makes an int8 model, as `ommat quantize` does, and saves it if out is given.

    data has images like those that it will see, and needs no labels.
    """
    check_model(model)
    layers: list[QuantizedLayer] = []
    settings = (
        optional_path("out", out),
        texts(keep_float),
        texts(force_int8),
        min_snr,
        positive("percentile", percentile),
        seed,
        positive("samples", samples),
        0 if method is None else choice("method", method, _METHODS),
        not bias_correction,
        not equalization,
        full_range,
    )
    work = job(model, open_splits(data, val), layer=lambda *at: layers.append(QuantizedLayer(*at)))
    native, agreement = _core.quantize(work, *settings)
    result = QuantizedModel(native)
    result.layers, result.agreement = layers, Agreement(*agreement)
    return result
