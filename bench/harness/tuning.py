"""Finds a peer's fastest setting for a cell, and remembers it."""

import statistics
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from importlib.metadata import version
from pathlib import Path

from . import cache, inference, machine
from .contender import Contender
from .interference import NOTABLE_SHARE, Interference
from .plan import Cell, Engine, Setting, Setup
from .progress import say
from .rounds import Key, alternate, ratio

# Each stage plays its rounds, and then drops the settings that trail the best by its margin.
STAGES = ((3, 1.15), (3, 1.05), (4, 1.0))
BATCH_1_ROUNDS_FACTOR = 2


def relative_times(times: dict[Key, list[float]]) -> dict[Key, float]:
    """1 for the fastest."""
    typical = [statistics.geometric_mean(turns) for turns in zip(*times.values(), strict=True)]
    scores = {setting: ratio(turns, typical).median for setting, turns in times.items()}
    return {setting: score / min(scores.values()) for setting, score in scores.items()}


def race(
    title: str, cell: Cell, settings: list[Key], enter: Callable[[ExitStack, Key], Contender]
) -> Key:
    say(f"{cell}: trying {len(settings)} settings of {title}")
    factor = BATCH_1_ROUNDS_FACTOR if cell.batch == 1 else 1
    with ExitStack() as stack:
        field = {each: enter(stack, each) for each in settings}
        times: dict[Key, list[float]] = {each: [] for each in settings}
        scores: dict[Key, float] = {}
        for rounds, margin in STAGES:
            for setting, turns in alternate(field, rounds * factor).items():
                times[setting] += turns
            scores |= relative_times({each: times[each] for each in field})
            field = {each: field[each] for each in field if scores[each] <= margin}
            if len(field) == 1:
                break
    for setting in sorted(settings, key=scores.__getitem__):
        say(f"  {scores[setting]:.2f}  {setting}")
    return next(iter(field))


def remembered(
    note: Path, cell: Cell, settings: list[Key], find: Callable[[], Key], retune: bool
) -> Key:
    if note.exists() and not retune:
        return {str(each): each for each in settings}[note.read_text()]

    interference = Interference(cell.cpus)
    best = find()
    # A busy machine favours other settings, which would handicap the peer in later runs.
    if (share := interference.share()) > NOTABLE_SHARE:
        say(f"  not remembered: other programs took {share:.0%} of the CPUs' time")
    else:
        with cache.writing(note) as temporary:
            temporary.write_text(str(best))
    return best


def best_setting(setup: Setup, engine: Engine, cell: Cell, retune: bool) -> Setting:
    settings = engine.settings(cell)
    if len(settings) == 1:
        return settings[0]

    def enter(stack: ExitStack, setting: Setting) -> Contender:
        return inference.enter(stack, setup, engine, setting, cell)

    case = [version(engine.name), machine.processor(), setup.isa, str(cell), settings]
    if setup.precision != "f32":
        case += [setup.precision, engine.int8.kernels if engine.int8 else None]
    if setup.device != "cpu":
        case.append(setup.device)
    key = cache.digest(*case)
    note = setup.exports / f"setting-{engine.name}-{key}.txt"
    return remembered(
        note, cell, settings, partial(race, engine.title, cell, settings, enter), retune
    )
