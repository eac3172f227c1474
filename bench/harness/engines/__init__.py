"""The contenders, a module each."""

from . import ncnn, ommat, onnxruntime, openvino, pytorch

OMMAT = ommat.ENGINE
PEERS = {
    engine.name: engine
    for engine in (onnxruntime.ENGINE, openvino.ENGINE, pytorch.ENGINE, ncnn.ENGINE)
}
