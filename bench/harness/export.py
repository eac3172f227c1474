"""Writes the inputs, the expected logits, and the model in each peer's format."""

import subprocess
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch

from . import ncnn_param
from .cache import writing
from .plan import MAX_BATCH, SIDE, BenchError, Setup
from .progress import say
from .reference import Reference


def _calibration(reference: Reference, setup: Setup, photos: list[Path]) -> None:
    with writing(setup.calibration_list) as file:
        file.write_text("".join(f"{photo}\n" for photo in photos))
    with writing(setup.calibration) as file:
        np.save(file, np.stack([reference.preprocess(photo).numpy() for photo in photos]))


def _samples(reference: Reference, setup: Setup, photos: list[Path]) -> None:
    if photos:
        tensors = [reference.preprocess(photo) for photo in photos]
        count = max(MAX_BATCH, len(tensors))
        inputs = torch.stack([tensors[i % len(tensors)] for i in range(count)])
    else:
        inputs = torch.randn(MAX_BATCH, 3, SIDE, SIDE, generator=torch.Generator().manual_seed(0))
    with torch.inference_mode():
        logits = torch.cat([reference.network(few) for few in inputs.split(4)])
    with writing(setup.inputs) as file:
        np.save(file, inputs.contiguous().numpy())
    with writing(setup.logits) as file:
        np.save(file, logits.numpy())


def _name_global_pools(file: Path) -> None:
    """PyTorch writes them as ReduceMean, which takes ONNX Runtime out of its layout and of int8."""
    import onnx

    model = onnx.load(file)
    graph = model.graph
    constants = {each.name: each for each in graph.initializer}
    for node in graph.node:
        if node.op_type != "ReduceMean" or node.input[-1] not in constants:
            continue
        axes = sorted(onnx.numpy_helper.to_array(constants[node.input[-1]]) % 4)
        if axes == [2, 3] and all(each.i for each in node.attribute if each.name == "keepdims"):
            node.op_type = "GlobalAveragePool"
            del node.input[1:], node.attribute[:]
    for name in constants.keys() - {name for node in graph.node for name in node.input}:
        graph.initializer.remove(constants[name])
    onnx.save(model, file)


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
    _name_global_pools(file)


def _torchscript(network: Any, file: Path) -> None:
    from torch.jit._trace import trace  # torch.jit has deprecated it, and no longer exports it.

    trace(network, torch.zeros(1, 3, SIDE, SIDE), check_trace=False).save(file)


def _ncnn(network: Any, file: Path) -> None:
    import pnnx

    _torchscript(network, file.with_name("model.pt"))
    command = [pnnx.EXEC_PATH, "model.pt", f"inputshape=[1,3,{SIDE},{SIDE}]", "fp16=0"]
    result = subprocess.run(command, cwd=file.parent, capture_output=True, text=True, check=False)
    if result.returncode != 0 or not file.exists():
        say(result.stderr)
        raise BenchError(f"pnnx failed with status {result.returncode}")
    ncnn_param.write(file, ncnn_param.tidy(ncnn_param.read(file)))


def export(setup: Setup, photos: list[Path], calibration: list[Path], files: list[Path]) -> None:
    """Each of files is setup.logits, setup.calibration or a peer's float model."""
    warnings.simplefilter("ignore")  # The tracers warn of much; the outputs are checked instead.
    reference = Reference(setup.model_dir)
    for destination in files:
        say(f"writing {destination}")
        if destination == setup.logits:
            _samples(reference, setup, photos)
            continue
        if destination == setup.calibration:
            _calibration(reference, setup, calibration)
            continue
        with writing(destination) as file:
            if file.suffix == ".onnx":
                _onnx(reference.network, file)
            elif file.suffix == ".pt":
                _torchscript(reference.network, file)
            else:
                _ncnn(reference.network, file)
