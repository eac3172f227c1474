"""What is to be measured: the types that the driver and its workers share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..plan import Cell

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BATCHES_A_RUN = 12  # Worker processes deliver in turn, so a run should hold whole turns.


@dataclass(frozen=True)
class Problem:
    build_dir: Path
    photos: list[Path]
    data: Path  # A list of those photos, or their records.
    cell: Cell


@dataclass(frozen=True)
class Choice:
    """One setting of a loader."""

    way: str  # The loader gives it meaning.
    workers: int

    def __str__(self) -> str:
        return f"{self.way}, {self.workers} worker{'s' if self.workers > 1 else ''}"


# Endless full batches of images [N, 3, SIDE, SIDE], in either layout and any form that NumPy reads.
Batches = Iterator[Any]


@dataclass(frozen=True)
class Loader:
    name: str  # For a peer, also the name of its Python package.
    title: str
    ways: tuple[str, ...]
    start: Callable[[Problem, Choice], Batches]  # Called only in a worker.

    def choices(self, cores: int) -> list[Choice]:
        counts = dict.fromkeys((cores, cores + 1, 2 * cores))
        return [Choice(way, count) for way in self.ways for count in counts]
