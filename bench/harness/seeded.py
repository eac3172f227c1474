"""Makes a timm model folder from an architecture's name. Its weights are not trained ones."""

import json
from pathlib import Path

import timm
import torch
from safetensors.torch import save_file

from .cache import writing
from .plan import BenchError
from .progress import say
from .reference import Reference

BATCH = 20


def _set_statistics(reference: Reference, photos: list[Path]) -> None:
    for module in reference.network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.reset_parameters()  # timm starts some scales at zero.
            module.momentum = None  # A plain mean over the batches.
    reference.network.train()
    with torch.no_grad():
        for batch in torch.stack([reference.preprocess(photo) for photo in photos]).split(BATCH):
            reference.network(batch)


def _save(network: torch.nn.Module, folder: Path) -> None:
    weights = {name: tensor.contiguous() for name, tensor in network.state_dict().items()}
    save_file(weights, folder / "model.safetensors")


def write(architecture: str, photos: list[Path], destination: Path) -> None:
    if not timm.is_model(architecture):
        raise BenchError(f"{architecture}: is not a folder, a hub id or an architecture of timm's")
    say(f"writing {destination}")
    torch.manual_seed(0)
    network = timm.create_model(architecture)
    preprocessing = timm.data.resolve_model_data_config(network)
    config = {
        "architecture": network.pretrained_cfg["architecture"],
        "num_classes": network.num_classes,
        "pretrained_cfg": preprocessing | {"num_classes": network.num_classes},
    }
    with writing(destination) as folder:
        folder.mkdir()
        (folder / "config.json").write_text(json.dumps(config, indent=2))
        _save(network, folder)
        reference = Reference(folder)
        _set_statistics(reference, photos)
        _save(reference.network, folder)
