"""The model as its own library runs it: transformers or timm, in eager PyTorch."""

from pathlib import Path
from typing import Any

import torch
from PIL import Image, ImageOps

from .model import is_timm
from .plan import SIDE, BenchError


class Logits(torch.nn.Module):
    """A transformers classifier that returns a plain tensor."""

    def __init__(self, classifier: Any) -> None:
        super().__init__()
        self.classifier = classifier

    def forward(self, images: Any) -> Any:
        return self.classifier(images).logits


class Reference:
    def __init__(self, folder: Path) -> None:
        if is_timm(folder / "config.json"):
            import timm

            self.network = timm.create_model(f"local-dir:{folder}", pretrained=True).eval()
            config = timm.data.resolve_model_data_config(self.network)
            self._transform = timm.data.create_transform(**config)
        else:
            import transformers

            transformers.logging.set_verbosity_error()
            transformers.logging.disable_progress_bar()
            classifier = transformers.AutoModelForImageClassification.from_pretrained(folder)
            self.network = Logits(classifier).float().eval()
            processor = transformers.AutoImageProcessor.from_pretrained(folder)
            self._transform = lambda image: processor(image, return_tensors="pt").pixel_values[0]

    def preprocess(self, photo: Path) -> Any:
        try:
            with Image.open(photo) as image:
                tensor = self._transform(ImageOps.exif_transpose(image).convert("RGB"))
        except OSError as error:
            raise BenchError(f"{photo}: {error}") from error
        if tensor.shape[1:] != (SIDE, SIDE):
            raise BenchError(f"{photo}: the model's preprocessing does not give {SIDE}x{SIDE}")
        return tensor
