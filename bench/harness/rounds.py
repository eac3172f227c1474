"""Alternates contenders, and sums up their times."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from .contender import Contender

CHEAP_RUN_SECONDS = 0.4

Key = TypeVar("Key")


@dataclass(frozen=True)
class Spread:
    low: float  # The first quartile.
    median: float
    high: float  # The third.


def spread(values: Sequence[float]) -> Spread:
    return Spread(*statistics.quantiles(values, n=4, method="inclusive"))


def ratio(numerators: Sequence[float], denominators: Sequence[float]) -> Spread:
    """Of times from the same round, which met much the same machine."""
    return spread([a / b for a, b in zip(numerators, denominators, strict=True)])


def orders(keys: list[Key], rounds: int) -> Iterator[list[Key]]:
    """Each round starts one further on, and each full rotation changes direction."""
    for i in range(rounds):
        rotations, first = divmod(i, len(keys))
        order = keys[first:] + keys[:first]
        yield order[::-1] if rotations % 2 else order


def alternate(contenders: Mapping[Key, Contender], rounds: int) -> dict[Key, list[float]]:
    """Milliseconds per image, round by round."""
    warm_up = min(each.run_seconds for each in contenders.values()) < CHEAP_RUN_SECONDS
    times: dict[Key, list[float]] = {key: [] for key in contenders}
    for order in orders(list(contenders), rounds):
        for key in order:
            times[key].append(contenders[key].turn(warm_up))
    return times
