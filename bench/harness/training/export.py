"""Writes the batch, the vectors, and the results that every contender must match."""

from pathlib import Path

import numpy as np
import torch

from ..cache import writing
from ..progress import say
from ..reference import Reference
from .entrants import ENTRANTS
from .plan import Problem
from .work import load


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

    step = load(next(each for each in ENTRANTS[problem.mode] if each.is_peer))(problem)
    loss = step.run(images, labels)
    with writing(problem.expected) as file:
        np.savez(file, loss=loss, **step.results())
