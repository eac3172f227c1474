"""The contenders, a module each, and which of them run at each precision."""

from . import gpu, ncnn, ommat, onnxruntime, openvino, pytorch

PYTORCH = pytorch.ENGINE
# Ratios are to the first.
OMMAT = {"f32": [ommat.ENGINE], "bf16": [ommat.ENGINE], "f16": [ommat.ENGINE], "int8": ommat.INT8}
PEERS = {
    "f32": [onnxruntime.ENGINE, openvino.ENGINE, PYTORCH, ncnn.ENGINE],
    "bf16": [openvino.ENGINE],
    "int8": [*onnxruntime.INT8, *openvino.INT8, *ncnn.INT8],
}
GPU_PEERS = {name: [gpu.ncnn_engine(name == "f16"), gpu.CUDNN] for name in ("f32", "f16")}
