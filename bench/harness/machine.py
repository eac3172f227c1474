"""Describes this machine."""

import os
import platform
from pathlib import Path


def _cpuinfo() -> dict[str, str]:
    first = Path("/proc/cpuinfo").read_text().split("\n\n")[0]
    pairs = (line.partition(":") for line in first.splitlines())
    return {key.strip(): value.strip() for key, _, value in pairs}


def processor() -> str:
    # A virtual machine's model name is often vague, and Arm has none.
    info = _cpuinfo()
    keys = ("cpu family", "model", "CPU implementer", "CPU part")
    details = ", ".join(f"{key} {info[key]}" for key in keys if key in info)
    return f"{info.get('model name', platform.machine())} ({details})"


def _has_any(*flags: str) -> bool:
    return not set(flags).isdisjoint(_cpuinfo().get("flags", "").split())


def has_avx512() -> bool:
    return _has_any("avx512f")


def int8_can_saturate() -> bool:
    """On x86 without VNNI, the quickest product of bytes adds pairs of them in 16 bits."""
    return _has_any("ssse3") and not _has_any("avx_vnni", "avx512_vnni")


def resident_megabytes(field: str) -> float:
    """This process's VmRSS, or its peak, VmHWM."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def cores() -> tuple[int, ...]:
    """One hardware thread of each core that this process may use."""
    first_of_core: dict[str, int] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        first_of_core.setdefault(siblings.read_text() if siblings.exists() else str(cpu), cpu)
    return tuple(first_of_core.values())
