"""Measures one cell: each loader at its best setting, and ommat's memory as the data grows."""

import math
import subprocess
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from .. import cache, environment, machine
from ..contender import SETTLING_RUNS, TURN_SECONDS, Contender
from ..interference import Interference
from ..options import Options
from ..plan import BenchError, Cell, Work
from ..process import Worker
from ..progress import say
from ..rounds import alternate
from ..tuning import race, remembered
from .loaders import OMMAT
from .plan import BATCHES_A_RUN, Choice, Loader, Problem

ROUNDS = 10
GROWTH = 10
FORMATS = ("list", "tfrecord", "recordio", "lmdb")
# ommat reads a file to its end the first time that it meets it, and later only as far as the crop.
FIRST_EPOCH = replace(OMMAT, name="ommat-first-epoch", title="ommat, first epoch")


@dataclass(frozen=True)
class Entry:
    title: str
    is_peer: bool
    setting: str
    rounds_ms: list[float]  # Per image.


@dataclass(frozen=True)
class Comparison:
    batch: int
    threads: int
    contenders: dict[str, Entry]
    peak_mb: dict[str, list[float]]  # By format: on the photos, and on GROWTH times as many.
    interference: float  # The share of the CPUs' time that other programs took.


def _work(problem: Problem, loader: Loader, choice: Choice) -> Work:
    from .work import Loading

    return Loading(problem, loader, choice)


def _enter(problem: Problem, loader: Loader, stack: ExitStack, choice: Choice) -> Contender:
    malloc = {} if loader.start is OMMAT.start else environment.GENEROUS_MALLOC
    variables = environment.for_worker(problem.cell.threads, malloc, uses_openmp=False)
    worker = Worker(
        loader.title, problem.cell.cpus, variables, partial(_work, problem, loader, choice)
    )
    return Contender(problem.cell.batch * BATCHES_A_RUN, [stack.enter_context(closing(worker))])


def _repeated(problem: Problem, times: int) -> Problem:
    """To ommat, each line of the list is a sample of its own."""
    data = problem.data.with_name(f"{times}.txt")
    data.write_text("".join(f"{photo} 0\n" for photo in problem.photos) * times)
    return replace(problem, data=data)


def _packed(problem: Problem, kind: str) -> Problem:
    if kind == "list":
        return problem
    out = problem.data.with_name(f"{problem.data.stem}-{kind}")
    arguments = ["data", "pack", str(problem.data), "--format", kind, "--out", str(out)]
    done = subprocess.run(
        [problem.build_dir / "ommat", *arguments], capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise BenchError(done.stderr.strip())
    return replace(problem, data=out)


def _peak(problem: Problem, choice: Choice) -> float:
    """After as many images as the larger data set has."""
    runs = GROWTH * len(problem.photos) / (problem.cell.batch * BATCHES_A_RUN) - SETTLING_RUNS
    with ExitStack() as stack:
        contender = _enter(problem, OMMAT, stack, choice)
        while runs > 0:
            runs -= math.ceil(TURN_SECONDS / contender.run_seconds)
            contender.turn(warm_up=False)
    assert contender.memory
    return contender.memory.peak - contender.memory.imports


def _best(options: Options, problem: Problem, loader: Loader) -> Choice:
    cell = problem.cell
    choices = loader.choices(cell.threads)
    key = cache.digest(version(loader.name), machine.processor(), str(cell), choices)
    return remembered(
        options.cache_dir / f"setting-{loader.name}-{key}.txt",
        cell,
        choices,
        partial(race, loader.title, cell, choices, partial(_enter, problem, loader)),
        options.retune,
    )


def compare(options: Options, cell: Cell) -> Comparison:
    rounds = options.rounds or ROUNDS
    with TemporaryDirectory() as folder:
        problem = _repeated(Problem(options.build_dir, options.photos, Path(folder, "0"), cell), 1)
        ours = Choice(OMMAT.ways[0], cell.threads)
        choices = {OMMAT: ours, FIRST_EPOCH: ours}
        choices |= {each: _best(options, problem, each) for each in options.loaders}
        # A turn may be many runs on a fast machine, and no sample may come twice.
        unseen = _repeated(problem, math.ceil((rounds + 5) * 20_000 / len(options.photos)))

        say(f"{cell}: {rounds} rounds")
        interference = Interference(cell.cpus)
        with ExitStack() as stack:
            field = {
                each: _enter(unseen if each is FIRST_EPOCH else problem, each, stack, choice)
                for each, choice in choices.items()
            }
            times = alternate(field, rounds)
        share = interference.share()

        sizes = [problem, _repeated(problem, GROWTH)]
        peaks = {}
        for kind in FORMATS if options.memory else ():
            say(f"{cell}: memory, from {kind}")
            peaks[kind] = [_peak(_packed(each, kind), ours) for each in sizes]
    entries = {
        each.name: Entry(each.title, each in options.loaders, str(choice), times[each])
        for each, choice in choices.items()
    }
    return Comparison(cell.batch, cell.threads, entries, peaks, share)
