"""ommat, through the C API."""

import subprocess
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..plan import BenchError, Cell, Engine, Int8, Job, Network, Setting, Setup


def settings(_: Cell) -> list[Setting]:
    return [Setting("defaults")]


def load(job: Job) -> Network:
    from binding.library import Library
    from binding.model import Model

    lib, precision = Library(job.setup.build_dir), job.setup.precision
    return Model(
        lib, job.model_file, job.setup.device, threads=len(job.cpus), precision=precision
    ).run


def quantize(setup: Setup, source: Path, destination: Path, full_range: bool = False) -> None:
    command: list[str | Path] = [setup.build_dir / "ommat", "quantize", source]
    command += ["--calibrate", setup.calibration_list, "--out", destination]
    command += [
        "--min-snr",
        "0",
    ]  # No layer stays in float for its noise, as none of a peer's does.
    command += ["--full-range"] if full_range else []
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise BenchError(
            f"ommat quantize ended with status {done.returncode}: {done.stderr.strip()}"
        )


ENGINE = Engine("ommat", "ommat", settings, load)
INT8 = [
    replace(ENGINE, int8=Int8("", "ommat.safetensors", quantize, "8-bit, narrowed in fours")),
    replace(
        ENGINE,
        title="ommat full-range",
        int8=Int8("full-range", "ommat-full-range.safetensors", partial(quantize, full_range=True)),
    ),
]
