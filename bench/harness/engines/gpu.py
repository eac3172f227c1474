"""The peers on a GPU: ncnn's Vulkan back end, and for scale PyTorch on cuDNN."""

import warnings
from functools import partial
from typing import Any

from ..plan import SIDE, BenchError, Cell, Engine, Job, Network, Setting, Split, splits
from . import ncnn as on_cpu

F16_SUMS = ", sums in f16"


def _ncnn_settings(cell: Cell, modes: tuple[str, ...]) -> list[Setting]:
    ways = [split for split in splits(cell) if split is not Split.SPREAD]
    return [Setting(mode, split) for split in ways for mode in modes]


def _load_ncnn(job: Job) -> Network:
    import ncnn

    from binding.library import Library

    name = Library(job.setup.build_dir).gpu(job.setup.device).name.decode()
    found = [i for i in range(ncnn.get_gpu_count()) if ncnn.get_gpu_info(i).device_name() == name]
    if not found:
        raise BenchError(f"it does not find {name}")
    net = ncnn.Net()
    net.opt.use_vulkan_compute = True
    net.opt.use_winograd_convolution = not job.mode.startswith(on_cpu.NO_WINOGRAD)
    for option in on_cpu.REDUCED_PRECISION:
        setattr(net.opt, option, job.setup.precision == "f16" and "fp16" in option)
    net.opt.use_fp16_arithmetic = job.mode.endswith(F16_SUMS)
    net.set_vulkan_device(found[0])
    return on_cpu.network_of(on_cpu.read_model(net, job.model_file))


def ncnn_engine(in_f16: bool) -> Engine:
    modes = [on_cpu.WINOGRAD, on_cpu.NO_WINOGRAD]
    modes += [mode + F16_SUMS for mode in modes] if in_f16 else []
    return Engine(
        "ncnn", "ncnn", partial(_ncnn_settings, modes=tuple(modes)), _load_ncnn, "model.ncnn.param"
    )


def _torch_settings(_: Cell) -> list[Setting]:
    return [Setting("CUDA graph, channels_last"), Setting("CUDA graph, NCHW")]


def _load_torch(job: Job) -> Network:
    import torch
    from torch.jit._freeze import freeze
    from torch.jit._serialization import load as load_traced

    warnings.simplefilter("ignore", FutureWarning)
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    layout = torch.channels_last if "channels_last" in job.mode else torch.contiguous_format
    dtype = torch.float16 if job.setup.precision == "f16" else torch.float32
    frozen = freeze(load_traced(job.model_file).eval().to("cuda", dtype, memory_format=layout))
    source = torch.zeros(job.images_per_call, 3, SIDE, SIDE, device="cuda")

    def forward() -> Any:
        return frozen(source.to(dtype, memory_format=layout)).float()

    for _ in range(4):  # The first runs search cuDNN's algorithms and fuse.
        forward()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        logits = forward()

    def network(images: Any) -> Any:
        source.copy_(torch.from_numpy(images))
        graph.replay()
        return logits.cpu().numpy()

    return network


CUDNN = Engine(
    "torch", "PyTorch on cuDNN", _torch_settings, _load_torch, "model.pt", is_rival=False
)
