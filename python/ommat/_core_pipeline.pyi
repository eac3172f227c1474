from collections.abc import Sequence
from typing import Any, final

from numpy.typing import NDArray

from ._core import Dataset
from ._tensor import Tensor

@final
class Pipeline:
    def __new__(
        cls, batch_size: int, threads: int, prefetch: int, seed: int, last_batch: int
    ) -> Pipeline: ...
    def add(self, operator: str, arguments: tuple[object, ...], /) -> int: ...
    def build(self, outputs: tuple[int, ...], /) -> None: ...
    def feed(self, count: int, samples: Sequence[NDArray[Any]], /) -> None: ...
    def next(self) -> tuple[int, list[Tensor | list[Tensor]]] | None: ...
    def seek(self, epoch: int, batch: int, /) -> None: ...
    def describe(self) -> tuple[int, int, int, int]: ...

def open_files(
    root: bytes | None,
    files: tuple[bytes, ...] | None,
    labels: bytes | None,
    file_filters: tuple[bytes, ...] | None,
    folder_filters: tuple[bytes, ...] | None,
    case_sensitive: bool,
    /,
) -> Dataset: ...
def raw_channels(dataset: Dataset, /) -> int: ...
