"""Starts one engine, at one setting, as a contender in one cell."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from itertools import cycle
from typing import Any

from . import environment
from .contender import Contender
from .plan import BenchError, Cell, Check, Engine, Job, Setting, Setup, Split, process_count
from .process import Worker

TOLERANCE = 1e-3
# Below f32, the error may be this many times that of the run whose agreement is reported. Another
# setting may round otherwise, which gives other noise of much the same size.
NOISE_FACTOR = 2
IMAGES_IN_TURN = 16


class Inference:
    """A worker's Work."""

    def __init__(self, job: Job) -> None:
        import numpy as np

        images = np.load(job.setup.inputs, mmap_mode="r")
        self._expected = np.load(job.setup.logits)
        self._scored = None
        if job.setup.precision != "f32":
            self._scored = np.load(job.setup.scores(job.engine))
        shares = [slice(job.images.start, job.images.stop)]
        if len(job.images) == 1:  # ommat's time depends on the image, so each run takes the next.
            shares = [slice(i, i + 1) for i in range(min(len(images), IMAGES_IN_TURN))]
        calls = len(job.images) // job.images_per_call
        self._turns = cycle([(each, np.split(images[each].copy(), calls)) for each in shares])
        self._share = shares[0]
        self._network = job.engine.load(job)
        self._outputs: list[Any] = []

    def run(self) -> None:
        self._share, calls = next(self._turns)
        self._outputs = [self._network(call) for call in calls]

    def check(self) -> Check:
        import numpy as np

        expected = self._expected[self._share]
        logits = np.concatenate(self._outputs).reshape(expected.shape)
        error = float(np.abs(logits - expected).max())
        limit = TOLERANCE
        if self._scored is not None:
            limit += NOISE_FACTOR * float(np.abs(self._scored[self._share] - expected).max())
        if not error <= limit:  # NaN fails too.
            raise BenchError(f"the outputs are off by {error:.2g}, past the limit of {limit:.2g}")
        return Check(error)


def jobs(setup: Setup, engine: Engine, setting: Setting, cell: Cell) -> Iterator[Job]:
    count = process_count(cell, setting.split)
    images, threads = cell.batch // count, cell.threads // count
    for i in range(count):
        yield Job(
            setup,
            engine,
            setting.mode,
            cpus=cell.cpus[i * threads : (i + 1) * threads],
            images=range(i * images, (i + 1) * images),
            images_per_call=images if setting.split is Split.WHOLE else 1,
        )


def enter(
    stack: ExitStack, setup: Setup, engine: Engine, setting: Setting, cell: Cell
) -> Contender:
    """Starts a contender and checks its output. Its processes end when stack closes."""
    title = f"{engine.title} ({setting}; {cell})"
    workers = []
    for job in jobs(setup, engine, setting, cell):
        variables = environment.for_engine(engine, len(job.cpus))
        worker = Worker(title, job.cpus, variables, partial(Inference, job))
        workers.append(stack.enter_context(closing(worker)))
    return Contender(cell.batch, workers)
