"""A U-Net with padded convolutions, batch norm and transposed convolutions."""

import torch
from torch import Tensor, nn


def _twice(inputs: int, outputs: int) -> nn.Module:
    layers = []
    for channels in (inputs, outputs):
        conv = nn.Conv2d(channels, outputs, 3, padding=1, bias=False)
        layers += [conv, nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(*layers)


class UNet(nn.Module):
    def __init__(self, width: int, levels: int, classes: int = 2) -> None:
        super().__init__()
        widths = [width << level for level in range(levels)]
        self.first = _twice(3, width)
        self.down = nn.ModuleList(_twice(each, 2 * each) for each in widths)
        self.grow = nn.ModuleList(nn.ConvTranspose2d(2 * each, each, 2, 2) for each in widths[::-1])
        self.up = nn.ModuleList(_twice(2 * each, each) for each in widths[::-1])
        self.last = nn.Conv2d(width, classes, 1)

    def forward(self, images: Tensor) -> Tensor:
        x, skips = self.first(images), []
        for down in self.down:
            skips.append(x)
            x = down(nn.functional.max_pool2d(x, 2))
        for grow, up in zip(self.grow, self.up, strict=True):
            x = up(torch.cat([skips.pop(), grow(x)], 1))
        return self.last(x)
