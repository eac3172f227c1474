"""What each rank runs. Rank 0 prints the median seconds of a steady step."""

import json
import os
import statistics
import sys
import time
from itertools import pairwise
from pathlib import Path
from typing import Any

from ..plan import SIDE
from ..training.plan import MOMENTUM, WEIGHT_DECAY

WARM_UP_STEPS, TIMED_STEPS = 2, 4
CLASSES, RATE = 1000, 1e-4
RANK = int(os.environ.get("OMPI_COMM_WORLD_RANK", "0"))


def ommat(folder: Path, batch: int, settings: dict[str, Any]) -> list[float]:
    """All of `ommat train`'s step, with its reading and augmenting of JPEG files."""
    import ommat as om

    group = om.join()
    ends: list[float] = []

    def note(_: object) -> None:
        ends.append(time.monotonic())

    model = om.create("resnet50", threads=1)
    recipe: dict[str, Any] = {"optimizer": "sgd", "lr": RATE, "holdout": 0, "overwrite": True}
    data = om.Dataset(folder / f"{group.ranks}.txt", classes=folder / "classes.txt")
    om.train(
        model,
        data,
        folder / "out",
        epochs=1,
        batch=batch,
        group=group,
        on_progress=note,
        **recipe,
        **settings,
    )
    return ends


def pytorch(folder: Path, batch: int, settings: dict[str, Any]) -> list[float]:
    """On a batch that is in memory already."""
    import timm
    import torch

    torch.set_flush_denormal(True)
    torch.set_num_threads(1)
    ranks = int(os.environ["OMPI_COMM_WORLD_SIZE"])
    meeting = (folder / f"meeting-{os.getppid()}").as_uri()
    torch.distributed.init_process_group("gloo", meeting, world_size=ranks, rank=RANK)
    network = timm.create_model("resnet50", zero_init_last=False).to(
        memory_format=torch.channels_last
    )
    network = torch.nn.parallel.DistributedDataParallel(
        network, gradient_as_bucket_view=True, static_graph=True
    )
    optimizer = torch.optim.SGD(
        network.parameters(), RATE, MOMENTUM, weight_decay=WEIGHT_DECAY, nesterov=True, fused=True
    )
    images = torch.randn(batch, 3, SIDE, SIDE).contiguous(memory_format=torch.channels_last)
    labels = torch.randint(CLASSES, [batch])
    ends = []
    for _ in range(WARM_UP_STEPS + TIMED_STEPS):
        torch.nn.functional.cross_entropy(network(images), labels).backward()
        optimizer.step()
        optimizer.zero_grad(set_to_none=True)
        ends.append(time.monotonic())
    torch.distributed.destroy_process_group()
    return ends


if __name__ == "__main__":
    engine, folder, batch, settings = sys.argv[1:]
    ends = {"ommat": ommat, "pytorch": pytorch}[engine](
        Path(folder), int(batch), json.loads(settings)
    )
    if RANK == 0:
        print(statistics.median(b - a for a, b in pairwise(ends[WARM_UP_STEPS - 1 :])))
