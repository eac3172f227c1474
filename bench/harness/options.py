"""The command line."""

import argparse
import os
from dataclasses import dataclass
from pathlib import Path

from .engines import PEERS
from .environment import ISA_LIMITS
from .plan import MAX_BATCH, SIDE, Engine
from .training.entrants import ENTRANTS
from .training.plan import Entrant

PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp")
BATCHES = {"infer": [1, 16], "train": [32], "hvp": [8]}
INFERENCE_MODEL = "microsoft/resnet-50"
TRAINING_MODEL = "timm/resnet50.a1_in1k"

EPILOG = f"""\
contenders:
  train  {" ".join(each.name for each in ENTRANTS["train"])}
  hvp    {" ".join(each.name for each in ENTRANTS["hvp"])}

environment:
  OMMAT_BUILD_DIR    the build to measure (default: build/)
  OMMAT_BENCH_CACHE  exported and compiled models, and settings (default: ~/.cache/ommat/bench)
  OMMAT_BENCH_VENV   an existing virtual environment that holds the peers

examples:
  bench/run --batch 1 --threads 1 --peers onnxruntime openvino --no-startup
  bench/run --mode train --contenders ommat torch-eager
"""


@dataclass(frozen=True)
class Options:
    mode: str
    model: str
    size: int
    photos: list[Path]
    batches: list[int]
    threads: list[int | None]  # None means all.
    cpus: tuple[int, ...]  # Empty means the default.
    peers: list[Engine]
    entrants: list[Entrant]
    rounds: int | None
    isa: str | None
    retune: bool
    startup: bool
    frugal: bool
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
    add("--mode", choices=BATCHES, default="infer", help="(default: %(default)s)")
    add("--model", help=f"hub id or folder (default: {INFERENCE_MODEL}; else {TRAINING_MODEL})")
    add("--photos", type=_photos, default=[], metavar="DIR", help="inputs (default: seeded noise)")
    add(
        "--batch",
        nargs="+",
        type=lambda text: _number(text, 1, MAX_BATCH),
        metavar="N",
        help="batch sizes (default: 1 16; train: 32; hvp: 8)",
    )
    add(
        "--threads",
        nargs="+",
        type=lambda text: None if text == "all" else _number(text, 1, 256),
        metavar="N",
        help="thread counts (default: 1 all; train and hvp: all)",
    )
    add("--cpus", nargs="+", type=_cpu, default=[], metavar="N", help="(default: one per core)")
    add(
        "--peers",
        nargs="+",
        choices=PEERS,
        metavar="NAME",
        help="for infer (default: %(choices)s)",
    )
    add("--contenders", nargs="+", metavar="NAME", help="for train and hvp (default: all, below)")
    add(
        "--size",
        type=lambda text: _number(text, 33, 1024),
        metavar="N",
        help=f"the images' side, for train and hvp (default: {SIDE})",
    )
    add(
        "--rounds",
        type=lambda text: _number(text, 2, 10000),
        metavar="N",
        help="per cell (default: 24 at batch 1, otherwise 10; train and hvp: 5)",
    )
    add("--isa", choices=ISA_LIMITS, help="hold the contenders to this instruction set")
    add("--retune", action="store_true", help="try the peers' settings again")
    add("--no-startup", action="store_true", help="skip start-up time and peak memory")
    add("--no-frugal", action="store_true", help="skip the runs that find PyTorch's least memory")
    add("--json", action="store_true", help="print JSON, with every round's times")
    return parser


def _entrants(parser: argparse.ArgumentParser, mode: str, names: list[str] | None) -> list[Entrant]:
    known = ENTRANTS.get(mode, [])
    for name in set(names or ()) - {each.name for each in known}:
        parser.error(f"--mode {mode} has no contender {name!r}")
    return [each for each in known if not names or each.name in names]


def parse() -> Options:
    parser = _parser()
    given = parser.parse_args()
    infers = given.mode == "infer"
    for flag in (
        ("size", "contenders", "no_frugal") if infers else ("peers", "retune", "no_startup")
    ):
        if getattr(given, flag):
            parser.error(f"--{flag.replace('_', '-')} does not go with --mode {given.mode}")
    peers = given.peers or (PEERS if infers else ["torch"])
    return Options(
        mode=given.mode,
        model=given.model or (INFERENCE_MODEL if infers else TRAINING_MODEL),
        size=given.size or SIDE,
        photos=given.photos,
        batches=given.batch or BATCHES[given.mode],
        threads=given.threads or ([1, None] if infers else [None]),
        cpus=tuple(dict.fromkeys(given.cpus)),
        peers=[PEERS[name] for name in dict.fromkeys(peers)],
        entrants=_entrants(parser, given.mode, given.contenders),
        rounds=given.rounds,
        isa=given.isa,
        retune=given.retune,
        startup=not given.no_startup,
        frugal=not given.no_frugal,
        json=given.json,
        build_dir=Path(os.environ["OMMAT_BUILD_DIR"]).absolute(),  # bench/run sets both.
        cache_dir=Path(os.environ["OMMAT_BENCH_CACHE"]).absolute(),
    )
