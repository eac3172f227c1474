"""Measures one cell: every contender's time, and its peak memory."""

from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .. import environment, model
from ..contender import Contender
from ..environment import FRUGAL_MALLOC, GENEROUS_MALLOC
from ..interference import Interference
from ..options import Options
from ..plan import BenchError, Cell, Memory, Work
from ..prepare import locate
from ..process import Worker, run_apart
from ..progress import say
from ..rounds import alternate
from .plan import Entrant, Problem

ROUNDS = 5


@dataclass(frozen=True)
class Entry:
    title: str
    is_peer: bool
    is_eager: bool
    error: float
    rounds_ms: list[float]  # Per image.
    timed_memory: Memory
    least_memory: Memory | None  # For PyTorch, the lesser of that and a frugal malloc's.


@dataclass(frozen=True)
class Comparison:
    batch: int
    threads: int
    contenders: dict[str, Entry]
    interference: float  # The share of the CPUs' time that other programs took.


def _export(problem: Problem, photos: list[Path], count: int, size: int) -> None:
    from .export import export

    export(problem, photos, count, size)


def _measure_autocast(problem: Problem) -> None:
    from .export import measure_autocast

    measure_autocast(problem)


def _work(problem: Problem, entrant: Entrant) -> Work:
    from .work import Training

    return Training(problem, entrant)


def _prepare(options: Options, cell: Cell) -> Problem:
    setup = locate(options)
    if not model.is_timm(setup.model_dir / "config.json"):
        raise BenchError(f"{options.model}: --mode {options.mode} needs one of timm's ResNets")
    folder = setup.samples / f"batch-{cell.batch}-size-{options.size}"
    problem = Problem(options.mode, setup, folder, cell.threads)
    if not problem.expected.exists():
        run_apart(partial(_export, problem, options.photos, cell.batch, options.size))
    if setup.precision == "bf16" and not problem.autocast_distances.exists():
        run_apart(partial(_measure_autocast, problem))
    return problem


def _memory(contender: Contender) -> Memory:
    assert contender.memory
    return contender.memory


def compare(options: Options, cell: Cell) -> Comparison:
    problem = _prepare(options, cell)

    def enter(stack: ExitStack, entrant: Entrant, peers_malloc: dict[str, str]) -> Contender:
        malloc = peers_malloc if entrant.is_peer else {}
        variables = environment.for_worker(cell.threads, malloc, uses_openmp=entrant.is_peer)
        variables["TORCHINDUCTOR_CACHE_DIR"] = str(options.cache_dir / "inductor")
        variables["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # Leaves no helper processes running.
        worker = Worker(entrant.title, cell.cpus, variables, partial(_work, problem, entrant))
        contender = Contender(cell.batch, [stack.enter_context(closing(worker))])
        say(f"  {entrant.name}: {contender.run_seconds:.2f} s, {_memory(contender).peak:.0f} MB")
        return contender

    rounds = options.rounds or ROUNDS
    say(f"{cell}: starting the contenders")
    interference = Interference(cell.cpus)
    with ExitStack() as stack:
        field = {each.name: enter(stack, each, GENEROUS_MALLOC) for each in options.entrants}
        say(f"{cell}: {rounds} rounds")
        times = alternate(field, rounds)
    share = interference.share()

    entries = {}
    for each in options.entrants:
        timed = _memory(field[each.name])
        least = None if each.is_peer else timed
        if each.is_peer and options.frugal:
            say(f"{cell}: {each.name} again, with a frugal malloc")
            with ExitStack() as stack:
                frugal = _memory(enter(stack, each, FRUGAL_MALLOC))
            least = min(timed, frugal, key=lambda memory: memory.peak)
        error, rounds_ms = field[each.name].error, times[each.name]
        entries[each.name] = Entry(
            each.title, each.is_peer, each.is_eager, error, rounds_ms, timed, least
        )
    return Comparison(cell.batch, cell.threads, entries, share)
