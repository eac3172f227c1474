"""ResNet-50 written in Python, with torchvision's parameter names. It trains on a random batch."""

import numpy as np

import ommat as om
from ommat import nn


class Bottleneck(nn.Module):
    def __init__(self, channels: int, inner: int, stride: int) -> None:
        self.conv1 = nn.Conv2d(channels, inner, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(inner)
        self.conv2 = nn.Conv2d(inner, inner, 3, stride, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(inner)
        self.conv3 = nn.Conv2d(inner, 4 * inner, 1, bias=False)
        self.bn3 = nn.BatchNorm2d(4 * inner)
        self.downsample: nn.Module = nn.Identity()
        if stride != 1 or channels != 4 * inner:
            projection = nn.Conv2d(channels, 4 * inner, 1, stride, bias=False)
            self.downsample = nn.Sequential(projection, nn.BatchNorm2d(4 * inner))

    def forward(self, x: om.Tensor) -> om.Tensor:
        y = om.relu(self.bn1(self.conv1(x)))
        y = om.relu(self.bn2(self.conv2(y)))
        return om.relu(self.bn3(self.conv3(y)) + self.downsample(x))


def stage(channels: int, inner: int, blocks: int, stride: int) -> nn.Module:
    first = Bottleneck(channels, inner, stride)
    return nn.Sequential(first, *(Bottleneck(4 * inner, inner, 1) for _ in range(blocks - 1)))


class ResNet50(nn.Module):
    def __init__(self, classes: int = 1000) -> None:
        self.conv1 = nn.Conv2d(3, 64, 7, stride=2, padding=3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.maxpool = nn.MaxPool2d(3, stride=2, padding=1)
        self.layer1 = stage(64, 64, 3, 1)
        self.layer2 = stage(256, 128, 4, 2)
        self.layer3 = stage(512, 256, 6, 2)
        self.layer4 = stage(1024, 512, 3, 2)
        self.avgpool = nn.GlobalAvgPool2d()
        self.flatten = nn.Flatten()
        self.fc = nn.Linear(2048, classes)

    def forward(self, x: om.Tensor) -> om.Tensor:
        x = self.maxpool(om.relu(self.bn1(self.conv1(x))))
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        logits: om.Tensor = self.fc(self.flatten(self.avgpool(x)))
        return logits


def main() -> None:
    net = ResNet50(classes=10)
    optimizer = om.optim.SGD(net, lr=1e-4, momentum=0.9)

    @om.compile
    def step(images: om.Tensor, labels: om.Tensor) -> om.Tensor:
        return optimizer.step(lambda: om.cross_entropy(net(images), labels))

    images = om.tensor(np.random.default_rng(0).standard_normal((8, 3, 64, 64), np.float32))
    for _ in range(5):
        print(f"loss {step(images, om.tensor(np.arange(8))):.3f}")


if __name__ == "__main__":
    main()
