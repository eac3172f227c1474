"""Fine-tunes with PyTorch, as a program: MODEL DATA OUT RECIPE_JSON WORKERS SEED PRECISION.

Its last line is JSON: the validation accuracy, and the seconds taken after the imports.
"""

import json
import math
import os
import sys
import time
from pathlib import Path
from typing import Any

CPUS = os.sched_getaffinity(0)  # Before OpenMP binds this thread to one of them.

import timm  # noqa: E402
import torch  # noqa: E402
from safetensors.torch import save_file  # noqa: E402
from torch.nn.functional import cross_entropy  # noqa: E402
from torchvision import datasets, transforms  # noqa: E402

from .recipe import Recipe  # noqa: E402


def _collate(samples: list[tuple[Any, int]]) -> tuple[Any, Any]:
    """Bytes cross from the workers, and become floats a whole batch at a time."""
    images, labels = torch.utils.data.default_collate(samples)
    return images.contiguous(memory_format=torch.channels_last), labels


def _loaders(data: Path, config: dict[str, Any], recipe: Recipe, workers: int) -> list[Any]:
    side = config["input_size"][-1]
    method = transforms.InterpolationMode(config["interpolation"])
    steps = {
        "train": [
            transforms.RandomResizedCrop(side, (recipe.min_crop_area, 1), interpolation=method),
            transforms.RandomHorizontalFlip(),
        ],
        "val": [
            transforms.Resize(math.floor(side / config["crop_pct"]), method),
            transforms.CenterCrop(side),
        ],
    }
    return [
        torch.utils.data.DataLoader(
            datasets.ImageFolder(
                data / split, transforms.Compose([*each, transforms.PILToTensor()])
            ),
            recipe.batch,
            shuffle=split == "train",
            drop_last=split == "train",
            collate_fn=_collate,
            num_workers=workers,
            persistent_workers=workers > 0,
            worker_init_fn=lambda _: os.sched_setaffinity(0, CPUS),
        )
        for split, each in steps.items()
    ]


def _optimizer(network: Any, recipe: Recipe) -> Any:
    groups = [
        {
            "params": [
                weight
                for name, weight in network.named_parameters()
                if name.startswith("fc.") == in_head and (weight.ndim > 1) == decays
            ],
            "lr": recipe.rate * (recipe.head_rate_factor if in_head else 1),
            "weight_decay": recipe.weight_decay if decays else 0,
        }
        for in_head in (False, True)
        for decays in (False, True)
    ]
    return torch.optim.AdamW(groups, fused=True)


def _schedule(optimizer: Any, warmup: int, steps: int) -> Any:
    def factor(step: int) -> float:
        if step < warmup:
            return (step + 1) / warmup
        return (1 + math.cos(math.pi * (step - warmup) / max(steps - warmup, 1))) / 2

    return torch.optim.lr_scheduler.LambdaLR(optimizer, factor)


def _save(write: Any, state: dict[str, Any], path: Path) -> None:
    write(state, path)
    with path.open("rb") as file:
        os.fsync(file.fileno())


def fine_tune(model: str, data: Path, out: Path, recipe: Recipe, workers: int, bf16: bool) -> float:
    network = timm.create_model(f"local-dir:{model}", pretrained=True)
    config = network.pretrained_cfg
    training, validation = _loaders(data, config, recipe, workers)
    network.reset_classifier(len(training.dataset.classes))
    for weight in network.fc.parameters():
        torch.nn.init.zeros_(weight)
    network.to(memory_format=torch.channels_last)
    optimizer = _optimizer(network, recipe)
    schedule = _schedule(optimizer, recipe.warmup_steps, recipe.epochs * len(training))
    mean, std = (255 * torch.tensor(config[key]).view(1, -1, 1, 1) for key in ("mean", "std"))

    def predict(images: Any) -> Any:
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            return network(images.float().sub_(mean).div_(std)).float()

    for epoch in range(1, recipe.epochs + 1):
        network.train(recipe.keep_statistics == "no")
        for images, labels in training:
            cross_entropy(
                predict(images), labels, label_smoothing=recipe.label_smoothing
            ).backward()
            optimizer.step()
            optimizer.zero_grad(set_to_none=True)
            schedule.step()
        network.eval()
        with torch.inference_mode():
            right = sum(int((predict(x).argmax(1) == labels).sum()) for x, labels in validation)
        if epoch in (1, recipe.epochs):  # ommat writes at least these.
            state = {"network": network.state_dict(), "optimizer": optimizer.state_dict()}
            _save(torch.save, state, out / "checkpoint.pt")
    weights = {name: tensor.contiguous() for name, tensor in network.state_dict().items()}
    _save(save_file, weights, out / "model.safetensors")
    return right / len(validation.dataset)


def main() -> None:
    start = time.monotonic()
    model, data, out, recipe, workers, seed, precision = sys.argv[1:]
    torch.set_flush_denormal(True)  # Before any thread starts, so that all inherit it.
    torch.manual_seed(int(seed))
    accuracy = fine_tune(
        model,
        Path(data),
        Path(out),
        Recipe(**json.loads(recipe)),
        int(workers),
        precision == "bf16",
    )
    print(json.dumps({"val_top1": accuracy, "seconds": time.monotonic() - start}))


if __name__ == "__main__":
    main()
