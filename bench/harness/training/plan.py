"""What is to be measured: the types that the driver and its workers share."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..plan import Setup

RATE, MOMENTUM, WEIGHT_DECAY = 0.01, 0.9, 1e-4

Arrays = dict[str, Any]  # Of NumPy, under PyTorch's names for the parameters and buffers.


@dataclass(frozen=True)
class Problem:
    mode: str
    setup: Setup
    folder: Path
    threads: int

    @property
    def batch(self) -> Path:
        """Arrays "images" and "labels"."""
        return self.folder / "batch.npz"

    @property
    def vectors(self) -> Path:
        return self.setup.exports / "vectors.npz"

    @property
    def expected(self) -> Path:
        """The results of eager PyTorch's first step, in f32."""
        return self.folder / f"{self.mode}.npz"

    @property
    def autocast_distances(self) -> Path:
        """How far from those the same step lands in bf16."""
        return self.folder / f"{self.mode}-autocast.json"


@dataclass(frozen=True)
class Step:
    run: Callable[[Any, Any], float]  # From images and labels to the loss.
    results: Callable[[], Arrays]  # The parameters and buffers, or else the products.


@dataclass(frozen=True)
class Entrant:
    name: str
    title: str
    module: str  # The one of this package that holds `function`. Only a worker imports it.
    function: str  # Maps a Problem and the keywords to a Step.
    keywords: dict[str, Any]

    @property
    def is_peer(self) -> bool:
        return self.module != "ommat"

    @property
    def is_eager(self) -> bool:
        return not self.keywords["compiled"]
