"""Notices other programs that use the benchmark's CPUs. Other virtual machines stay unseen."""

import os
import time
from pathlib import Path

NOTABLE_SHARE = 0.1


def _busy_seconds(cpus: tuple[int, ...]) -> float:
    names = {f"cpu{cpu}" for cpu in cpus}
    rows = (line.split() for line in Path("/proc/stat").read_text().splitlines())
    ticks = sum(int(field) for row in rows if row[0] in names for field in row[1:4])
    return ticks / os.sysconf("SC_CLK_TCK")  # User, nice and system time.


def _others_seconds(cpus: tuple[int, ...]) -> float:
    ours = os.times()
    return _busy_seconds(cpus) - ours.children_user - ours.children_system


class Interference:
    def __init__(self, cpus: tuple[int, ...]) -> None:
        self._cpus = cpus
        self._start = time.monotonic()
        self._others_at_start = _others_seconds(cpus)

    def share(self) -> float:
        """Of the CPUs' time since creation. Workers count as ours only once they have ended."""
        available = (time.monotonic() - self._start) * len(self._cpus)
        return max(0.0, (_others_seconds(self._cpus) - self._others_at_start) / available)
