"""Writes the batch, the vectors, and the results that every contender must match."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from ..cache import writing
from ..progress import say
from ..reference import Reference
from .entrants import ENTRANTS
from .plan import Arrays, Problem
from .work import distances, load


def _first_step(problem: Problem, precision: str) -> tuple[float, Arrays]:
    eager = next(each for each in ENTRANTS[problem.mode] if each.is_peer)
    step = load(eager)(replace(problem, setup=replace(problem.setup, precision=precision)))
    with np.load(problem.batch) as batch:
        return step.run(batch["images"], batch["labels"]), step.results()


def measure_autocast(problem: Problem) -> None:
    say(f"writing {problem.autocast_distances}")
    with writing(problem.autocast_distances) as file:
        file.write_text(json.dumps(distances(problem, *_first_step(problem, "bf16"))))


def export(problem: Problem, photos: list[Path], count: int, size: int) -> None:
    say(f"writing {problem.expected}")
    reference = Reference(problem.setup.model_dir)
    generator = torch.Generator().manual_seed(0)
    if not problem.vectors.exists():
        weights = reference.network.named_parameters()
        random = np.random.default_rng(0)
        with writing(problem.vectors) as file:
            np.savez(file, **{n: random.standard_normal(w.shape, np.float32) for n, w in weights})
    labels = torch.randint(reference.network.num_classes, (count,), generator=generator).numpy()
    if photos:
        chosen = torch.stack([reference.preprocess(photos[i % len(photos)]) for i in range(count)])
        images = torch.nn.functional.interpolate(chosen, size, mode="area").contiguous().numpy()
    else:
        images = torch.randn(count, 3, size, size, generator=generator).numpy()
    with writing(problem.batch) as file:
        np.savez(file, images=images, labels=labels)

    loss, results = _first_step(problem, "f32")
    with writing(problem.expected) as file:
        np.savez(file, loss=loss, **results)
