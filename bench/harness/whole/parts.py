"""The parts of the whole table. Each is one run of another mode."""

from dataclasses import dataclass

FP32_GOAL, INT8_GOAL, TRAINING_GOAL, HVP_GOAL, LOADER_GOAL = 1.5, 1.3, 2.5, 4.0, 1.5


@dataclass(frozen=True)
class Part:
    title: str
    flags: str  # PHOTOS and DATA stand for those folders.
    goal: float | None = None
    precision: str = "f32"


_MOBILENET = "--model mobilenetv2_100 --photos PHOTOS --no-startup"

PARTS = {
    "resnet": Part("ResNet-50, fp32", "--photos PHOTOS", FP32_GOAL),
    "mobilenet": Part("MobileNetV2, fp32", _MOBILENET, FP32_GOAL),
    "families": Part("ONNX", "--mode families --photos PHOTOS", FP32_GOAL),
    "resnet-int8": Part("ResNet-50, int8", "--photos PHOTOS", INT8_GOAL, "int8"),
    "mobilenet-int8": Part("MobileNetV2, int8", _MOBILENET, INT8_GOAL, "int8"),
    "resnet-bf16": Part("ResNet-50, bf16", "--photos PHOTOS", precision="bf16"),
    "train": Part("Training", "--mode train --photos PHOTOS", TRAINING_GOAL),
    "train-bf16": Part(
        "Training in bf16",
        "--mode train --photos PHOTOS --contenders ommat torch-eager torch-compile --no-frugal",
        precision="bf16",
    ),
    "hvp": Part("Hessian-vector product", "--mode hvp --photos PHOTOS --no-frugal", HVP_GOAL),
    "ranks": Part("Training, a rank on each core", "--mode ranks --photos PHOTOS"),
    "finetune": Part("Fine-tuning ResNet-18", "--mode finetune --data DATA"),
    "data": Part("Loading JPEGs", "--mode data --photos PHOTOS", LOADER_GOAL),
    "python": Part("Eager op", "--mode python"),
}
