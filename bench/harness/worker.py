"""A process that holds one engine and runs it on request. Its argument is a socket's descriptor.

The driver sends a function that returns the Work, and then any number of counts of runs; each count
is answered by a Turn.
"""

import sys
import time
from multiprocessing.connection import Connection

from binding.library import Error

from .plan import BenchError, Turn, Work
from .process import end_with_parent


def serve(driver: Connection) -> None:
    work: Work = driver.recv()()
    while True:
        runs: int = driver.recv()
        start = time.monotonic()
        for _ in range(runs):
            work.run()
        driver.send(Turn(start, time.monotonic(), work.check()))


def main() -> None:
    end_with_parent()
    driver = Connection(int(sys.argv[1]))
    try:
        serve(driver)
    except (BenchError, Error) as error:
        driver.send(BenchError(str(error)))


if __name__ == "__main__":
    main()
