"""Finds a model's files, downloading them if need be."""

import json
from pathlib import Path

from .plan import BenchError


def is_timm(config: Path) -> bool:
    return "pretrained_cfg" in json.loads(config.read_text())


def _file(model: str, name: str) -> Path:
    if Path(model).is_dir():
        if not (Path(model) / name).is_file():
            raise BenchError(f"{model}: has no {name}")
        return Path(model).absolute() / name

    import huggingface_hub as hub

    try:
        cached = hub.try_to_load_from_cache(model, name)
        return Path(cached if isinstance(cached, str) else hub.hf_hub_download(model, name))
    except Exception as error:  # The hub's errors and its HTTP client's share no other base.
        cause = str(error).strip().partition("\n")[0]
        raise BenchError(f"{model}: could not fetch {name}: {cause}") from error


def is_architecture(model: str) -> bool:
    """A bare name, such as mobilenetv2_100, stands for seeded weights."""
    return "/" not in model and not Path(model).exists()


def folder(model: str) -> Path:
    """model is a hub id, or a folder laid out like one."""
    if not is_timm(_file(model, "config.json")):
        _file(model, "preprocessor_config.json")
    return _file(model, "model.safetensors").parent
