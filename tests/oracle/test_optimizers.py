"""Ten training steps of a small network, against torch.optim in float64."""

import ctypes as c

import numpy as np
import pytest
import torch
from torch import nn

from binding.context import Context, Value
from binding.network import Network
from binding.structs import AdamW, Sgd
from ops import Conv, Reduce, as_input, uniform

RATE, STEPS = 0.03, 10
MOMENTUM = {"momentum": 0.9, "weight_decay": 0.1}
BETAS = (0.8, 0.9)
FORWARD_FN = c.CFUNCTYPE(c.c_void_p, c.c_void_p, c.c_void_p, c.c_void_p, c.c_int, c.c_void_p)

# Our options, and PyTorch's class and arguments.
RULES = {
    "plain SGD": (Sgd(), torch.optim.SGD, {}),
    "momentum": (Sgd(**MOMENTUM), torch.optim.SGD, MOMENTUM),
    "Nesterov": (
        Sgd(nesterov=True, spare_biases=True, **MOMENTUM),
        torch.optim.SGD,
        {"nesterov": True, **MOMENTUM},
    ),
    "Adam": (AdamW(), torch.optim.AdamW, {"weight_decay": 0}),
    "AdamW": (
        AdamW(betas=(c.c_double * 2)(*BETAS), epsilon=1e-3, weight_decay=0.5, spare_biases=True),
        torch.optim.AdamW,
        {"betas": BETAS, "eps": 1e-3, "weight_decay": 0.5},
    ),
}


class Head(nn.Module):
    """Smooth, so that rounding flips no kink and every step can be held to a tight bound."""

    def forward(self, x):
        return x.tanh().mean((2, 3))


@pytest.mark.parametrize("rule", RULES)
def test_ten_steps(ops, rule):
    @FORWARD_FN
    def head(handle, _module, x, _mode, _user):
        ctx = Context(ops.lib, c.c_void_p(handle))
        return ctx("mean", ctx("tanh", Value(x)), Reduce(axes=0b1100)).value

    torch.manual_seed(0)
    theirs = nn.Sequential(
        nn.Conv2d(3, 8, 3, padding=1, bias=False),
        nn.BatchNorm2d(8),
        nn.Conv2d(8, 20, (3, 2), stride=2),
        Head(),
        nn.Linear(20, 5),
    ).double()
    ours = Network(
        ops.lib,
        ("conv2d", "0", 3, 8, 3, 3, False, Conv(padding=(1, 1, 1, 1))),
        ("batch_norm", "1", 8, None),
        ("conv2d", "2", 8, 20, 3, 2, True, Conv(stride=(2, 2))),
        ("module", "3", head, None),
        ("dense", "4", 20, 5, True),
    )
    start = {name: tensor.numpy().copy() for name, tensor in theirs.state_dict().items()}
    ours.load(lambda name: as_input(start[name]))

    options, kind, arguments = RULES[rule]
    spared = {"weight_decay": 0} if options.spare_biases else {}
    groups = [{"params": [p], **(spared if p.ndim == 1 else {})} for p in theirs.parameters()]
    optimizer = kind(groups, RATE, **arguments)
    step = ops.runner(ours.step(RATE, options))
    for _ in range(STEPS):
        images, labels = uniform(6, 3, 9, 8), torch.randint(5, (6,))
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(theirs(images), labels)
        loss.backward()
        optimizer.step()
        assert step(as_input(images), as_input(labels))[0] == pytest.approx(loss.item(), rel=1e-5)

    for name, got in ours.state().items():
        expected = theirs.state_dict()[name].numpy()
        assert np.linalg.norm(got - expected) <= 1e-4 * np.linalg.norm(expected - start[name]), name
