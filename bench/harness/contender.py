"""The workers that share one batch, ready to take turns."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from .plan import Memory
from .process import Worker

TURN_SECONDS = 0.15
SETTLING_RUNS = 2  # TorchScript profiles its first run and optimizes during its second.


class Contender:
    def __init__(self, batch: int, workers: list[Worker]) -> None:
        self.error = 0.0  # The largest difference from PyTorch's results so far.
        self.memory: Memory | None = None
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
        self.error = max(self.error, *(turn.check.error for turn in turns))
        self.memory = turns[0].check.memory
        return max(turn.end for turn in turns) - min(turn.start for turn in turns)
