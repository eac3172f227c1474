"""Measures `ommat classify`: the time to its first label, and its peak memory."""

import os
import random
import subprocess
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from . import cache, environment, inference
from .engines.ommat import ENGINE as OMMAT
from .plan import BenchError, Cell, Setup
from .process import pinned
from .progress import say
from .rounds import Spread, ratio, spread

ROUNDS = 11
PHOTO_SIZE = (500, 375)  # The commonest in ImageNet.


@dataclass(frozen=True)
class Startup:
    first_label_ms: Spread
    inferences: Spread  # That time over one steady inference on one thread.
    peak_rss_mb: float
    weight_files: float  # That memory over the size of the weight file.


def _noise_jpeg(setup: Setup) -> Path:
    from PIL import Image

    photo = setup.samples / "noise.jpg"
    pixels = random.Random(0).randbytes(3 * PHOTO_SIZE[0] * PHOTO_SIZE[1])
    with cache.writing(photo) as file:
        Image.frombytes("RGB", PHOTO_SIZE, pixels).save(file)
    return photo


def _classify(setup: Setup, photo: Path, cpus: tuple[int, ...]) -> tuple[float, int]:
    """Milliseconds to the first line of JSON, and the peak of resident bytes."""
    command = [
        str(setup.build_dir / "ommat"),
        "classify",
        str(setup.model_dir),
        str(photo),
        "--json",
    ]
    variables = environment.for_engine(OMMAT, len(cpus))
    with pinned(cpus):
        start = time.monotonic()
        process = subprocess.Popen(command, env=variables, stdout=subprocess.PIPE)
    with process:
        assert process.stdout
        line = process.stdout.readline()
        elapsed = time.monotonic() - start
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0 or b'"label"' not in line:
        raise BenchError(
            f"ommat classify gave no label, and ended with status {process.returncode}"
        )
    return 1000 * elapsed, 1024 * usage.ru_maxrss


def measure(setup: Setup, photos: list[Path], cpus: tuple[int, ...]) -> Startup:
    say(f"start-up: {ROUNDS} rounds")
    photo = photos[0] if photos else _noise_jpeg(setup)
    cell = Cell(batch=1, cpus=cpus[-1:])
    starts, steady, peak = [], [], 0
    with ExitStack() as stack:
        steady_run = inference.enter(stack, setup, OMMAT, OMMAT.settings(cell)[0], cell)
        for _ in range(ROUNDS):
            elapsed, resident = _classify(setup, photo, cpus)
            starts.append(elapsed)
            steady.append(steady_run.turn(warm_up=True))
            peak = max(peak, resident)
    weights = setup.weights.stat().st_size
    return Startup(spread(starts), ratio(starts, steady), peak / 1e6, peak / weights)
