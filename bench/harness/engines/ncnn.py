"""ncnn, held to fp32."""

from typing import Any

from ..plan import BenchError, Cell, Engine, Job, Network, Setting, splits

WINOGRAD = "Winograd"
SMALL_TILES = "Winograd without F(6, 3)"
NO_WINOGRAD = "no Winograd"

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


def load(job: Job) -> Network:
    import ncnn

    net = ncnn.Net()
    net.opt.num_threads = len(job.cpus)
    net.opt.use_vulkan_compute = False
    net.opt.use_winograd_convolution = job.mode != NO_WINOGRAD
    net.opt.use_winograd63_convolution = job.mode == WINOGRAD
    for option in REDUCED_PRECISION:
        setattr(net.opt, option, False)
    weights = job.model_file.with_suffix(".bin")
    if net.load_param(str(job.model_file)) != 0 or net.load_model(str(weights)) != 0:
        raise BenchError(f"{job.model_file}: could not be loaded")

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


ENGINE = Engine(
    "ncnn", "ncnn", settings, load, "model.ncnn.param", obeys_isa=False, uses_openmp=True
)
