"""PyTorch, traced and frozen."""

import warnings
from typing import Any

from ..plan import Cell, Engine, Job, Network, Setting, splits

OPTIMIZED = "optimize_for_inference"
CHANNELS_LAST = "frozen, channels_last"


def settings(cell: Cell) -> list[Setting]:
    return [Setting(mode, split) for split in splits(cell) for mode in (OPTIMIZED, CHANNELS_LAST)]


def load(job: Job) -> Network:
    import torch

    # torch.jit has deprecated these, and no longer exports them.
    from torch.jit._freeze import freeze, optimize_for_inference
    from torch.jit._serialization import load as load_traced

    warnings.simplefilter("ignore", FutureWarning)
    torch.set_num_threads(len(job.cpus))
    torch.set_flush_denormal(True)
    layout = torch.channels_last if job.mode == CHANNELS_LAST else torch.contiguous_format
    traced = load_traced(job.model_file).eval().to(memory_format=layout)
    frozen = optimize_for_inference(traced) if job.mode == OPTIMIZED else freeze(traced)

    def network(images: Any) -> Any:
        with torch.inference_mode():
            return frozen(torch.from_numpy(images).contiguous(memory_format=layout)).numpy()

    return network


ENGINE = Engine("torch", "PyTorch", settings, load, "model.pt", uses_openmp=True)
