"""Scores each contender against the float model, at a precision below f32."""

import math
from dataclasses import dataclass
from functools import partial

from . import cache
from .engines import OMMAT
from .options import Options
from .plan import Cell, Engine, Job, Setup
from .process import pinned, run_apart
from .progress import say


@dataclass(frozen=True)
class Agreement:
    weights: str | None  # Their width, in int8.
    photos: int
    top1: float  # The share of photos with the float model's label.
    snr_db: float  # Of the logits, less each image's mean, which changes no probability.


def _write_scores(job: Job) -> None:
    import numpy as np

    network = job.engine.load(job)
    logits = [np.array(network(image[None])).ravel() for image in np.load(job.setup.inputs)]
    with cache.writing(job.setup.scores(job.engine)) as file:
        np.save(file, logits)


def _score(setup: Setup, engine: Engine, photos: int, cpus: tuple[int, ...]) -> Agreement:
    import numpy as np

    if not (engine.is_peer and cache.is_newer(setup.scores(engine), engine.model(setup))):
        say(f"scoring {engine.title}")
        mode = engine.settings(Cell(1, cpus))[0].mode
        with pinned(cpus):
            run_apart(partial(_write_scores, Job(setup, engine, mode, cpus, range(1), 1)))
    found, expected = (np.load(file)[:photos] for file in (setup.scores(engine), setup.logits))
    signal, noise = (float(each.var(axis=1).sum()) for each in (expected, found - expected))
    return Agreement(
        weights=engine.int8.weights if engine.int8 else None,
        photos=photos,
        top1=float(np.mean(found.argmax(1) == expected.argmax(1))),
        snr_db=10 * math.log10(signal / noise) if noise else math.inf,
    )


def measure(setup: Setup, options: Options, cpus: tuple[int, ...]) -> dict[str, Agreement]:
    engines = [] if setup.precision == "f32" else [*OMMAT[setup.precision], *options.peers]
    return {each.key: _score(setup, each, len(options.photos), cpus[-1:]) for each in engines}
