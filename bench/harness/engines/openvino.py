"""OpenVINO's CPU plug-in."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..plan import BenchError, Cell, Engine, Int8, Job, Network, Setting, Setup, Split, splits

LATENCY = "latency hint"
UNPINNED = "latency hint, unpinned threads"
STREAMS = "throughput hint, a request per image"


def settings(cell: Cell) -> list[Setting]:
    # Streams are OpenVINO's own way to share images among cores.
    found = [
        Setting(STREAMS) if split is Split.SPREAD else Setting(LATENCY, split)
        for split in splits(cell)
    ]
    return [*found, Setting(UNPINNED)] if cell.threads > 1 else found


def load(job: Job) -> Network:
    import numpy as np
    import openvino as ov

    streams = job.mode == STREAMS
    floats = "bf16" if job.setup.precision == "bf16" else "f32"
    core = ov.Core()
    model = core.read_model(job.model_file)
    image = np.load(job.setup.inputs, mmap_mode="r").shape[1:]
    model.reshape([1 if streams else job.images_per_call, *image])
    config = {
        "PERFORMANCE_HINT": "THROUGHPUT" if streams else "LATENCY",
        "INFERENCE_PRECISION_HINT": floats,
        "INFERENCE_NUM_THREADS": len(job.cpus),
        "ENABLE_HYPER_THREADING": True,
        "ENABLE_CPU_PINNING": job.mode != UNPINNED,
        "CPU_DENORMALS_OPTIMIZATION": True,
    }
    if streams:
        config["NUM_STREAMS"] = str(min(len(job.cpus), job.images_per_call))
    compiled = core.compile_model(model, "CPU", config)
    if compiled.get_property("INFERENCE_PRECISION_HINT") != getattr(ov.Type, floats):
        raise BenchError(f"it would not keep to {floats}")

    requests = [compiled.create_infer_request() for _ in (job.images if streams else [0])]

    def at_once(images: Any) -> Any:
        return requests[0].infer(images, share_inputs=True)[0]

    def in_streams(images: Any) -> Any:
        for request, image in zip(requests, images, strict=True):
            request.start_async(image[None], share_inputs=True)
        for request in requests:
            request.wait()
        return [request.get_output_tensor().data[0] for request in requests]

    return in_streams if streams else at_once


ENGINE = Engine("openvino", "OpenVINO", settings, load, "model.onnx")


def quantize(setup: Setup, source: Path, destination: Path, narrow: bool) -> None:
    from ..quantizers.openvino import quantize

    quantize(setup, source, destination, narrow)


def _variant(name: str, narrow: bool) -> Engine:
    int8 = Int8(
        name,
        f"openvino-{name}.xml",
        partial(quantize, narrow=narrow),
        weights="7-bit" if narrow else "8-bit; 7-bit in the first layer",
        saturates=not narrow,
    )
    return replace(ENGINE, title=f"{ENGINE.title} {name}", int8=int8)


INT8 = [_variant("overflow_fix", narrow=True), _variant("default", narrow=False)]
