"""A worker's Work: taking batches and dropping them."""

import numpy as np
from PIL import Image

from ..machine import resident_megabytes
from ..plan import SIDE, BenchError, Check, Memory
from .plan import BATCHES_A_RUN, MEAN, STD, Choice, Loader, Problem

SAMPLED_IMAGES = 256
TOLERANCE = 0.25  # Of the normalized values: crops are random, and no two loaders draw the same.


def _moments(images: list[np.ndarray]) -> np.ndarray:
    """Each channel's mean and deviation, of images [3, H, W]."""
    sparse = np.stack(images).astype(np.float64)
    return np.stack([sparse.mean((0, 2, 3)), sparse.std((0, 2, 3))])


def _expected(problem: Problem) -> np.ndarray:
    images = []
    for path in problem.photos[:: -(-len(problem.photos) // SAMPLED_IMAGES)]:
        with Image.open(path) as file:
            pixels = np.asarray(file.convert("RGB").resize((SIDE // 8,) * 2, Image.NEAREST))
        images.append(((pixels / 255 - MEAN) / STD).transpose(2, 0, 1))
    return _moments(images)


class Loading:
    def __init__(self, problem: Problem, loader: Loader, choice: Choice) -> None:
        self._problem = problem
        self._imports = resident_megabytes("VmRSS")
        self._batches = loader.start(problem, choice)
        self._error = self._compare()

    def run(self) -> None:
        for _ in range(BATCHES_A_RUN):
            next(self._batches)

    def check(self) -> Check:
        return Check(self._error, Memory(resident_megabytes("VmHWM"), self._imports))

    def _sample(self) -> np.ndarray:
        batch = np.asarray(next(self._batches))
        if (batch.shape, batch.dtype) != (
            (self._problem.cell.batch, 3, SIDE, SIDE),
            np.dtype(np.float32),
        ):
            raise BenchError(f"a batch is {batch.dtype} {list(batch.shape)}")
        return batch[:, :, ::8, ::8].copy()

    def _compare(self) -> float:
        images: list[np.ndarray] = []
        while len(images) < SAMPLED_IMAGES:
            images.extend(self._sample())
        error = float(np.abs(_moments(images) - _expected(self._problem)).max())
        if not error <= TOLERANCE:
            raise BenchError(f"a channel's mean or deviation is {error:.2g} from the photos' own")
        return error
