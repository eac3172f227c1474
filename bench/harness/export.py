"""Writes the inputs, the expected logits, and the model in each peer's format."""

import subprocess
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .cache import writing
from .plan import MAX_BATCH, SIDE, BenchError, Setup
from .progress import say
from .reference import Reference


def _samples(reference: Reference, setup: Setup, photos: list[Path]) -> None:
    if photos:
        tensors = [reference.preprocess(photo) for photo in photos]
        inputs = torch.stack([tensors[i % len(tensors)] for i in range(MAX_BATCH)])
    else:
        inputs = torch.randn(MAX_BATCH, 3, SIDE, SIDE, generator=torch.Generator().manual_seed(0))
    with torch.inference_mode():
        logits = torch.cat([reference.network(few) for few in inputs.split(4)])
    with writing(setup.inputs) as file:
        np.save(file, inputs.contiguous().numpy())
    with writing(setup.logits) as file:
        np.save(file, logits.numpy())


def _onnx(network: Any, file: Path) -> None:
    torch.onnx.export(
        network,
        (torch.zeros(2, 3, SIDE, SIDE),),  # A batch of 1 would be taken for a constant.
        file,
        input_names=["images"],
        dynamic_shapes=({0: "batch"},),
        external_data=False,
        verbose=False,
    )


def _torchscript(network: Any, file: Path) -> None:
    from torch.jit._trace import trace  # torch.jit has deprecated it, and no longer exports it.

    trace(network, torch.zeros(1, 3, SIDE, SIDE), check_trace=False).save(file)


def _ncnn(network: Any, file: Path, destination: Path) -> None:
    import pnnx

    _torchscript(network, file.with_name("model.pt"))
    command = [pnnx.EXEC_PATH, "model.pt", f"inputshape=[1,3,{SIDE},{SIDE}]", "fp16=0"]
    result = subprocess.run(command, cwd=file.parent, capture_output=True, text=True, check=False)
    if result.returncode != 0 or not file.exists():
        say(result.stderr)
        raise BenchError(f"pnnx failed with status {result.returncode}")
    file.with_suffix(".bin").replace(destination.with_suffix(".bin"))


def export(setup: Setup, photos: list[Path], files: list[Path]) -> None:
    """Each of files is setup.logits or a peer's model file."""
    warnings.simplefilter("ignore")  # The tracers warn of much; the outputs are checked instead.
    reference = Reference(setup.model_dir)
    for destination in files:
        say(f"writing {destination}")
        if destination == setup.logits:
            _samples(reference, setup, photos)
            continue
        with writing(destination) as file:
            if file.suffix == ".onnx":
                _onnx(reference.network, file)
            elif file.suffix == ".pt":
                _torchscript(reference.network, file)
            else:
                _ncnn(reference.network, file, destination)
