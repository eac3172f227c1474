"""Data that Python code supplies."""

import functools
import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, overload

from .. import _pipeline_arguments as check
from .._pipeline_graph import Channels, DataNode, Input
from .._pipeline_sources import Source
from ..types import DALIDataType

_CALLER = "fn.external_source"
_HINTS = {"cuda_stream", "no_copy", "parallel", "prefetch_queue_depth", "use_copy_kernel"}
_CYCLES = {None: "no", False: "no", "no": "no", True: "quiet", "quiet": "quiet", "raise": "raise"}

Supplier = Callable[..., object] | Iterable[object] | None


def _iterating(source: Any, cycle: str) -> Callable[[], Iterator[Any]] | None:
    """What starts an iterable or a generator function; None for anything else that is allowed."""
    if inspect.isgeneratorfunction(source):
        return functools.partial(source)
    if isinstance(source, Iterable) or hasattr(source, "__getitem__"):
        if inspect.isgenerator(source) and cycle != "no":
            raise TypeError(f"{_CALLER}: a generator cannot cycle: give its function instead")
        return functools.partial(iter, source)
    if source is not None and not callable(source):
        raise TypeError(f"{_CALLER}: source must be callable or iterable, not {source!r}")
    if cycle != "no":
        raise ValueError(f"{_CALLER}: cycle needs an iterable or a generator function")
    return None


def _for_each(name: str, value: Any, kind: type, count: int) -> tuple[Any, ...]:
    values = tuple(value) if isinstance(value, list | tuple) else (value,) * count
    if len(values) != count or not all(each is None or isinstance(each, kind) for each in values):
        raise TypeError(f"{_CALLER}: {name} must be a {kind.__name__}, or one for each output")
    return values


@overload
def external_source(
    source: Supplier = None, num_outputs: None = None, **options: Any
) -> DataNode: ...
@overload
def external_source(source: Supplier, num_outputs: int, **options: Any) -> list[DataNode]: ...
def external_source(
    source: Supplier = None,
    num_outputs: int | None = None,
    *,
    batch: bool = True,
    batch_info: bool | None = False,
    cycle: bool | str | None = None,
    name: str | None = None,
    layout: str | Sequence[str] | None = None,
    dtype: DALIDataType | Sequence[DALIDataType] | None = None,
    ndim: int | Sequence[int] | None = None,
    **hints: Any,
) -> DataNode | list[DataNode]:
    """Batches, or with `batch=False` samples, from a function or an iterable.

    A function may take the batch's number, its `BatchInfo` or the `SampleInfo`, and ends the epoch
    by raising StopIteration. `cycle` starts an iterable again: "quiet" at once, and "raise" in the
    next epoch. Without a source, `Pipeline.feed_input` gives the batches. The data is copied.
    """
    check.check_hints(_CALLER, hints, _HINTS, {"repeat_last": False, "blocking": False})
    count = 1 if num_outputs is None else check.whole(_CALLER, "num_outputs", num_outputs, 1, 1024)
    if source is None and num_outputs is not None:
        raise ValueError(f"{_CALLER}: num_outputs needs a source")
    cycling = check.choice(_CALLER, "cycle", cycle, _CYCLES)
    iterate = _iterating(source, cycling)
    described = Source(
        function=source if callable(source) and not iterate else None,
        iterate=iterate,
        cycle=cycling,
        batch=check.flag(_CALLER, "batch", batch),
        batch_info=bool(batch_info),
        name=name,
        has_many_outputs=num_outputs is not None,
        layouts=tuple(each or "" for each in _for_each("layout", layout, str, count)),
        dtypes=_for_each("dtype", dtype, DALIDataType, count),
        ndims=_for_each("ndim", ndim, int, count),
    )
    inputs = [Input(described, index) for index in range(count)]
    nodes = [
        DataNode(each, Channels(each), _layout=described.layouts[each.index]) for each in inputs
    ]
    return nodes[0] if num_outputs is None else nodes
