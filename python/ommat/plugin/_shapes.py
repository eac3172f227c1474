"""Fitting a batch to a declared shape."""

from collections.abc import Sequence
from itertools import combinations


def squeeze_to(shape: Sequence[int], wanted: Sequence[int | None]) -> tuple[int, ...] | None:
    """The one shape that matches `wanted` and is `shape` less some axes of size 1, if any."""
    fits = set()
    for kept in combinations(range(len(shape)), len(wanted)):
        only_ones_go = all(size == 1 for axis, size in enumerate(shape) if axis not in kept)
        sizes = tuple(shape[axis] for axis in kept)
        if only_ones_go and all(w in (None, size) for w, size in zip(wanted, sizes, strict=True)):
            fits.add(sizes)
    return fits.pop() if len(fits) == 1 else None
