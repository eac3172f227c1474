"""One model of each family that ONNX import covers, and their benchmark."""
