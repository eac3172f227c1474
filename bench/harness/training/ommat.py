"""ommat's steps, through the C API."""

import json
from typing import Any

import numpy as np
from safetensors import safe_open

from binding.library import Library
from binding.network import Network
from binding.program import Compiled, Eager, Program
from binding.structs import PRECISIONS, DeviceOptions, ResNetOptions, Sgd

from .plan import MOMENTUM, RATE, WEIGHT_DECAY, Problem, Step


class _Session:
    def __init__(self, problem: Problem) -> None:
        config = json.loads((problem.setup.model_dir / "config.json").read_text())
        precision = PRECISIONS[problem.setup.precision]
        self._device = DeviceOptions(threads=problem.threads, precision=precision)
        self._lib = Library(problem.setup.build_dir)
        options = ResNetOptions(classes=config["num_classes"])
        self.network = Network(self._lib, ("resnet", "", config["architecture"], options))
        with safe_open(problem.setup.weights, "numpy") as weights:
            self.network.load(weights.get_tensor)

    def runner(self, program: Program, compiled: bool) -> Compiled | Eager:
        return (Compiled if compiled else Eager)(self._lib, program, self._device)


def train(problem: Problem, compiled: bool, recompute: bool = False) -> Step:
    session = _Session(problem)
    rule = Sgd(momentum=MOMENTUM, weight_decay=WEIGHT_DECAY)
    step = session.runner(session.network.step(RATE, rule, recompute), compiled)
    return Step(lambda images, labels: float(step(images, labels)[0]), session.network.state)


def hvp(problem: Problem, compiled: bool, form: int) -> Step:
    session = _Session(problem)
    names = session.network.trainable
    multiply = session.runner(session.network.hvp(form), compiled)
    with np.load(problem.vectors) as file:
        vectors = [file[name] for name in names]
    products: list[Any] = []

    def run(images: Any, labels: Any) -> float:
        loss, *products[:] = multiply(images, labels, *vectors)
        return float(loss)

    return Step(run, lambda: dict(zip(names, products, strict=True)))
