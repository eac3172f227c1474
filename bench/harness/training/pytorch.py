"""PyTorch's steps, on timm's model."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import timm
import torch
from torch.nn.functional import cross_entropy

from .plan import MOMENTUM, RATE, WEIGHT_DECAY, Arrays, Problem, Step

Tensors = dict[str, Any]


def _network(problem: Problem, layout: Any) -> Any:
    warnings.simplefilter("ignore", FutureWarning)  # PyTorch warns of its own use of torch.jit.
    torch.set_flush_denormal(True)  # Before any thread starts, so that all inherit it.
    torch.set_num_threads(problem.threads)
    network = timm.create_model(f"local-dir:{problem.setup.model_dir}", pretrained=True)
    return network.train().to(memory_format=layout)


def _batch(images: Any, labels: Any, layout: Any) -> tuple[Any, Any]:
    return torch.from_numpy(images).contiguous(memory_format=layout), torch.from_numpy(labels)


def _arrays(tensors: Tensors) -> Arrays:
    return {name: t.detach().numpy() for name, t in tensors.items() if t.is_floating_point()}


def _compile_if(compiled: bool, function: Any) -> Any:
    return torch.compile(function, fullgraph=True, dynamic=False) if compiled else function


def train(problem: Problem, compiled: bool) -> Step:
    layout = torch.channels_last
    network = _network(problem, layout)
    optimizer = torch.optim.SGD(
        network.parameters(), RATE, MOMENTUM, weight_decay=WEIGHT_DECAY, fused=True
    )
    autocasts = problem.setup.precision == "bf16"

    def find_loss(images: Any, labels: Any) -> Any:
        with torch.autocast("cpu", torch.bfloat16, enabled=autocasts):
            return cross_entropy(network(images), labels)

    forward = _compile_if(compiled, find_loss)

    def run(images: Any, labels: Any) -> float:
        loss = forward(*_batch(images, labels, layout))
        loss.backward()
        optimizer.step()
        optimizer.zero_grad(set_to_none=True)
        return loss.item()

    return Step(run, lambda: _arrays(network.state_dict()))


def _hvp(problem: Problem, compiled: bool, form: Callable[..., tuple[Any, Tensors]]) -> Step:
    # Eager second derivatives are a fifth slower in channels_last. The compiler works in it.
    layout = torch.channels_last if compiled else torch.contiguous_format
    network = torch.func.replace_all_batch_norm_modules_(_network(problem, layout))
    weights = {name: weight.detach() for name, weight in network.named_parameters()}
    with np.load(problem.vectors) as file:
        vectors = {
            name: torch.empty_like(weight).copy_(torch.from_numpy(file[name]))
            for name, weight in weights.items()
        }
    products: Tensors = {}

    def multiply(images: Any, labels: Any) -> tuple[Any, Tensors]:
        def loss(at: Tensors) -> Any:
            return cross_entropy(torch.func.functional_call(network, at, images), labels)

        return form(loss, weights, vectors)

    chosen = _compile_if(compiled, multiply)

    def run(images: Any, labels: Any) -> float:
        products.clear()
        loss, found = chosen(*_batch(images, labels, layout))
        products.update(found)
        return loss.item()

    return Step(run, lambda: _arrays(products))


def forward_over_reverse(problem: Problem, compiled: bool) -> Step:
    def form(loss: Any, weights: Tensors, vectors: Tensors) -> tuple[Any, Tensors]:
        gradients = torch.func.grad_and_value(loss)
        _, products, value = torch.func.jvp(gradients, (weights,), (vectors,), has_aux=True)
        return value, products

    return _hvp(problem, compiled, form)


def reverse_over_reverse(problem: Problem, compiled: bool) -> Step:
    def form(loss: Any, weights: Tensors, vectors: Tensors) -> tuple[Any, Tensors]:
        inputs = [weight.requires_grad_() for weight in weights.values()]
        value = loss(weights)
        gradients = torch.autograd.grad(value, inputs, create_graph=True)
        products = torch.autograd.grad(gradients, inputs, list(vectors.values()))
        return value, dict(zip(weights, products, strict=True))

    return _hvp(problem, compiled, form)
