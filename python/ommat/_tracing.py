"""What a trace depends on besides its arguments, so that it is made again when that changes."""

import threading
from collections.abc import Hashable
from typing import Protocol

from . import _core


class Watched(Protocol):
    def _fingerprint(self) -> Hashable: ...


Guards = dict[int, tuple[Watched, Hashable]]


class _Trace(threading.local):
    guards: Guards | None = None
    layer = ""


trace = _Trace()


def watch(thing: Watched) -> None:
    """Notes thing as it was when the trace first met it."""
    if trace.guards is not None and id(thing) not in trace.guards:
        trace.guards[id(thing)] = thing, thing._fingerprint()


def hold(guards: Guards) -> bool:
    return all(thing._fingerprint() == was for thing, was in list(guards.values()))


def refuse_in_trace(what: str) -> None:
    if _core.is_tracing():
        raise RuntimeError(f"{what} would happen only while tracing: do it outside the function")


def refuse_in_derivative(what: str) -> None:
    if _core.is_differentiating():
        raise RuntimeError(f"{what} would cut the derivative around it: do it before or after")
