"""Measures one cell: ommat against each peer at its best setting."""

from contextlib import ExitStack
from dataclasses import dataclass

from . import inference, machine
from .engines import OMMAT
from .interference import Interference
from .options import Options
from .plan import Cell, Engine, Setup
from .progress import say
from .rounds import Spread, alternate, ratio, spread
from .tuning import best_setting

# At batch 1, and at others. int8 has more contenders.
ROUNDS, INT8_ROUNDS = (24, 10), (12, 5)


@dataclass(frozen=True)
class Entry:
    title: str
    is_peer: bool
    setting: str
    past_isa: bool  # It ran on a wider instruction set than the one asked for.
    saturates: bool  # Its 16-bit sums of int8 products can, on this instruction set.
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
    fastest_unsaturated_peer: str | None
    interference: float  # The share of the CPUs' time that other programs took.


def _saturates(setup: Setup, engine: Engine) -> bool:
    held = setup.isa is not None and engine.obeys_isa
    risks = engine.int8 is not None and engine.int8.saturates
    return risks and (held or machine.int8_can_saturate())


def _fastest(entries: dict[str, Entry]) -> str | None:
    return min(entries, key=lambda name: entries[name].ratio.median, default=None)


def compare(setup: Setup, options: Options, cell: Cell) -> Comparison:
    engines = [*OMMAT[setup.precision], *options.peers]
    ommat = engines[0]
    settings = {each: best_setting(setup, each, cell, options.retune) for each in engines}
    rounds = options.rounds or (INT8_ROUNDS if ommat.int8 else ROUNDS)[cell.batch > 1]
    say(f"{cell}: {rounds} rounds")
    interference = Interference(cell.cpus)
    with ExitStack() as stack:
        field = {
            each: inference.enter(stack, setup, each, settings[each], cell) for each in engines
        }
        times = alternate(field, rounds)

    limited = setup.isa is not None and machine.has_avx512()
    entries = {
        each.key: Entry(
            title=each.title,
            is_peer=each.is_peer,
            setting=str(settings[each]),
            past_isa=limited and not each.obeys_isa,
            saturates=_saturates(setup, each),
            max_error=field[each].error,
            ms_per_image=spread(times[each]),
            ratio=ratio(times[each], times[ommat]),
            rounds_ms=times[each],
        )
        for each in engines
    }
    keys = [each.key for each in options.peers if each.is_rival]
    rivals = {key: entries[key] for key in keys if not entries[key].past_isa}
    unsaturated = {key: entry for key, entry in rivals.items() if not entry.saturates}
    return Comparison(
        cell.batch,
        cell.threads,
        entries,
        _fastest(rivals),
        _fastest(unsaturated),
        interference.share(),
    )
