"""The families, and the model that stands for each. Importing this needs no PyTorch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Family:
    title: str
    side: int  # Of its input.
    small_side: int = 64  # Of its small variant's.


FAMILIES = {
    "resnet": Family("ResNet-50", 224),
    "resnext": Family("ResNeXt-50 32x4d", 224),
    "mobilenet": Family("MobileNetV2", 224),
    "efficientnet": Family("EfficientNet-B0", 224),
    "densenet": Family("DenseNet-121", 224),
    "squeezenet": Family("SqueezeNet 1.1", 224),
    "shufflenet": Family("ShuffleNetV2 1.0x", 224),
    "inception": Family("Inception V3", 299, 39),
    "vgg": Family("VGG-16", 224, 28),
    "regnet": Family("RegNetY-800MF", 224),
    "convnext": Family("ConvNeXt-T", 224),
    "deeplab": Family("DeepLabV3 on MobileNetV3", 520, 61),
    "unet": Family("U-Net, 32 channels", 256, 32),
    "yolo": Family("YOLO-style detector", 640),
}
