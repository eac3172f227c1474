"""The command line."""

import argparse
import os
from dataclasses import dataclass
from pathlib import Path

from .engines import PEERS
from .environment import ISA_LIMITS
from .plan import MAX_BATCH, Engine

PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp")

EPILOG = """\
environment:
  OMMAT_BUILD_DIR    the build to measure (default: build/)
  OMMAT_BENCH_CACHE  exported models and chosen settings (default: ~/.cache/ommat/bench)
  OMMAT_BENCH_VENV   an existing virtual environment that holds the peers

example:
  bench/run --batch 1 --threads 1 --peers onnxruntime openvino --no-startup
"""


@dataclass(frozen=True)
class Options:
    model: str
    photos: list[Path]
    batches: list[int]
    threads: list[int | None]  # None means all.
    cpus: tuple[int, ...]  # Empty means the default.
    peers: list[Engine]
    rounds: int | None
    isa: str | None
    retune: bool
    startup: bool
    json: bool
    build_dir: Path
    cache_dir: Path


def _number(text: str, least: int, most: int) -> int:
    if not text.isdecimal() or not least <= int(text) <= most:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from {least} to {most}")
    return int(text)


def _cpu(text: str) -> int:
    if not text.isdecimal() or int(text) not in os.sched_getaffinity(0):
        raise argparse.ArgumentTypeError(f"{text!r} is not a CPU that this process may use")
    return int(text)


def _photos(text: str) -> list[Path]:
    files = sorted(p for p in Path(text).glob("*") if p.suffix.lower() in PHOTO_SUFFIXES)
    if not files:
        raise argparse.ArgumentTypeError(f"{text!r} is not a folder with photos in it")
    return [file.absolute() for file in files[:MAX_BATCH]]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description="Times ommat against its peers in fp32, and prints a table of ratios.",
        epilog=EPILOG,
        allow_abbrev=False,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--model", default="microsoft/resnet-50", help="hub id or folder (default: %(default)s)")
    add("--photos", type=_photos, default=[], metavar="DIR", help="inputs (default: seeded noise)")
    add(
        "--batch",
        nargs="+",
        type=lambda text: _number(text, 1, MAX_BATCH),
        default=[1, 16],
        metavar="N",
        help="batch sizes (default: 1 16)",
    )
    add(
        "--threads",
        nargs="+",
        type=lambda text: None if text == "all" else _number(text, 1, 256),
        default=[1, None],
        metavar="N",
        help="thread counts (default: 1 all)",
    )
    add("--cpus", nargs="+", type=_cpu, default=[], metavar="N", help="(default: one per core)")
    add(
        "--peers",
        nargs="+",
        choices=PEERS,
        default=list(PEERS),
        metavar="NAME",
        help="(default: %(choices)s)",
    )
    add(
        "--rounds",
        type=lambda text: _number(text, 2, 10000),
        metavar="N",
        help="per cell (default: 24 at batch 1, otherwise 10)",
    )
    add("--isa", choices=ISA_LIMITS, help="hold the contenders to this instruction set")
    add("--retune", action="store_true", help="try the peers' settings again")
    add("--no-startup", action="store_true", help="skip start-up time and peak memory")
    add("--json", action="store_true", help="print JSON, with every round's times")
    return parser


def parse() -> Options:
    given = _parser().parse_args()
    return Options(
        model=given.model,
        photos=given.photos,
        batches=given.batch,
        threads=given.threads,
        cpus=tuple(dict.fromkeys(given.cpus)),
        peers=[PEERS[name] for name in dict.fromkeys(given.peers)],
        rounds=given.rounds,
        isa=given.isa,
        retune=given.retune,
        startup=not given.no_startup,
        json=given.json,
        build_dir=Path(os.environ["OMMAT_BUILD_DIR"]).absolute(),  # bench/run sets both.
        cache_dir=Path(os.environ["OMMAT_BENCH_CACHE"]).absolute(),
    )
