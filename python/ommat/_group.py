"""The ranks of an MPI job."""

import atexit
import functools
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import ParamSpec, TypeVar

from . import _core, _device
from ._tensor import Operand, Tensor
from .errors import CancelledError, Error

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(frozen=True)
class Group:
    """What `join` gives. Every rank makes the same calls with it, from the main thread."""

    rank: int
    ranks: int
    threads: int  # This rank's share of its cores.

    def sum(self, x: Operand) -> Tensor:
        """The sum of x over the ranks. It is an op: it has derivatives, and can be compiled."""
        return _core.ops["group_sum"](x)


def collective(task: Callable[P, R]) -> Callable[P, R]:
    """Has the other ranks raise too, if task does before the library has seen its group."""

    @functools.wraps(task)
    def together(*args: P.args, **kwargs: P.kwargs) -> R:
        calls = _core.group_calls()
        try:
            return task(*args, **kwargs)
        except BaseException as error:
            if isinstance(kwargs.get("group"), Group) and _core.group_calls() == calls:
                _core.fail(_text_of(error))
            raise

    return together


def _text_of(error: BaseException) -> bytes:
    return repr(error).encode(errors="replace")


def _leave(process: int) -> None:
    if os.getpid() != process:
        return
    uncaught = getattr(sys, "last_value", None)
    try:
        _core.leave(None if uncaught is None else _text_of(uncaught))
    except Error as error:
        if uncaught is None:
            if not isinstance(error, CancelledError):
                print(f"ommat: {error}", file=sys.stderr, flush=True)
            sys.stdout.flush()
            os._exit(1)  # The one way for an exit handler to make the launcher end the job.


@functools.cache
def join() -> Group:
    """Joins the job that mpirun or srun started, until the process ends. Without one, the group is
    this process alone.

    Call it before loading a model: unless threads have been set, it shares out the cores.
    """
    group = Group(*_core.join())
    if group.ranks > 1:
        atexit.register(_leave, os.getpid())
        device, threads, precision = _device.resolve(None, None, None)
        _device.set_device(device, threads=threads or group.threads, precision=precision)
    return group
