"""Each family's network: the usual one, and a narrow and shallow variant with the same parts."""

from collections.abc import Callable
from functools import partial

from torch import Tensor, nn
from torchvision import models
from torchvision.models import convnext, efficientnet, inception, mobilenetv3, regnet, resnet, vgg
from torchvision.models.segmentation import deeplabv3

from .detector import Detector
from .names import FAMILIES
from .unet import UNet


class Segmenter(nn.Module):
    """Gives the scores alone, where torchvision gives a dictionary."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> Tensor:
        return self.network(images)["out"]


class Named(nn.Sequential):
    """A backbone as torchvision's segmenters want it."""

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        return {"out": super().forward(images)}


def _small_inception() -> nn.Module:
    blocks = [inception.BasicConv2d(3, 16, kernel_size=3, stride=2), inception.InceptionA(16, 8)]
    blocks += [nn.MaxPool2d(3, 2), inception.InceptionC(232, 16)]
    return nn.Sequential(*blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(768, 10))


def _small_vgg() -> nn.Module:
    head = [nn.Flatten(), nn.Linear(32 * 7 * 7, 64), nn.ReLU(), nn.Linear(64, 10)]
    return nn.Sequential(vgg.make_layers([16, 16, "M", 32, "M"]), nn.AdaptiveAvgPool2d(7), *head)


def _small_efficientnet() -> nn.Module:
    rows = [(1, 3, 1, 16, 8, 1), (6, 3, 2, 8, 16, 2), (6, 5, 2, 16, 24, 2)]
    return models.EfficientNet([efficientnet.MBConvConfig(*row) for row in rows], 0.2)


def _small_deeplab() -> nn.Module:
    rows = [(16, 3, 32, 24, False, "RE", 2, 1), (24, 5, 48, 24, True, "HS", 1, 2)]
    stages = [mobilenetv3.InvertedResidualConfig(*row, width_mult=1.0) for row in rows]
    backbone = Named(*models.MobileNetV3(stages, 16).features)
    head = nn.Sequential(deeplabv3.ASPP(144, (3, 9, 18), 32), nn.Conv2d(32, 5, 1))
    return Segmenter(deeplabv3.DeepLabV3(backbone, head))


def _deeplab() -> nn.Module:
    return Segmenter(models.segmentation.deeplabv3_mobilenet_v3_large(weights_backbone=None))


Maker = Callable[[], nn.Module]

USUAL: dict[str, Maker] = {
    "resnet": models.resnet50,
    "resnext": models.resnext50_32x4d,
    "mobilenet": models.mobilenet_v2,
    "efficientnet": models.efficientnet_b0,
    "densenet": models.densenet121,
    "squeezenet": models.squeezenet1_1,
    "shufflenet": models.shufflenet_v2_x1_0,
    "inception": partial(models.inception_v3, aux_logits=False, init_weights=False),
    "vgg": models.vgg16,
    "regnet": models.regnet_y_800mf,
    "convnext": models.convnext_tiny,
    "deeplab": _deeplab,
    "unet": partial(UNet, 32, 4),
    "yolo": partial(Detector, 16, FAMILIES["yolo"].side, 80),
}

SMALL: dict[str, Maker] = {
    "resnet": partial(models.ResNet, resnet.BasicBlock, [1, 1, 1, 1], 10),
    "resnext": partial(
        models.ResNet, resnet.Bottleneck, [1, 1, 1, 1], 10, groups=8, width_per_group=4
    ),
    "mobilenet": partial(
        models.MobileNetV2, 10, 0.5, [[1, 16, 1, 1], [6, 24, 2, 2], [6, 32, 2, 2]]
    ),
    "efficientnet": _small_efficientnet,
    "densenet": partial(models.DenseNet, 8, (3, 9), 16),
    "squeezenet": partial(models.SqueezeNet, "1_1", 10),
    "shufflenet": partial(models.ShuffleNetV2, [2, 3, 2], [24, 28, 58, 116, 128], 10),
    "inception": _small_inception,
    "vgg": _small_vgg,
    "regnet": lambda: models.RegNet(
        regnet.BlockParams([1, 2], [32, 48], [8, 16], [1, 1], [2, 2], 0.25)
    ),
    "convnext": lambda: models.ConvNeXt(
        [convnext.CNBlockConfig(24, 48, 1), convnext.CNBlockConfig(48, None, 2)]
    ),
    "deeplab": _small_deeplab,
    "unet": partial(UNet, 8, 2),
    "yolo": partial(Detector, 4, FAMILIES["yolo"].small_side, 8),
}
