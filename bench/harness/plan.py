"""What is to be measured: the types that the driver and its workers share."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any, Protocol

SIDE = 224
MAX_BATCH = 64
PRECISIONS = {
    "f32": "fp32",
    "bf16": "bf16",
    "f16": "fp16",
    "int8": "int8",
}  # As flags and as tables name them.

# Takes a NumPy array [N, 3, SIDE, SIDE]; returns N rows of logits, in any form that NumPy reads.
Network = Callable[[Any], Any]


class BenchError(Exception):
    """A failure that one line explains."""


@dataclass(frozen=True)
class Cell:
    batch: int
    cpus: tuple[int, ...]

    @property
    def threads(self) -> int:
        return len(self.cpus)

    def __str__(self) -> str:
        return f"batch {self.batch}, {self.threads} thread{'s' if self.threads > 1 else ''}"


class Split(Enum):
    """How a batch is handed to an engine."""

    WHOLE = "whole batch"
    LOOP = "image by image"
    SPREAD = "images shared among processes"


@dataclass(frozen=True)
class Setting:
    mode: str  # The engine gives it meaning.
    split: Split = Split.WHOLE

    def __str__(self) -> str:
        return self.mode if self.split is Split.WHOLE else f"{self.mode}, {self.split.value}"


@dataclass(frozen=True)
class Setup:
    """What stays the same throughout a run."""

    build_dir: Path
    model_dir: Path
    exports: Path  # The model in each peer's format.
    samples: Path  # The inputs, and PyTorch's logits for them.
    isa: str | None
    precision: str
    device: str

    @property
    def weights(self) -> Path:
        return self.model_dir / "model.safetensors"

    @property
    def inputs(self) -> Path:
        return self.samples / "inputs.npy"

    @property
    def logits(self) -> Path:
        return self.samples / "logits.npy"

    def scores(self, engine: "Engine") -> Path:
        """The engine's logits for the inputs, at a precision below f32."""
        return self.samples / f"logits-{engine.key}-{self.precision}-{self.isa or self.device}.npy"

    @property
    def calibration(self) -> Path:
        """The calibration photos, as the network's inputs."""
        return self.samples / "calibration.npy"

    @property
    def calibration_list(self) -> Path:
        """Their paths, one a line."""
        return self.samples / "calibration.txt"


@dataclass(frozen=True)
class Job:
    """One worker's share of a cell."""

    setup: Setup
    engine: "Engine"
    mode: str
    cpus: tuple[int, ...]
    images: range
    images_per_call: int

    @property
    def model_file(self) -> Path:
        return self.engine.model(self.setup)


@dataclass(frozen=True)
class Memory:
    """Resident megabytes."""

    peak: float
    imports: float  # What Python and its modules held before the model was loaded.


@dataclass(frozen=True)
class Check:
    error: float  # How far the results are from PyTorch's.
    memory: Memory | None = None


class Work(Protocol):
    """What a worker does."""

    def run(self) -> None: ...

    def check(self) -> Check:
        """Follows the runs of a turn. Raises BenchError if their results are wrong."""


@dataclass(frozen=True)
class Turn:
    """A worker's answer. The clock is the monotonic one, which all processes share."""

    start: float
    end: float
    check: Check


@dataclass(frozen=True)
class Int8:
    """One way to quantize a model for an engine."""

    name: str  # Empty if the engine has no other.
    file: str
    write: Callable[[Setup, Path, Path], None]  # From the float model to the int8 one.
    weights: str = "8-bit"
    saturates: bool = False  # On x86 without VNNI.
    kernels: str = ""  # An engine's variants that run the same kernels share their best setting.


@dataclass(frozen=True)
class Engine:
    name: str  # For a peer, also the name of its Python package.
    title: str
    settings: Callable[[Cell], list[Setting]]  # Those worth trying.
    load: Callable[[Job], Network]  # Called only in a worker, so it imports what it needs.
    model_file: str | None = None
    obeys_isa: bool = True
    uses_openmp: bool = False
    is_rival: bool = True  # Otherwise it is shown for scale, and is never the fastest peer.
    int8: Int8 | None = None

    @property
    def key(self) -> str:
        """Tells an engine's variants apart."""
        return f"{self.name}-{self.int8.name}" if self.int8 and self.int8.name else self.name

    @property
    def is_peer(self) -> bool:
        return self.name != "ommat"

    def float_model(self, setup: Setup) -> Path:
        return setup.exports / self.model_file if self.model_file else setup.model_dir

    def model(self, setup: Setup) -> Path:
        return setup.samples / self.int8.file if self.int8 else self.float_model(setup)


def splits(cell: Cell) -> list[Split]:
    """The ways to hand over a batch that differ in this cell."""
    ways = [Split.WHOLE]
    if cell.batch > 1:
        ways.append(Split.LOOP)
    if process_count(cell, Split.SPREAD) > 1:
        ways.append(Split.SPREAD)
    return ways


def process_count(cell: Cell, split: Split) -> int:
    """The most processes that can have equal shares of both the images and the cores."""
    return math.gcd(cell.batch, cell.threads) if split is Split.SPREAD else 1
