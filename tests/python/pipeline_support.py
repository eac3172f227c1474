"""Small pictures and pipelines for the pipeline's tests."""

import numpy as np
from PIL import Image

from ommat import fn, pipeline_def


def picture(seed, height=12, width=9, channels=3):
    return np.random.default_rng(seed).integers(0, 256, (height, width, channels), np.uint8)


def write_pictures(folder, count):
    """Gives their paths. Picture i is 12 + i pixels high."""
    paths = [folder / f"{i}.png" for i in range(count)]
    for i, path in enumerate(paths):
        Image.fromarray(picture(i, 12 + i)).save(path)
    return paths


def pipeline_of(define, batch_size=4, **settings):
    return pipeline_def(define, batch_size=batch_size, **({"seed": 1} | settings))()


def numbered(count, batch_size=4, pipeline_seed=1, **reader):
    """A pipeline that gives its samples' numbers."""

    def define():
        return fn.readers.file(files=[__file__] * count, name="Reader", **reader)[1]

    return pipeline_of(define, batch_size, seed=pipeline_seed)


def epoch_of(pipeline, policy):
    return [batch[0].ravel().tolist() for batch in pipeline._epoch(policy)]
