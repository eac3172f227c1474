"""Measures one cell: ommat against each peer at its best setting."""

from contextlib import ExitStack
from dataclasses import dataclass

from . import inference, machine
from .engines import OMMAT
from .interference import Interference
from .options import Options
from .plan import Cell, Setup
from .progress import say
from .rounds import Spread, alternate, ratio, spread
from .tuning import best_setting


@dataclass(frozen=True)
class Entry:
    title: str
    setting: str
    past_isa: bool  # It ran on a wider instruction set than the one asked for.
    max_error: float
    ms_per_image: Spread
    ratio: Spread  # Its time over ommat's.
    rounds_ms: list[float]


@dataclass(frozen=True)
class Comparison:
    batch: int
    threads: int
    contenders: dict[str, Entry]
    fastest_peer: str | None  # None if no peer kept to the instruction set.
    interference: float  # The share of the CPUs' time that other programs took.


def compare(setup: Setup, options: Options, cell: Cell) -> Comparison:
    engines = [OMMAT, *options.peers]
    settings = {each: best_setting(setup, each, cell, options.retune) for each in engines}
    rounds = options.rounds or (24 if cell.batch == 1 else 10)
    say(f"{cell}: {rounds} rounds")
    interference = Interference(cell.cpus)
    with ExitStack() as stack:
        field = {
            each: inference.enter(stack, setup, each, settings[each], cell) for each in engines
        }
        times = alternate(field, rounds)

    limited = setup.isa is not None and machine.has_avx512()
    entries = {
        each.name: Entry(
            title=each.title,
            setting=str(settings[each]),
            past_isa=limited and not each.obeys_isa,
            max_error=field[each].error,
            ms_per_image=spread(times[each]),
            ratio=ratio(times[each], times[OMMAT]),
            rounds_ms=times[each],
        )
        for each in engines
    }
    rivals = [peer.name for peer in options.peers if not entries[peer.name].past_isa]
    fastest = min(rivals, key=lambda name: entries[name].ratio.median, default=None)
    return Comparison(cell.batch, cell.threads, entries, fastest, interference.share())
