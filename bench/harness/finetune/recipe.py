"""The recipe that ommat chose, read from its checkpoint, so that PyTorch's cannot drift from it."""

import json
from dataclasses import dataclass, fields
from pathlib import Path

from ..plan import BenchError

# What the PyTorch script does without being told. Any other setting must be 0.
ASSUMED = {"optimizer": "adamw", "mirror": "auto"}


@dataclass(frozen=True)
class Recipe:
    epochs: int
    batch: int
    rate: float
    head_rate_factor: float
    warmup_steps: int
    weight_decay: float
    label_smoothing: float
    min_crop_area: float
    keep_statistics: str  # Batch norm's: "yes" or "no".


def read_recipe(checkpoint: Path) -> Recipe:
    with checkpoint.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
    settings = json.loads(header["__metadata__"]["ommat_run"])["settings"]
    del settings["seed"]
    recipe = Recipe(**{each.name: settings.pop(each.name) for each in fields(Recipe)})
    for name, value in settings.items():
        if value != ASSUMED.get(name, 0):
            raise BenchError(f"the PyTorch script cannot follow ommat's {name} of {value}")
    if not recipe.min_crop_area:
        raise BenchError("the PyTorch script cannot follow ommat's augmentation of small images")
    return recipe
