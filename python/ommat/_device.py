"""Where ops run."""

import itertools

from . import _core
from ._arguments import positive

Device = tuple[str, int, str | None]

_default: Device = ("cpu", 0, None)


def set_device(
    device: str = "cpu", *, threads: int | None = None, precision: str | None = None
) -> None:
    """Sets the process's default, for ops and for what is compiled or loaded afterwards.

    device is one of `devices()`, or "vulkan". threads defaults to one for each core allowed.
    precision is "f32", "bf16" or "f16".
    """
    global _default
    chosen = (device, int(positive("threads", threads)), precision)
    _core.set_device(chosen)
    _default = chosen


def devices() -> list[str]:
    """This machine's: "cpu", "reference", and "vulkan:N" for each GPU."""
    names = map(_core.device_name, itertools.count())
    return list(map(str, itertools.takewhile(bool, names)))


def resolve(device: str | None, threads: int | None, precision: str | None) -> Device:
    return (
        _default[0] if device is None else device,
        int(positive("threads", threads)) or _default[1],
        _default[2] if precision is None and device is None else precision,
    )
