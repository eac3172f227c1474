"""Writes a small ResNet with random weights as transformers saves one: small_model.py FOLDER"""

import sys

import torch
import transformers

LABELS = ["ant", "bee", "cat", "dog", "émeu", "fox", "gnu"]


def write(folder):
    """Returns the network and its image processor."""
    torch.manual_seed(0)
    config = transformers.ResNetConfig(
        embedding_size=8,
        hidden_sizes=[16, 32, 32, 64],
        depths=[1, 2, 1, 1],
        id2label=dict(enumerate(LABELS)),
    )
    network = transformers.ResNetForImageClassification(config).eval()
    processor = transformers.ConvNextImageProcessor(size={"shortest_edge": 56}, crop_pct=0.875)
    network.save_pretrained(folder)
    processor.save_pretrained(folder)
    return network, processor


if __name__ == "__main__":
    write(sys.argv[1])
