"""The command line."""

import argparse
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from .data.loaders import PEERS as LOADERS
from .data.plan import Loader
from .engines import GPU_PEERS, PEERS, PYTORCH, onnxruntime, openvino
from .environment import ISA_LIMITS
from .families.names import FAMILIES
from .model import is_architecture
from .plan import MAX_BATCH, PRECISIONS, SIDE, Engine
from .training.entrants import ENTRANTS
from .training.plan import Entrant
from .whole.parts import PARTS

PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp")
# A batch of 0 leaves the choice to ommat.
BATCHES = {
    "infer": [1, 16],
    "train": [32],
    "hvp": [8],
    "data": [64],
    "finetune": [0],
    "families": [1],
    "python": [1, 16],
    "ranks": [16],
    "all": [],
}
# The flags that only some modes take.
FLAGS = {
    "infer": {"model", "device", "peers", "retune", "no_startup"},
    "train": {"model", "size", "contenders", "no_frugal"},
    "hvp": {"model", "size", "contenders", "no_frugal"},
    "data": {"contenders", "retune", "no_memory"},
    "finetune": {"model", "data", "epochs", "workers", "retune"},
    "families": {"families", "retune"},
    "python": set(),
    "ranks": set(),
    "all": {"data", "parts", "chart"},
}
# The precisions that each mode has besides f32.
REDUCED = {"infer": ("bf16", "f16", "int8"), "train": ("bf16",), "finetune": ("bf16",)}
INFERENCE_MODEL = "microsoft/resnet-50"
TRAINING_MODEL = "timm/resnet50.a1_in1k"
MODELS = {"infer": INFERENCE_MODEL, "finetune": "timm/resnet18.a1_in1k"}

EPILOG = f"""\
contenders:
  train  {" ".join(each.name for each in ENTRANTS["train"])}
  hvp    {" ".join(each.name for each in ENTRANTS["hvp"])}
  data   {" ".join(LOADERS)}

families:
  {" ".join(FAMILIES)}

parts:
  {" ".join(PARTS)}

environment:
  OMMAT_BUILD_DIR    the build to measure (default: build/)
  OMMAT_BENCH_CACHE  exported and compiled models, and settings (default: ~/.cache/ommat/bench)
  OMMAT_BENCH_VENV   an existing virtual environment that holds the peers

examples:
  bench/run --mode all --photos ~/Pictures --data hymenoptera_data
  bench/run --batch 1 --threads 1 --peers onnxruntime openvino --no-startup
  bench/run --precision int8 --model mobilenetv2_100 --photos ~/Pictures
  bench/run --device vulkan --precision f16 --photos ~/Pictures
  bench/run --mode train --contenders ommat torch-eager
  bench/run --mode data --photos ~/Pictures
  bench/run --mode finetune --data hymenoptera_data
  bench/run --mode families --families convnext yolo
"""


@dataclass(frozen=True)
class Options:
    mode: str
    model: str
    precision: str
    device: str
    size: int
    photos: list[Path]  # The inputs.
    calibration: list[Path]  # The photos that set int8's scales, and seeded weights' statistics.
    data: Path | None
    epochs: int | None
    workers: int | None
    batches: list[int]
    threads: list[int | None]  # None means all.
    cpus: tuple[int, ...]  # Empty means the default.
    peers: list[Engine]
    entrants: list[Entrant]
    loaders: list[Loader]
    families: list[str]
    parts: list[str]
    chart: Path | None
    rounds: int | None
    isa: str | None
    retune: bool
    startup: bool
    frugal: bool
    memory: bool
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
    return [file.absolute() for file in files]


def _splits(text: str) -> Path:
    if not all(Path(text, split).is_dir() for split in ("train", "val")):
        raise argparse.ArgumentTypeError(f"{text!r} is not a folder with train/ and val/ in it")
    return Path(text).absolute()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description="Times ommat against its peers, and prints a table of ratios.",
        epilog=EPILOG,
        allow_abbrev=False,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--mode", choices=BATCHES, default="infer", help="(default: %(default)s)")
    add(
        "--model",
        help="hub id, folder, or for infer one of timm's architectures with seeded weights "
        f"(default: {INFERENCE_MODEL}; finetune: {MODELS['finetune']}; else {TRAINING_MODEL})",
    )
    add(
        "--precision",
        choices=PRECISIONS,
        default="f32",
        help="bf16 is for infer, train and finetune; int8 for infer; f16 for a GPU (default: f32)",
    )
    add("--device", default="cpu", help="for infer: cpu (the default), vulkan or vulkan:N")
    add(
        "--data",
        type=_splits,
        metavar="DIR",
        help="for finetune and all: class folders in train/ and val/",
    )
    add(
        "--epochs",
        type=lambda text: _number(text, 1, 1000),
        metavar="N",
        help="for finetune (default: ommat's choice)",
    )
    add(
        "--workers",
        type=lambda text: _number(text, 0, 256),
        metavar="N",
        help="for finetune: the DataLoader's (default: the fastest)",
    )
    add("--photos", type=_photos, default=[], metavar="DIR", help="inputs (default: seeded noise)")
    add(
        "--batch",
        nargs="+",
        type=lambda text: _number(text, 1, MAX_BATCH),
        metavar="N",
        help="batch sizes (default: 1 16; train: 32; hvp: 8; data: 64; ranks: 16 each)",
    )
    add(
        "--threads",
        nargs="+",
        type=lambda text: None if text == "all" else _number(text, 1, 256),
        metavar="N",
        help="thread counts (default: 1 all for infer, families and python; else all)",
    )
    add("--cpus", nargs="+", type=_cpu, default=[], metavar="N", help="(default: one per core)")
    add(
        "--peers",
        nargs="+",
        choices=[each.name for each in PEERS["f32"]],
        metavar="NAME",
        help="for infer (default: those of %(choices)s that have the precision)",
    )
    add("--contenders", nargs="+", metavar="NAME", help="for the other modes (default: all, below)")
    add("--families", nargs="+", choices=FAMILIES, metavar="NAME", help="(default: all, below)")
    add("--parts", nargs="+", choices=PARTS, metavar="NAME", help="for all (default: all, below)")
    add("--chart", type=Path, metavar="FILE", help="for all: draw the ratios, as SVG or PNG")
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
        help="per cell (default: 24 at batch 1, otherwise 10; int8: 12 and 5; train and hvp: 5; "
        "finetune: 3; families and python: 12; ranks: 5)",
    )
    add("--isa", choices=ISA_LIMITS, help="hold the contenders to this instruction set")
    add("--retune", action="store_true", help="try the peers' settings again")
    add("--no-startup", action="store_true", help="skip start-up time and peak memory")
    add("--no-frugal", action="store_true", help="skip the runs that find PyTorch's least memory")
    add("--no-memory", action="store_true", help="for data: skip ommat's peak memory")
    add("--json", action="store_true", help="print JSON, with every round's times")
    return parser


def _contenders(parser: argparse.ArgumentParser, mode: str, names: list[str] | None) -> list[str]:
    known = list(LOADERS) if mode == "data" else [each.name for each in ENTRANTS.get(mode, [])]
    for name in set(names or ()) - set(known):
        parser.error(f"--mode {mode} has no contender {name!r}")
    return names or known


def _peers(parser: argparse.ArgumentParser, given: argparse.Namespace) -> list[Engine]:
    known = (PEERS if given.device == "cpu" else GPU_PEERS).get(given.precision)
    if known is None:
        parser.error(f"--precision {given.precision} has no peers on {given.device}")
    for name in set(given.peers or ()) - {each.name for each in known}:
        parser.error(f"--precision {given.precision} has no peer {name!r}")
    if given.peers:
        return [each for each in known if each.name in given.peers]
    return [each for each in known if each.is_rival or shutil.which("nvidia-smi")]


def _inputs(given: argparse.Namespace) -> list[Path]:
    if given.mode == "infer" and given.precision != "f32":
        return given.photos[1::2]  # Agreement is scored on those that do not calibrate.
    return given.photos if given.mode in ("data", "ranks", "all") else given.photos[:MAX_BATCH]


def parse(arguments: list[str] | None = None) -> Options:
    parser = _parser()
    given = parser.parse_args(arguments)
    infers = given.mode == "infer"
    for flag in sorted(set().union(*FLAGS.values()) - FLAGS[given.mode]):
        if getattr(given, flag) != parser.get_default(flag):
            parser.error(f"--{flag.replace('_', '-')} does not go with --mode {given.mode}")
    if given.mode in ("data", "ranks") and not given.photos:
        parser.error(f"--mode {given.mode} needs --photos")
    if given.mode == "finetune" and (given.photos or not given.data):
        parser.error("--mode finetune needs --data, and takes no --photos")
    if given.mode == "all" and (not given.photos or not given.data or given.batch or given.threads):
        parser.error(
            "--mode all needs --photos and --data, and takes neither --batch nor --threads"
        )
    if given.mode == "families" and given.batch:
        parser.error("--mode families takes no --batch")
    if given.mode == "python" and given.photos:
        parser.error("--mode python takes no --photos")
    if given.precision not in ("f32", *REDUCED.get(given.mode, ())):
        parser.error(f"--precision {given.precision} does not go with --mode {given.mode}")
    if infers and given.precision != "f32" and len(given.photos) < 2:
        parser.error(f"--precision {given.precision} needs --photos, two or more")
    if given.model and is_architecture(given.model) and not (infers and given.photos):
        parser.error(
            f"{given.model!r} is no folder or hub id; seeded weights need infer and --photos"
        )
    others = [onnxruntime.ENGINE, openvino.ENGINE] if given.mode == "families" else [PYTORCH]
    peers = _peers(parser, given) if infers else others
    on_one_too = given.mode in ("infer", "families", "python") and given.device == "cpu"
    chosen = _contenders(parser, given.mode, given.contenders)
    return Options(
        mode=given.mode,
        model=given.model or MODELS.get(given.mode, TRAINING_MODEL),
        precision=given.precision,
        device=given.device,
        size=given.size or SIDE,
        photos=_inputs(given),
        calibration=given.photos[::2],
        data=given.data,
        epochs=given.epochs,
        workers=given.workers,
        batches=given.batch or BATCHES[given.mode],
        threads=given.threads or ([1, None] if on_one_too else [None]),
        cpus=tuple(dict.fromkeys(given.cpus)),
        peers=peers,
        entrants=[each for each in ENTRANTS.get(given.mode, []) if each.name in chosen],
        loaders=[loader for name, loader in LOADERS.items() if name in chosen],
        families=list(dict.fromkeys(given.families or FAMILIES)),
        parts=[name for name in PARTS if name in (given.parts or PARTS)],
        chart=given.chart,
        rounds=given.rounds,
        isa=given.isa,
        retune=given.retune,
        startup=not given.no_startup and (given.precision, given.device) == ("f32", "cpu"),
        frugal=not given.no_frugal,
        memory=not given.no_memory,
        json=given.json,
        build_dir=Path(os.environ["OMMAT_BUILD_DIR"]).absolute(),  # bench/run sets both.
        cache_dir=Path(os.environ["OMMAT_BENCH_CACHE"]).absolute(),
    )
