"""A one-stage detector in the style of the recent YOLOs, with its non-maximum suppression."""

import torch
from torch import Tensor, nn
from torchvision.ops import nms

BINS = 16  # Of the distribution over each distance from a cell to its box's side.
CANDIDATES, OVERLAP = 50, 0.45


def _conv(inputs: int, outputs: int, size: int = 1, stride: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.SiLU())


class SplitBlock(nn.Module):
    """Half the channels pass through a chain of bottlenecks, and every link's result is kept."""

    def __init__(self, inputs: int, outputs: int, links: int, residual: bool = False) -> None:
        super().__init__()
        self.half_width, self.residual = outputs // 2, residual
        half = self.half_width
        self.enter = _conv(inputs, outputs)
        self.links = nn.ModuleList(
            nn.Sequential(_conv(half, half, 3), _conv(half, half, 3)) for _ in range(links)
        )
        self.leave = _conv((2 + links) * half, outputs)

    def forward(self, x: Tensor) -> Tensor:
        parts = list(self.enter(x).split(self.half_width, 1))
        for link in self.links:
            parts.append(parts[-1] + link(parts[-1]) if self.residual else link(parts[-1]))
        return self.leave(torch.cat(parts, 1))


class PoolPyramid(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.enter, self.leave = _conv(channels, channels // 2), _conv(2 * channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        parts = [self.enter(x)]
        for _ in range(3):
            parts.append(nn.functional.max_pool2d(parts[-1], 5, 1, 2))
        return self.leave(torch.cat(parts, 1))


def _stage(inputs: int, links: int) -> nn.Module:
    outputs = 2 * inputs
    return nn.Sequential(_conv(inputs, outputs, 3, 2), SplitBlock(outputs, outputs, links, True))


def _head(inputs: int, width: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        _conv(inputs, width, 3), _conv(width, width, 3), nn.Conv2d(width, outputs, 1)
    )


def _beside_upsampled(coarse: Tensor, fine: Tensor) -> Tensor:
    return torch.cat([nn.functional.interpolate(coarse, scale_factor=2.0), fine], 1)


def _cells(side: int) -> Tensor:
    """Each cell's centre and size, as shares of the image's side: [3, cells]."""
    rows = []
    for count in (side // 8, side // 16, side // 32):
        y, x = torch.meshgrid(torch.arange(count), torch.arange(count), indexing="ij")
        rows.append(torch.stack([x + 0.5, y + 0.5, torch.ones(count, count)]).flatten(1) / count)
    return torch.cat(rows, 1)


class Detector(nn.Module):
    """Gives a row for each object in the first image: its corners, its score and its class."""

    def __init__(self, width: int, side: int, classes: int) -> None:
        super().__init__()
        fine, middle, coarse = widths = (4 * width, 8 * width, 16 * width)
        self.classes = classes
        self.to_fine = nn.Sequential(_conv(3, width, 3, 2), _stage(width, 1), _stage(2 * width, 2))
        self.to_middle = _stage(fine, 2)
        self.to_coarse = nn.Sequential(_stage(middle, 1), PoolPyramid(coarse))
        self.up_middle = SplitBlock(coarse + middle, middle, 1)
        self.up_fine = SplitBlock(middle + fine, fine, 1)
        self.shrink_fine, self.shrink_middle = _conv(fine, fine, 3, 2), _conv(middle, middle, 3, 2)
        self.down_middle = SplitBlock(fine + middle, middle, 1)
        self.down_coarse = SplitBlock(middle + coarse, coarse, 1)
        self.box_heads = nn.ModuleList(_head(each, fine, 4 * BINS) for each in widths)
        self.class_heads = nn.ModuleList(_head(each, classes, classes) for each in widths)
        self.expectation = nn.Conv2d(BINS, 1, 1, bias=False)
        self.expectation.weight.data = torch.arange(float(BINS)).view(1, BINS, 1, 1)
        self.register_buffer("cells", _cells(side))

    def _features(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine = self.to_fine(images)
        middle = self.to_middle(fine)
        coarse = self.to_coarse(middle)
        middle = self.up_middle(_beside_upsampled(coarse, middle))
        fine = self.up_fine(_beside_upsampled(middle, fine))
        middle = self.down_middle(torch.cat([self.shrink_fine(fine), middle], 1))
        coarse = self.down_coarse(torch.cat([self.shrink_middle(middle), coarse], 1))
        return fine, middle, coarse

    def _boxes(self, logits: Tensor) -> Tensor:
        shares = logits.view(1, 4, BINS, -1).transpose(2, 1).softmax(1)
        before, after = (self.expectation(shares).view(4, -1) * self.cells[2]).split(2)
        return torch.cat([self.cells[:2] - before, self.cells[:2] + after]).t()

    def forward(self, images: Tensor) -> Tensor:
        levels = zip(self._features(images), self.box_heads, self.class_heads, strict=True)
        rows = [torch.cat([box(x), kind(x)], 1).flatten(2) for x, box, kind in levels]
        box_logits, class_logits = torch.cat(rows, 2)[:1].split([4 * BINS, self.classes], 1)
        boxes = self._boxes(box_logits)
        scores, kinds = class_logits[0].sigmoid().max(0)
        # Untrained scores have no useful threshold.
        scores, best = scores.topk(CANDIDATES)
        boxes = boxes[best]
        found = torch.cat([boxes, scores[:, None], kinds[best, None].float()], 1)
        return found[nms(boxes, scores, OVERLAP)]
