"""Alternates `ommat bench` with the same work from Python, each in a new process."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import environment
from ..interference import Interference
from ..options import Options
from ..plan import BenchError, Cell
from ..process import pinned
from ..progress import say
from ..rounds import orders

ROUNDS = 12
TRAINING_BATCH = 32
EXAMPLES = Path(__file__).resolve().parents[3] / "examples"


@dataclass(frozen=True)
class Comparison:
    mode: str
    batch: int
    threads: int
    rounds_ms: dict[str, list[float]]  # Of "c" and "python", for a batch.
    interference: float


def _run(options: Options, cpus: tuple[int, ...], *command: object) -> Any:
    variables = environment.for_worker(len(cpus), {}, uses_openmp=False)
    variables["PYTHONPATH"] += f":{options.build_dir / 'python'}:{EXAMPLES}"
    with pinned(cpus):
        done = subprocess.run(list(map(str, command)), env=variables, stdout=subprocess.PIPE)
    if done.returncode:
        raise BenchError(f"{command[0]} ended with status {done.returncode}")
    return json.loads(done.stdout)


def _in_python(*arguments: object) -> tuple[object, ...]:
    return sys.executable, "-m", "harness.package.timing", *arguments


def compare(options: Options, mode: str, cell: Cell) -> Comparison:
    runs = 3 if mode == "train" else max(3, 24 // cell.batch)
    flags = "--mode", mode, "--batch", cell.batch, "--threads", cell.threads, "--runs", runs
    commands = {
        "c": (options.build_dir / "ommat", "bench", "resnet50", "--json", *flags),
        "python": _in_python(mode, cell.batch, cell.threads, runs),
    }
    say(f"{mode}, {cell}: {options.rounds or ROUNDS} rounds")
    interference = Interference(cell.cpus)
    times: dict[str, list[float]] = {key: [] for key in commands}
    for order in orders(list(commands), options.rounds or ROUNDS):
        for key in order:
            times[key].append(_run(options, cell.cpus, *commands[key])["median_ms"])
    return Comparison(mode, cell.batch, cell.threads, times, interference.share())


def small_ops(options: Options, cpus: tuple[int, ...]) -> dict[str, dict[str, list[float]]]:
    say("small ops")
    return _run(options, cpus[-1:], *_in_python("ops"))
