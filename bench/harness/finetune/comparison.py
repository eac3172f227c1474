"""Measures one cell: each contender's whole run, in turns."""

import json
import subprocess
import sys
import time
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from .. import cache, environment, machine, model
from ..interference import Interference
from ..options import Options
from ..plan import BenchError, Cell
from ..process import pinned
from ..progress import say
from ..rounds import orders
from ..tuning import relative_times, remembered
from .recipe import Recipe, read_recipe

ROUNDS = 3
TRIAL_ROUNDS = 2


@dataclass(frozen=True)
class Run:
    seconds: float  # From the process's start to its end.
    net_seconds: float  # Less Python's start, imports and exit.
    accuracy: float


@dataclass(frozen=True)
class Comparison:
    threads: int
    recipe: Recipe
    workers: int
    runs: dict[str, list[Run]]  # For "ommat" and "torch". A round's number is its seed.
    f32_runs: list[Run]  # Under bf16, ommat's in f32 from the same seeds.
    interference: float  # The share of the CPUs' time that other programs took.


def _time(title: str, command: list[object], cell: Cell, is_peer: bool) -> Run:
    malloc = environment.GENEROUS_MALLOC if is_peer else {}
    variables = environment.for_worker(cell.threads, malloc, uses_openmp=is_peer)
    with pinned(cell.cpus):
        start = time.monotonic()
        done = subprocess.run(
            [str(word) for word in command],
            env=variables,
            capture_output=True,
            text=True,
            check=False,
        )
        seconds = time.monotonic() - start
    if done.returncode:
        raise BenchError(f"{title} ended with status {done.returncode}: {done.stderr.strip()}")
    last = json.loads(done.stdout.splitlines()[-1])
    say(f"  {title}: {seconds:.1f} s, {last['val_top1']:.1%}")
    return Run(seconds, last.get("seconds", seconds), last["val_top1"])


def _ommat(options: Options, folder: Path, cell: Cell, seed: int) -> tuple[Run, Recipe]:
    command: list[object] = [options.build_dir / "ommat", "train", "--json", "--seed", seed]
    command += ["--model", folder, "--data", options.data, "--precision", options.precision]
    command += ["--epochs", options.epochs] if options.epochs else []
    command += ["--batch", cell.batch] if cell.batch else []
    with TemporaryDirectory() as out:
        run = _time("ommat", [*command, "--out", out], cell, is_peer=False)
        return run, read_recipe(Path(out, "checkpoint.safetensors"))


def _pytorch(
    options: Options, folder: Path, cell: Cell, recipe: Recipe, workers: int, seed: int
) -> Run:
    with TemporaryDirectory() as out:
        command: list[object] = [sys.executable, "-m", f"{__package__}.pytorch", folder]
        command += [options.data, out, json.dumps(asdict(recipe)), workers, seed, options.precision]
        return _time(f"PyTorch, {workers} workers", command, cell, is_peer=True)


def _best_workers(options: Options, folder: Path, cell: Cell, recipe: Recipe) -> int:
    counts = sorted({0, 1, max(1, cell.threads // 2), cell.threads})

    def race() -> int:
        say("trying PyTorch's worker counts for an epoch")
        times: dict[int, list[float]] = {count: [] for count in counts}
        for order in orders(counts, TRIAL_ROUNDS):
            for count in order:
                run = _pytorch(options, folder, cell, replace(recipe, epochs=1), count, 0)
                times[count].append(run.net_seconds)
        return min(counts, key=relative_times(times).__getitem__)

    case = (folder, options.data, recipe.batch, recipe.keep_statistics, cell.threads, options.isa)
    key = cache.digest(version("torch"), machine.processor(), case, options.precision)
    note = options.cache_dir / f"setting-finetune-{key}.txt"
    return remembered(note, cell, counts, race, options.retune)


def compare(options: Options, cell: Cell) -> Comparison:
    folder = model.folder(options.model)
    if not model.is_timm(folder / "config.json"):
        raise BenchError(f"{options.model}: --mode finetune needs one of timm's ResNets")
    say("a first run, which fills the page cache and gives the recipe")
    _, recipe = _ommat(options, folder, cell, 0)
    workers = options.workers
    if workers is None:
        workers = _best_workers(options, folder, cell, recipe)

    rounds = options.rounds or ROUNDS
    say(f"{rounds} rounds")
    interference = Interference(cell.cpus)
    runs: dict[str, list[Run]] = {"ommat": [], "torch": []}
    f32_runs = []
    for seed in range(rounds):
        for name in reversed(runs) if seed % 2 else runs:
            if name == "ommat":
                runs[name].append(_ommat(options, folder, cell, seed)[0])
            else:
                runs[name].append(_pytorch(options, folder, cell, recipe, workers, seed))
        if options.precision != "f32":
            f32_runs.append(_ommat(replace(options, precision="f32"), folder, cell, seed)[0])
    return Comparison(cell.threads, recipe, workers, runs, f32_runs, interference.share())
