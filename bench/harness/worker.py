"""A process that holds one engine and runs it on request. Its argument is a socket's descriptor.

The driver sends a function that returns the Work, and then any number of counts of runs; each count
is answered by a Turn.
"""

import ctypes
import signal
import sys
import time
from multiprocessing.connection import Connection

from binding.library import Error

from .plan import BenchError, Turn, Work

PR_SET_PDEATHSIG = 1


def serve(driver: Connection) -> None:
    work: Work = driver.recv()()
    while True:
        runs: int = driver.recv()
        start = time.monotonic()
        for _ in range(runs):
            work.run()
        driver.send(Turn(start, time.monotonic(), work.check()))


def main() -> None:
    # A stopped process would never notice that its driver had been killed.
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    driver = Connection(int(sys.argv[1]))
    try:
        serve(driver)
    except (BenchError, Error) as error:
        driver.send(BenchError(str(error)))


if __name__ == "__main__":
    main()
