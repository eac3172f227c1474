"""Names and writes the files that later runs reuse."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def identity(file: Path) -> tuple[str, int, int]:
    """Changes when the file does."""
    status = file.stat()
    return str(file.resolve()), status.st_size, status.st_mtime_ns


def is_newer(file: Path, source: Path) -> bool:
    return file.exists() and file.stat().st_mtime_ns > source.stat().st_mtime_ns


@contextmanager
def writing(file: Path) -> Iterator[Path]:
    """A path in a scratch folder, which becomes file if the block succeeds.

    Weights written beside it, under its name with the suffix .bin, go with it.
    """
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
        temporary = Path(scratch) / file.name
        yield temporary
        if (weights := temporary.with_suffix(".bin")).exists():
            weights.replace(file.with_suffix(".bin"))
        temporary.replace(file)
