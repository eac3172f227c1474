"""Modules and layers."""

from ._built_in import BatchNorm, Conv2d, Dropout, GroupNorm, LayerNorm, Linear, MobileNet, ResNet
from ._module import Module
from ._parameter import Buffer, Parameter
from ._stateless import AvgPool2d, Flatten, GlobalAvgPool2d, Identity, MaxPool2d, ReLU, Sequential

BatchNorm1d = BatchNorm2d = BatchNorm

__all__ = [
    "AvgPool2d",
    "BatchNorm",
    "BatchNorm1d",
    "BatchNorm2d",
    "Buffer",
    "Conv2d",
    "Dropout",
    "Flatten",
    "GlobalAvgPool2d",
    "GroupNorm",
    "Identity",
    "LayerNorm",
    "Linear",
    "MaxPool2d",
    "MobileNet",
    "Module",
    "Parameter",
    "ReLU",
    "ResNet",
    "Sequential",
]
