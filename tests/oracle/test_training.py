"""ResNet-50's loss, gradients, running statistics and Hessian-vector products are as close to
PyTorch's float64 results as its own float32 results are, within a factor of 4.

An error is a relative L2 distance over a whole quantity, such as all the gradients. On one batch it
is largely luck: a loss is a single number, and a gradient's error comes from the few ReLUs and
maxima that rounding flips. PyTorch's own two layouts can differ sixfold. So the root mean square
over several batches is what is compared.

A small tensor that is plain wrong would hardly move that error. So the worst tensor's is held to
the same factor of PyTorch's worst.

`--side=224` runs it at full size, `--fresh` on weights as initialized, and `-rP` shows the ratios.
"""

import copy
from collections import defaultdict
from functools import cached_property
from pathlib import Path

import numpy as np
import pytest
import torch
import torchvision
from PIL import Image
from safetensors.torch import load_file
from torch.nn.functional import cross_entropy
from torchvision.transforms import CenterCrop, Compose, Normalize, Resize, ToTensor

from binding.network import Network
from binding.program import Compiled, Eager
from binding.structs import HVP_FORMS, DeviceOptions

FACTOR = 4
IMAGES = 4
BATCHES = 16  # With 8, luck alone has moved the loss's ratio from 1.6 to 3.8.
GRADIENT_BATCHES, HVP_BATCHES = 6, 3  # The first few, since derivatives in float64 are slow.
DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
WAYS = {"eager": (Eager, False), "compiled": (Compiled, False), "recomputing": (Compiled, True)}


def batches(side):
    """Of photos if there are any, and else of noise."""
    if not DATA.is_dir():
        shape = (IMAGES, 3, side, side)
        return [(torch.randn(shape), torch.randint(1000, (IMAGES,))) for _ in range(BATCHES)]
    normalize = Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    prepare = Compose([Resize(side), CenterCrop(side), ToTensor(), normalize])
    lines = [line.split() for line in (DATA / "photos.txt").read_text().splitlines()]
    return [
        (
            torch.stack([prepare(Image.open(DATA / file).convert("RGB")) for file, _ in chosen]),
            torch.tensor([int(label) for _, label in chosen]),
        )
        for chosen in (lines[i :: len(lines) // IMAGES][:IMAGES] for i in range(BATCHES))
    ]


def statistics(state):
    return {
        kind: {name: each for name, each in state.items() if name.endswith(kind)}
        for kind in ("running_mean", "running_var")
    }


class Errors:
    """Of results, each {quantity: {name: tensor}}, over batches."""

    def __init__(self):
        self._whole = defaultdict(list)
        self._by_tensor = defaultdict(lambda: defaultdict(list))

    def add(self, results, truth):
        for quantity, tensors in truth.items():
            got = results[quantity]
            assert got.keys() == tensors.keys()
            errors = np.array([torch.dist(torch.as_tensor(got[n]), t) for n, t in tensors.items()])
            sizes = np.array([tensor.norm() for tensor in tensors.values()])
            self._whole[quantity].append(np.linalg.norm(errors) / np.linalg.norm(sizes))
            for name, error in zip(tensors, errors / sizes, strict=True):
                self._by_tensor[quantity][name].append(error)

    def summary(self):
        """Maps each measure to its error, and to the tensor that it is about."""

        def rms(errors):
            return np.nan_to_num(np.sqrt(np.mean(np.square(errors))), nan=np.inf)

        found = {quantity: (rms(errors), "all") for quantity, errors in self._whole.items()}
        for quantity, tensors in self._by_tensor.items():
            if len(tensors) > 1:
                found[f"{quantity}, worst"] = max((rms(e), name) for name, e in tensors.items())
        return found


class Oracle:
    def __init__(self, network, side):
        self.network, self.batches = network, batches(side)
        self.vectors = {name: torch.randn_like(w) for name, w in network.named_parameters()}

    def _forward(self, index, dtype):
        network, (images, labels) = copy.deepcopy(self.network).to(dtype), self.batches[index]
        loss = cross_entropy(network(images.to(dtype)), labels)
        return network, list(network.parameters()), loss

    def _named(self, derivatives):
        # To halve the memory. That rounding is thousands of times below the errors in question.
        return {name: d.float() for name, d in zip(self.vectors, derivatives, strict=True)}

    def _train(self, index, dtype):
        network, weights, loss = self._forward(index, dtype)
        results = {"loss": {"": loss.detach()}} | statistics(network.state_dict())
        if index < GRADIENT_BATCHES:
            results["gradients"] = self._named(torch.autograd.grad(loss, weights))
        return results

    def _multiply(self, index, dtype):
        _, weights, loss = self._forward(index, dtype)
        gradients = torch.autograd.grad(loss, weights, create_graph=True)
        vectors = [vector.to(loss.dtype) for vector in self.vectors.values()]
        return {"products": self._named(torch.autograd.grad(gradients, weights, vectors))}

    def _measure(self, compute, count):
        """Each batch's arrays with its true results, and the errors of float32."""
        cases, errors = [], Errors()
        for index, (images, labels) in enumerate(self.batches[:count]):
            truth = compute(index, torch.float64)
            errors.add(compute(index, torch.float32), truth)
            cases.append(((images.numpy(), labels.numpy()), truth))
        return cases, errors

    @cached_property
    def training(self):
        return self._measure(self._train, BATCHES)

    @cached_property
    def hvp(self):
        return self._measure(self._multiply, HVP_BATCHES)


@pytest.fixture(scope="module")
def oracle(request, hub_model):
    torch.manual_seed(0)
    network = torchvision.models.resnet50()
    if not request.config.getoption("fresh"):
        network.load_state_dict(load_file(hub_model("timm/resnet50.a1_in1k") / "model.safetensors"))
    return Oracle(network, request.config.getoption("side"))


@pytest.fixture
def network(lib, oracle):
    ours, state = Network(lib, ("resnet", "", "resnet50", None)), oracle.network.state_dict()
    ours.load(lambda name: state[name].numpy())
    return ours


def assert_as_close(ours, theirs):
    ours, failures = ours.summary(), []
    for measure, (bound, _) in theirs.summary().items():
        error, tensor = ours[measure]
        print(f"{measure}: {error:.2e} ({tensor}), {error / bound:.2f} of PyTorch's {bound:.2e}")
        assert FACTOR * bound < 1, f"{measure}: zeros would pass"
        if not error <= FACTOR * bound:
            failures.append(measure)
    assert not failures


@pytest.mark.parametrize("way", WAYS)
def test_loss_gradients_and_statistics(lib, oracle, network, way):
    kind, recompute = WAYS[way]
    run = kind(lib, network.gradients(recompute), DeviceOptions(threads=2))
    state = oracle.network.state_dict()
    buffers = [name for name in network.state() if name not in network.trainable]
    (cases, theirs), ours = oracle.training, Errors()
    for batch, truth in cases:
        network.load(lambda name: state[name].numpy(), buffers)
        loss, *gradients = run(*batch)
        results = {
            "loss": {"": loss},
            "gradients": dict(zip(network.trainable, gradients, strict=True)),
        }
        ours.add(results | statistics(network.state()), truth)
    assert_as_close(ours, theirs)
    if kind is Compiled:
        kernels = " ".join(kernel for _, kernel in run.kernels(*batch))
        assert "winograd" in kernels
        assert "strassen" in kernels or "crossed_direct" in kernels  # Which a Zen 5 prefers.


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("form", HVP_FORMS)
def test_hessian_vector_product(lib, oracle, network, form, way):
    kind, recompute = WAYS[way]
    run = kind(lib, network.hvp(HVP_FORMS.index(form), recompute), DeviceOptions(threads=2))
    vectors = [oracle.vectors[name].numpy() for name in network.trainable]
    (cases, theirs), ours = oracle.hvp, Errors()
    for batch, truth in cases:
        _, *products = run(*batch, *vectors)
        ours.add({"products": dict(zip(network.trainable, products, strict=True))}, truth)
    assert_as_close(ours, theirs)
