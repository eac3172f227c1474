"""The same pipeline three times: decode, random crop, bilinear resize, mirror, normalize."""

import itertools
import random
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..plan import SIDE
from ..process import end_with_parent
from .plan import MEAN, STD, Batches, Choice, Loader, Problem


def _ommat(problem: Problem, choice: Choice) -> Batches:
    from binding.library import Library
    from binding.pipeline import FILL, Pipeline

    pipeline = Pipeline.for_training(
        Library(problem.build_dir),
        problem.data,
        batch_size=problem.cell.batch,
        threads=choice.workers,
        last_batch=FILL,
    )
    while True:
        yield from map(lambda batch: batch.arrays[0], pipeline.epoch())  # noqa: C417


def _shuffled(count: int) -> Iterator[int]:
    """Without end, so that no worker is ever restarted."""
    for epoch in itertools.count():
        yield from random.Random(epoch).sample(range(count), count)


def _torchvision(problem: Problem, choice: Choice) -> Batches:
    import torch
    from torchvision import io, transforms
    from torchvision.datasets.folder import pil_loader
    from torchvision.transforms import v2

    def decode(path: Path) -> Any:
        return io.decode_image(str(path), io.ImageReadMode.RGB)

    kind, read = (transforms, pil_loader) if choice.way == "Pillow" else (v2, decode)
    transform = kind.Compose(
        [
            kind.RandomResizedCrop(SIDE, antialias=True),
            kind.RandomHorizontalFlip(),
            transforms.ToTensor() if kind is transforms else v2.ToDtype(torch.float32, scale=True),
            kind.Normalize(MEAN, STD, inplace=True),
        ]
    )

    class Photos(torch.utils.data.Dataset):
        def __getitem__(self, index: int) -> tuple[Any, int]:
            return transform(read(problem.photos[index])), 0

    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", "This DataLoader will create")  # More workers than cores.
    loader = torch.utils.data.DataLoader(
        Photos(),
        batch_size=problem.cell.batch,
        sampler=_shuffled(len(problem.photos)),
        num_workers=choice.workers,
        multiprocessing_context="fork",
        worker_init_fn=lambda _: end_with_parent(),
    )
    return (images for images, _ in loader)


def _dali(problem: Problem, choice: Choice) -> Batches:
    from nvidia.dali import fn, pipeline_def, types

    @pipeline_def(batch_size=problem.cell.batch, num_threads=choice.workers, device_id=None, seed=1)
    def training() -> Any:
        names = [str(photo) for photo in problem.photos]
        files, labels = fn.readers.file(files=names, shuffle_after_epoch=True)
        images = fn.decoders.image_random_crop(files, device="cpu", output_type=types.RGB)
        images = fn.resize(images, size=(SIDE, SIDE), interp_type=types.INTERP_TRIANGULAR)
        arrays = fn.crop_mirror_normalize(
            images,
            mirror=fn.random.coin_flip(),
            mean=[255 * each for each in MEAN],
            std=[255 * each for each in STD],
            output_layout=choice.way,
        )
        return arrays, labels

    pipeline = training()
    pipeline.build()
    while True:
        yield _TensorList(pipeline.run()[0])


class _TensorList:
    """DALI's batch, which is copied into one array only if NumPy asks: never while timed."""

    def __init__(self, samples: Any) -> None:
        self._samples = samples

    def __array__(self, *_: Any, **__: Any) -> Any:
        array = self._samples.as_array()
        return array.transpose(0, 3, 1, 2) if self._samples.layout() == "HWC" else array


OMMAT = Loader("ommat", "ommat", ("NHWC",), _ommat)
PEERS = {
    "torchvision": Loader("torchvision", "torchvision", ("Pillow", "v2 on tensors"), _torchvision),
    "dali": Loader("nvidia-dali-cuda120", "DALI", ("CHW", "HWC"), _dali),
}
