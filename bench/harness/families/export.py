"""Exports the families from PyTorch, with seeded weights.

PYTHONPATH=bench python -m harness.families.export FOLDER [FAMILY...] [--small]
"""

import argparse
import warnings
from pathlib import Path

import torch
from PIL import Image, ImageOps
from torch import Tensor, nn
from torchvision.transforms.functional import pil_to_tensor

from ..cache import writing
from ..progress import say
from .names import FAMILIES
from .networks import SMALL, USUAL

OPSET = 17


def images(name: str, small: bool, count: int = 1, seed: int = 1) -> Tensor:
    """Noise at two scales, so that images differ in their pooled features too."""
    side = FAMILIES[name].small_side if small else FAMILIES[name].side
    generator = torch.Generator().manual_seed(seed)
    patches = nn.functional.interpolate(torch.randn(count, 3, 4, 4, generator=generator), side)
    return patches + torch.randn(count, 3, side, side, generator=generator) / 2


def photo(name: str, file: Path) -> Tensor:
    """A batch of one, with a mean of 0 and a deviation of 1."""
    side = FAMILIES[name].side
    with Image.open(file) as image:
        pixels = pil_to_tensor(ImageOps.fit(image.convert("RGB"), (side, side))).float()[None]
    return (pixels - pixels.mean()) / pixels.std().clamp(min=1)


def _vary_parameters(network: nn.Module) -> None:
    """Initial scales and biases are all alike, and would hide mistakes in their use."""
    for name, parameter in network.named_parameters():
        if name.endswith("layer_scale"):
            parameter.uniform_(0.1, 0.3)
        elif name.endswith("bias"):
            parameter.uniform_(-0.1, 0.1)
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d | nn.LayerNorm):
            module.weight.uniform_(0.4, 0.8)
            module.bias.uniform_(0.0, 0.6)


def _set_statistics(network: nn.Module, batch: Tensor) -> None:
    norms = [module for module in network.modules() if isinstance(module, nn.BatchNorm2d)]
    for norm in norms:
        norm.momentum = 1.0
        norm.train()
    if norms:
        network(batch)
    for norm in norms:
        norm.running_var += 0.1 * norm.running_var.mean()  # So few images understate some.
        norm.eval()


def write(name: str, file: Path, small: bool = False) -> None:
    """The input is "images", with a batch of 1. There is one output."""
    torch.manual_seed(0)
    with warnings.catch_warnings(), torch.no_grad(), writing(file) as temporary:
        warnings.simplefilter("ignore")  # The tracer warns of much; the outputs are checked.
        network = (SMALL if small else USUAL)[name]().eval()
        _vary_parameters(network)
        _set_statistics(network, images(name, small, count=3, seed=0))
        # This exporter writes GlobalAveragePool, which keeps ONNX Runtime in its fastest layout.
        torch.onnx.export(
            network,
            (images(name, small),),
            temporary,
            input_names=["images"],
            output_names=["output"],
            opset_version=OPSET,
            dynamo=False,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description="Writes FOLDER/FAMILY.onnx for each family.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("families", nargs="*", help=f"(default: {' '.join(FAMILIES)})")
    parser.add_argument("--small", action="store_true", help="narrow and shallow variants")
    given = parser.parse_args()
    for name in set(given.families) - FAMILIES.keys():
        parser.error(f"there is no family {name!r}")
    for name in given.families or FAMILIES:
        say(f"writing {given.folder / name}.onnx")
        write(name, given.folder / f"{name}.onnx", given.small)


if __name__ == "__main__":
    main()
