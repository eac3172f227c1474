"""ONNX Runtime's CPU provider."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..plan import Cell, Engine, Int8, Job, Network, Setting, Setup, Split, splits

DEFAULTS = "all optimizations"
PINNED = "all optimizations, pinned threads"
BALANCED = "all optimizations, pinned threads, dynamic blocks"


def settings(cell: Cell) -> list[Setting]:
    modes = [DEFAULTS, PINNED, BALANCED] if cell.threads > 1 else [DEFAULTS]
    return [
        Setting(mode, split)
        for split in splits(cell)
        for mode in ([DEFAULTS] if split is Split.SPREAD else modes)
    ]


def load(job: Job, unsigned_weights: bool = False) -> Network:
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = len(job.cpus)
    options.add_free_dimension_override_by_name("batch", job.images_per_call)
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    if job.mode != DEFAULTS:
        # The list leaves out the calling thread, and counts processors from 1.
        others = ";".join(str(cpu + 1) for cpu in job.cpus[1:])
        options.add_session_config_entry("session.intra_op_thread_affinities", others)
    if unsigned_weights:
        options.add_session_config_entry("session.x64quantprecision", "1")
    if job.mode == BALANCED:
        options.add_session_config_entry("session.dynamic_block_base", "4")
    session = ort.InferenceSession(job.model_file, options, providers=["CPUExecutionProvider"])
    if job.mode != DEFAULTS:
        os.sched_setaffinity(0, job.cpus[:1])
    return lambda images: session.run(None, {"images": images})[0]


ENGINE = Engine("onnxruntime", "ONNX Runtime", settings, load, "model.onnx", obeys_isa=False)


def quantize(setup: Setup, source: Path, destination: Path, narrow: bool) -> None:
    from ..quantizers.onnxruntime import quantize

    quantize(setup, source, destination, narrow)


def _variant(name: str, narrow: bool = False, unsigned: bool = False) -> Engine:
    int8 = Int8(
        name,
        "onnxruntime-reduce_range.onnx" if narrow else "onnxruntime-u8s8.onnx",
        partial(quantize, narrow=narrow),
        weights="7-bit" if narrow else "8-bit",
        saturates=not (narrow or unsigned),
        kernels="u8u8" if unsigned else "u8s8",
    )
    opens = partial(load, unsigned_weights=unsigned)
    return replace(ENGINE, title=f"{ENGINE.title} {name}", load=opens, int8=int8)


# u8u8 is the u8s8 model, converted on loading. Quantizing to unsigned weights gives the same
# kernels, but can overflow a bias.
INT8 = [
    _variant("u8u8", unsigned=True),
    _variant("reduce_range", narrow=True),
    _variant("u8s8"),
]
