"""The contenders of each mode. PyTorch's first gives the results that all must match."""

from typing import Any

from .plan import Entrant


def _ommat(name: str, title: str, function: str, **keywords: Any) -> Entrant:
    return Entrant(name, f"ommat, {title}", "ommat", function, {"compiled": True} | keywords)


def _torch(name: str, title: str, function: str, **keywords: Any) -> Entrant:
    return Entrant(name, f"PyTorch, {title}", "pytorch", function, {"compiled": False} | keywords)


ENTRANTS = {
    "train": [
        _ommat("ommat", "compiled", "train"),
        _ommat("ommat-recompute", "compiled, recomputing", "train", recompute=True),
        _ommat("ommat-eager", "eager", "train", compiled=False),
        _torch("torch-eager", "eager", "train"),
        _torch("torch-compile", "`torch.compile`", "train", compiled=True),
    ],
    "hvp": [
        _ommat("ommat-fr", "forward over reverse", "hvp", form=0),
        _ommat("ommat-rr", "reverse over reverse", "hvp", form=1),
        _ommat("ommat-rf", "reverse over forward", "hvp", form=2),
        _torch("torch-fr", "forward over reverse", "forward_over_reverse"),
        _torch("torch-rr", "reverse over reverse", "reverse_over_reverse"),
        _torch(
            "torch-compile",
            "forward over reverse, `torch.compile`",
            "forward_over_reverse",
            compiled=True,
        ),
    ],
}
