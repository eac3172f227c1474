"""The environment variables that the contenders run under."""

import os

from .plan import Engine

# ONNX Runtime and OpenVINO report as they start, so a call would come too late.
NO_TELEMETRY = {
    "ORT_DISABLE_TELEMETRY": "1",
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    "NNCF_CI": "1",  # NNCF has no other switch.
    "HF_HUB_DISABLE_TELEMETRY": "1",
}

# For the peers, malloc keeps its heap between runs and puts it in huge pages.
GENEROUS_MALLOC = {
    "GLIBC_TUNABLES": ":".join(
        (
            "glibc.malloc.mmap_max=0",
            f"glibc.malloc.trim_threshold={1 << 36}",
            "glibc.malloc.hugetlb=1",
        )
    )
}

# Every block but the smallest goes back to the system when freed: slow, but the least memory.
FRUGAL_MALLOC = {"GLIBC_TUNABLES": f"glibc.malloc.mmap_threshold={1 << 16}"}

ISA_LIMITS = {
    "avx2": {
        "OMMAT_ISA": "avx2",
        "ONEDNN_MAX_CPU_ISA": "AVX2",  # OpenVINO's and PyTorch's convolutions.
        "ATEN_CPU_CAPABILITY": "avx2",
        "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    }
}


def establish(isa: str | None) -> None:
    """Sets what this process and all its children share."""
    os.environ.update(NO_TELEMETRY)
    if isa:
        os.environ.update(ISA_LIMITS[isa])


def for_worker(threads: int, malloc: dict[str, str], uses_openmp: bool) -> dict[str, str]:
    variables = {**os.environ, **malloc, "OPENBLAS_NUM_THREADS": "1"}  # NumPy starts no pool.
    if uses_openmp:
        variables |= {"OMP_NUM_THREADS": str(threads), "OMP_PROC_BIND": "close"}
    return variables


def for_engine(engine: Engine, threads: int) -> dict[str, str]:
    return for_worker(threads, GENEROUS_MALLOC if engine.is_peer else {}, engine.uses_openmp)
