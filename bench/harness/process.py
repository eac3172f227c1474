"""Starts, pauses and ends child processes."""

import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing import Pipe, get_context

from .plan import BenchError, Turn, Work

PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36


def end_with_parent() -> None:
    """A stopped process would never notice that its parent had been killed."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


@contextmanager
def pinned(cpus: tuple[int, ...]) -> Iterator[None]:
    """Children started in this block are held to cpus from their first instruction."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cpus)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def _print_to_stderr() -> None:
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())


def run_apart(function: Callable[[], None]) -> None:
    """In a process of its own, so that PyTorch's threads and memory go when it is done."""
    with ProcessPoolExecutor(1, get_context("spawn"), _print_to_stderr) as pool:
        pool.submit(function).result()


class Worker:
    """The driver's end of worker.py. Processes that the worker starts pause and end with it."""

    def __init__(
        self,
        title: str,
        cpus: tuple[int, ...],
        variables: dict[str, str],
        start: Callable[[], Work],
    ) -> None:
        self._title = title
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)  # Their CPU time then counts as ours.
        self._channel, theirs = Pipe()
        with theirs, pinned(cpus):
            self._process = subprocess.Popen(
                [sys.executable, "-m", f"{__package__}.worker", str(theirs.fileno())],
                env=variables,
                pass_fds=[theirs.fileno()],
                stdout=sys.stderr,
                start_new_session=True,  # Or else the shell's job control would wake it.
            )
        self._channel.send(start)

    def request(self, runs: int) -> None:
        try:
            self._channel.send(runs)
        except OSError:
            raise self._died() from None

    def answer(self) -> Turn:
        try:
            answer: Turn | BenchError = self._channel.recv()
        except (EOFError, OSError):
            raise self._died() from None
        if isinstance(answer, BenchError):
            raise BenchError(f"{self._title}: {answer}")
        return answer

    def pause(self) -> None:
        """Returns once all its threads have stopped."""
        os.killpg(self._process.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, self._process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)

    def resume(self) -> None:
        os.killpg(self._process.pid, signal.SIGCONT)

    def close(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        with suppress(ChildProcessError):
            while True:
                os.waitpid(-self._process.pid, 0)
        self._channel.close()

    def _died(self) -> BenchError:
        return BenchError(f"{self._title}: its process ended with status {self._process.wait()}")
