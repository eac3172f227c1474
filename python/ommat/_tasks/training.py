"""om.train and om.evaluate."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from .. import _core
from .._arguments import Path, choice, encoded_path, positive, texts
from .._group import Group, collective
from .._model import Model
from ..errors import ArgumentError
from .job import Data, check_model, job, log, open_data, open_splits, speaks


@dataclass(frozen=True)
class Progress:
    """The progress of one pass over the data, after a batch."""

    epoch: int
    epochs: int
    done: int
    total: int
    loss: float
    images_per_second: float
    data_wait_share: float
    seconds_left: float  # Of the whole call.
    evaluating: bool


@dataclass(frozen=True)
class Epoch:
    """Accuracies run from 0 to 1. The validation figures are NaN without such data."""

    epoch: int
    epochs: int
    loss: float
    top1: float
    val_loss: float
    val_top1: float
    rate: float  # The learning rate of the last step.
    images_per_second: float
    data_wait_share: float


@dataclass(frozen=True)
class Scores:
    """Of count samples: the accuracies, from 0 to 1, and the mean cross-entropy."""

    count: int
    top1: float
    top5: float
    loss: float


def _progress_to(listener: Callable[[Progress], object] | None) -> Callable[..., object] | None:
    def report(*fields: Any) -> None:
        if listener:
            listener(replace(Progress(*fields), evaluating=bool(fields[-1])))

    return report


def _sign(wish: bool | None) -> int:
    return 0 if wish is None else 1 if wish else -1


@collective
def train(
    model: Model,
    data: Data,
    out: Path,
    *,
    val: Data | None = None,
    holdout: float | None = None,
    epochs: int | None = None,
    batch: int | None = None,
    lr: float | None = None,
    optimizer: str | None = None,
    weight_decay: float | None = None,
    label_smoothing: float | None = None,
    freeze: str | Iterable[str] = (),
    batch_norm: str = "auto",
    seed: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    checkpoint_every: float | None = None,
    min_crop: float | None = None,
    mirror: bool | None = None,
    rotate: float = 0.0,
    color_jitter: float = 0.0,
    erase: float = 0.0,
    mixup: float = 0.0,
    cutmix: float = 0.0,
    group: Group | None = None,
    accumulate: int | None = None,
    sync_batch_norm: bool | None = None,
    wire: str | None = None,
    on_epoch: Callable[[Epoch], object] | None = None,
    on_progress: Callable[[Progress], object] | None = None,
) -> list[Epoch]:
    """Trains model in place, as `ommat train` does, and returns the epochs that it ran.

    The folder out gets checkpoints, and at the end the model and a report. A setting left at None
    is chosen to suit the model and the data. Ctrl-C, or an exception in a callback, saves a
    checkpoint to resume from, and is then raised.

    With a group from `join`, batch is each rank's, and all ranks end with the same model.
    """
    check_model(model)
    if (resume and overwrite) or (val is not None and holdout is not None):
        raise ArgumentError("give one of resume and overwrite, and one of val and holdout")
    history: list[Epoch] = []

    def finish_epoch(*fields: Any) -> None:
        history.append(Epoch(*fields))
        if speaks(group):
            log.info("%s", history[-1])
        if on_epoch:
            on_epoch(history[-1])

    settings = (
        encoded_path("out", out),
        (positive("min_crop", min_crop), _sign(mirror), rotate, color_jitter, erase, mixup, cutmix),
        seed,
        weight_decay,
        label_smoothing,
        holdout,
        positive("lr", lr),
        positive("checkpoint_every", checkpoint_every),
        positive("epochs", epochs),
        positive("batch", batch),
        0 if optimizer is None else choice("optimizer", optimizer, {"adamw": 1, "sgd": 2}),
        1 if resume else 2 if overwrite else 0,
        choice("batch_norm", batch_norm, {"update": -1, "auto": 0, "keep": 1}),
        positive("accumulate", accumulate),
        _sign(sync_batch_norm),
        0 if wire is None else choice("wire", wire, {"f32": 1, "bf16": 2}),
    )
    splits = open_splits(data, val) if holdout is None else [open_data(data, "train")]
    listeners = {"epoch": finish_epoch, "progress": _progress_to(on_progress)}
    try:
        with model._frozen_as_its_module():
            for part in texts(freeze):
                model._native.freeze(part)
            _core.train(job(model, splits, group, **listeners), *settings)
    finally:
        model._refresh()
    return history


@collective
def evaluate(
    model: Model,
    data: Data,
    *,
    split: str = "val",
    batch: int | None = None,
    group: Group | None = None,
    on_progress: Callable[[Progress], object] | None = None,
) -> Scores:
    """Scores a classifier, as `ommat eval` does. Of data with splits: "val", "train" or "all"."""
    check_model(model)
    work = job(model, [open_data(data, split)], group, progress=_progress_to(on_progress))
    return Scores(*_core.evaluate(work, int(positive("batch", batch))))
