"""One engine, at one setting, ready to take turns in one cell."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from .plan import BenchError, Cell, Engine, Job, Setting, Setup, Split, process_count
from .process import Worker

TOLERANCE = 1e-3
TURN_SECONDS = 0.15
SETTLING_RUNS = 2  # TorchScript profiles its first run and optimizes during its second.


class Contender:
    def __init__(self, title: str, batch: int, workers: list[Worker]) -> None:
        self.error = 0.0  # The largest difference from PyTorch's logits so far.
        self._title = title
        self._batch = batch
        self._workers = workers
        with self._awake():
            self.run_seconds = min(self._run(1) for _ in range(SETTLING_RUNS))

    def turn(self, warm_up: bool) -> float:
        """Milliseconds per image."""
        runs = math.ceil(TURN_SECONDS / self.run_seconds)
        with self._awake():
            if warm_up:
                self._run(1)
            self.run_seconds = self._run(runs) / runs
        return 1000 * self.run_seconds / self._batch

    @contextmanager
    def _awake(self) -> Iterator[None]:
        for worker in self._workers:
            worker.resume()
        yield
        for worker in self._workers:
            worker.pause()

    def _run(self, runs: int) -> float:
        for worker in self._workers:
            worker.request(runs)
        turns = [worker.answer() for worker in self._workers]
        for turn in turns:
            if not turn.error <= TOLERANCE:  # NaN fails too.
                raise BenchError(
                    f"{self._title}: logits differ from PyTorch's by {turn.error:.2g}, "
                    f"past the limit of {TOLERANCE:g}"
                )
            self.error = max(self.error, turn.error)
        return max(turn.end for turn in turns) - min(turn.start for turn in turns)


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
    workers = [
        stack.enter_context(closing(Worker(job))) for job in jobs(setup, engine, setting, cell)
    ]
    return Contender(f"{engine.title} ({setting}; {cell})", cell.batch, workers)
