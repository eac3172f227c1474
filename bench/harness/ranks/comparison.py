"""Starts each contender's job in turn, with one core for each rank."""

import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path

from .. import environment
from ..interference import Interference
from ..options import Options
from ..plan import BenchError, Cell
from ..progress import say
from ..rounds import orders
from .steps import CLASSES, TIMED_STEPS, WARM_UP_STEPS

ROUNDS = 5
MPIRUN = ("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none")


@dataclass(frozen=True)
class Contender:
    title: str
    engine: str = "ommat"
    settings: dict[str, object] = field(default_factory=dict)
    transport: str = "vader"  # Shared memory.


ALONE, RANKS, PEER = "alone", "ranks", "peer"
CONTENDERS = {
    ALONE: Contender("ommat, one rank"),
    RANKS: Contender("ommat"),
    "tcp": Contender("ommat, over TCP", transport="tcp"),
    "synchronized": Contender("ommat, synchronized batch norm", settings={"sync_batch_norm": True}),
    PEER: Contender("PyTorch's DDP on gloo", "pytorch"),
}


@dataclass(frozen=True)
class Comparison:
    batch: int  # Of each rank.
    ranks: int
    rounds_ms: dict[str, list[float]]  # Of a step.
    interference: float


def _list_photos(folder: Path, photos: list[Path], batch: int, ranks: int) -> None:
    """An epoch is as many steps as are run, and the head has ImageNet's size."""
    (folder / "classes.txt").write_text("".join(f"class {i}\n" for i in range(CLASSES)))
    for count in 1, ranks:
        chosen = islice(cycle(photos), (WARM_UP_STEPS + TIMED_STEPS) * batch * count)
        lines = (f"{photo}\t{index % CLASSES}\n" for index, photo in enumerate(chosen))
        (folder / f"{count}.txt").write_text("".join(lines))


def _step_ms(
    options: Options, who: Contender, folder: Path, batch: int, cpus: tuple[int, ...]
) -> float:
    is_peer = who.engine != "ommat"
    variables = environment.for_worker(1, environment.GENEROUS_MALLOC if is_peer else {}, is_peer)
    variables["PYTHONPATH"] += f":{options.build_dir / 'python'}"
    variables["GLOO_SOCKET_IFNAME"] = variables["OMPI_MCA_btl_tcp_if_include"] = "lo"
    script = sys.executable, "-m", "harness.ranks.steps", who.engine, folder, batch
    words: list[object] = [*MPIRUN, "--mca", "btl", f"{who.transport},self"]
    for cpu in cpus:
        words += ["-n", 1, "taskset", "--cpu-list", cpu, *script, json.dumps(who.settings), ":"]
    done = subprocess.run(list(map(str, words[:-1])), env=variables, capture_output=True, text=True)
    if done.returncode:
        raise BenchError(f"{who.title}: {done.stderr}")
    return 1e3 * float(done.stdout)


def compare(options: Options, cell: Cell) -> Comparison:
    if cell.threads < 2:
        raise BenchError("--mode ranks needs two cores or more")
    say(f"batch {cell.batch} on each of {cell.threads} ranks: {options.rounds or ROUNDS} rounds")
    interference = Interference(cell.cpus)
    times: dict[str, list[float]] = {key: [] for key in CONTENDERS}
    with tempfile.TemporaryDirectory() as name:
        _list_photos(Path(name), options.photos, cell.batch, cell.threads)
        for order in orders(list(CONTENDERS), options.rounds or ROUNDS):
            for key in order:
                cpus = cell.cpus[-1:] if key == ALONE else cell.cpus
                times[key].append(_step_ms(options, CONTENDERS[key], Path(name), cell.batch, cpus))
    return Comparison(cell.batch, cell.threads, times, interference.share())
