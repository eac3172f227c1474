"""A worker's Work: steps on one batch, the first of them compared with PyTorch's."""

import json
import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
from safetensors import safe_open

from ..machine import resident_megabytes
from ..plan import BenchError, Check, Memory
from .plan import Arrays, Entrant, Problem, Step

# Relative L2 distances. Rounding flips a few ReLUs, which moves the derivatives of two correct
# float32 programs a few percent apart; the forward pass does not feel it.
TOLERANCES = {"the loss": 1e-3, "the running statistics": 1e-3, "the derivatives": 0.1}
# bf16 adds this many times the distances of PyTorch's own autocast. That of the loss, a single
# number, can be small by chance, so it has a least.
AUTOCAST_FACTOR, BF16_LOSS_DISTANCE = 1.5, 1e-2


def load(entrant: Entrant) -> Callable[[Problem], Step]:
    module = import_module(f".{entrant.module}", __package__)
    return partial(getattr(module, entrant.function), **entrant.keywords)


def _reset_peak() -> None:
    Path("/proc/self/clear_refs").write_text("5")


def distances(problem: Problem, loss: float, results: Arrays) -> dict[str, float]:
    """What a step changes is measured against the size of the change."""
    squares: dict[str, list[tuple[float, float]]] = defaultdict(list)
    with np.load(problem.expected) as file, safe_open(problem.setup.weights, "numpy") as weights:
        for name in set(file) - {"loss"}:
            expected = file[name]
            origin = weights.get_tensor(name) if problem.mode == "train" else 0
            quantity = "the running statistics" if "running_" in name else "the derivatives"
            squares[quantity].append(
                (np.square(results[name] - expected).sum(), np.square(expected - origin).sum())
            )
        found = {"the loss": abs(loss / float(file["loss"]) - 1)}
    for quantity, pairs in squares.items():
        errors, sizes = zip(*pairs, strict=True)
        found[quantity] = math.sqrt(math.fsum(errors) / math.fsum(sizes))
    return found


def _tolerances(problem: Problem) -> dict[str, float]:
    if problem.setup.precision == "f32":
        return TOLERANCES
    autocast = json.loads(problem.autocast_distances.read_text())
    autocast["the loss"] = max(autocast["the loss"], BF16_LOSS_DISTANCE)
    return {name: limit + AUTOCAST_FACTOR * autocast[name] for name, limit in TOLERANCES.items()}


class Training:
    def __init__(self, problem: Problem, entrant: Entrant) -> None:
        start = load(entrant)
        self._imports = resident_megabytes("VmRSS")
        self._problem, self._step = problem, start(problem)
        with np.load(problem.batch) as batch:
            self._images, self._labels = batch["images"], batch["labels"]
        self._loss = math.nan
        self._error: float | None = None

    def run(self) -> None:
        self._loss = self._step.run(self._images, self._labels)

    def check(self) -> Check:
        if not math.isfinite(self._loss):
            raise BenchError(f"the loss is {self._loss}")
        if self._error is None:
            self._error = self._compare()
            _reset_peak()  # Neither compiling nor comparing is part of a step.
        return Check(self._error, Memory(resident_megabytes("VmHWM"), self._imports))

    def _compare(self) -> float:
        found = distances(self._problem, self._loss, self._step.results())
        limits = _tolerances(self._problem)
        for quantity, distance in found.items():
            if not distance <= limits[quantity]:  # NaN fails too.
                raise BenchError(
                    f"differs from PyTorch in {quantity} by {distance:.2g}, "
                    f"past the limit of {limits[quantity]:.2g}"
                )
        return max(found.values())
