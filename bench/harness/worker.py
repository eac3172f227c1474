"""A process that holds one engine and runs it on request. Its argument is a socket's descriptor.

The driver sends a Job, and then any number of counts of runs; each count is answered by a Turn.
"""

import ctypes
import signal
import sys
import time
from multiprocessing.connection import Connection

import numpy as np

from .plan import BenchError, Job, Turn

PR_SET_PDEATHSIG = 1


def serve(driver: Connection) -> None:
    job: Job = driver.recv()
    share = slice(job.images.start, job.images.stop)
    images = np.load(job.setup.inputs, mmap_mode="r")[share].copy()
    expected = np.load(job.setup.logits)[share]
    calls = np.split(images, len(images) // job.images_per_call)
    network = job.engine.load(job)

    while True:
        runs: int = driver.recv()
        start = time.monotonic()
        for _ in range(runs):
            outputs = [network(call) for call in calls]
        end = time.monotonic()
        logits = np.concatenate(outputs).reshape(expected.shape)
        driver.send(Turn(start, end, float(np.abs(logits - expected).max())))


def main() -> None:
    # A stopped process would never notice that its driver had been killed.
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    driver = Connection(int(sys.argv[1]))
    try:
        serve(driver)
    except BenchError as error:
        driver.send(error)


if __name__ == "__main__":
    main()
