"""ncnn, with its 16-bit floats switched off."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ..plan import BenchError, Cell, Engine, Int8, Job, Network, Setting, Setup, splits

WINOGRAD = "Winograd"
SMALL_TILES = "Winograd without F(6, 3)"
NO_WINOGRAD = "no Winograd"
SMALLEST_TILES = "Winograd without F(4, 3)"

REDUCED_PRECISION = (
    "use_fp16_packed",
    "use_fp16_storage",
    "use_fp16_arithmetic",
    "use_bf16_packed",
    "use_bf16_storage",
)


def settings(cell: Cell) -> list[Setting]:
    modes = [WINOGRAD, SMALL_TILES, NO_WINOGRAD] if cell.batch == 1 else [WINOGRAD, SMALL_TILES]
    return [Setting(mode, split) for split in splits(cell) for mode in modes]


def int8_settings(cell: Cell) -> list[Setting]:
    modes = [WINOGRAD, SMALLEST_TILES, NO_WINOGRAD] if cell.batch == 1 else [WINOGRAD]
    return [Setting(mode, split) for split in splits(cell) for mode in modes]


def open_net(file: Path, threads: int, mode: str = WINOGRAD) -> Any:
    import ncnn

    net = ncnn.Net()
    net.opt.num_threads = threads
    net.opt.use_vulkan_compute = False
    net.opt.use_winograd_convolution = mode != NO_WINOGRAD
    net.opt.use_winograd63_convolution = mode == WINOGRAD
    net.opt.use_winograd43_convolution = mode != SMALLEST_TILES
    for option in REDUCED_PRECISION:
        setattr(net.opt, option, False)
    return read_model(net, file)


def read_model(net: Any, file: Path) -> Any:
    weights = file.with_suffix(".bin")
    if net.load_param(str(file)) != 0 or net.load_model(str(weights)) != 0:
        raise BenchError(f"{file}: could not be loaded")
    return net


def load(job: Job) -> Network:
    return network_of(open_net(job.model_file, len(job.cpus), job.mode))


def network_of(net: Any) -> Network:
    import ncnn

    def network(images: Any) -> Any:
        # Only the form without a batch axis takes the array without copying it.
        source = ncnn.Mat(images[0]) if len(images) == 1 else ncnn.Mat(images, batch_index=0)
        with net.create_extractor() as extractor:
            extractor.input("in0", source)
            status, logits = extractor.extract("out0")
            if status != 0:
                raise BenchError(f"extract returned {status}")
            return logits.numpy(batch_index=0).copy()

    return network


def quantize(setup: Setup, source: Path, destination: Path) -> None:
    from ..quantizers.ncnn import quantize

    quantize(setup, source, destination)


ENGINE = Engine(
    "ncnn", "ncnn", settings, load, "model.ncnn.param", obeys_isa=False, uses_openmp=True
)
INT8 = [
    replace(
        ENGINE,
        settings=int8_settings,
        int8=Int8("", "ncnn.param", quantize, "8-bit; 6-bit at 3x3, stride 1"),
    )
]
