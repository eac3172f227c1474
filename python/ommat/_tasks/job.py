"""What the jobs share: their data, and how they report."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from .. import _core
from .._arguments import Path, choice, optional_path, paths
from .._group import Group
from .._model import Model

log = logging.getLogger("ommat")


@dataclass(frozen=True)
class Dataset:
    """Image folders, file lists or record files, with the options to read them by.

    classes is a file that names numbered labels, root where a list's paths start, and index DALI's
    or MXNet's index files. With skip_bad, a corrupt sample is logged and left out.
    """

    paths: Path | Sequence[Path]
    _: KW_ONLY
    classes: Path | None = None
    root: Path | None = None
    index: Path | Sequence[Path] = ()
    image_key: str | None = None
    label_key: str | None = None
    skip_bad: bool = False


Data = Dataset | Path | Sequence[Path]


def open_data(data: Data, split: str, *, indexed: bool = True) -> _core.Dataset:
    if not isinstance(data, Dataset):
        data = Dataset(data)
    opened = _core.Dataset(
        paths("data", data.paths),
        index_files=paths("index", data.index if indexed else ()),
        split=choice("split", split, {"all": 0, "train": 1, "val": 2}),
        image_key=data.image_key,
        label_key=data.label_key,
        classes_file=optional_path("classes", data.classes),
        file_root=optional_path("root", data.root),
        on_bad=(lambda message: log.warning("skipped %s", message)) if data.skip_bad else None,
    )
    if (info := opened.describe())["left_out"]:
        log.warning("left out %(left_out)d; the first is %(first_left_out)s", info)
    return opened


def open_splits(data: Data, val: Data | None) -> list[_core.Dataset]:
    """The training data, and then val or else data's own validation split, if it has one."""
    training = open_data(data, "train")
    if val is not None:
        return [training, open_data(val, "val")]
    if training.describe()["has_validation"]:
        return [training, open_data(data, "val", indexed=False)]
    return [training]


def speaks(group: Group | None) -> bool:
    if not isinstance(group, Group | None):
        raise TypeError(f"a group comes from om.join(), and is no {type(group).__name__}")
    return group is None or group.rank == 0


def job(
    model: Model,
    data: Iterable[_core.Dataset],
    group: Group | None = None,
    **listeners: Callable[..., object] | None,
) -> tuple[Any, ...]:
    logs = speaks(group)

    def hear(kind: str, *fields: Any) -> None:
        if kind == "note" and logs:
            log.warning("%s", *fields)
        elif listener := listeners.get(kind):
            listener(*fields)

    return hear, group is not None, model._native, *data


def check_model(model: object) -> None:
    if not isinstance(model, Model):
        raise TypeError(
            f"this takes a Model from om.load or om.create, not a {type(model).__name__}"
        )
    if _core.is_recording():
        raise RuntimeError("this cannot run inside a derivative or a compiled function")
