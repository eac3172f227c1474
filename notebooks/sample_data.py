"""Data for the notebooks, cut from four photographs that scikit-image ships."""

import atexit
import shutil
import subprocess
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import skimage.data
from PIL import Image

# In the order of their labels.
PHOTOS = {
    "astronaut": skimage.data.astronaut(),
    "cat": skimage.data.chelsea(),
    "coffee": skimage.data.coffee(),
    "rocket": skimage.data.rocket(),
}
CLASSES = list(PHOTOS)


def scratch_folder():
    """A new folder, which goes when the kernel does."""
    folder = Path(tempfile.mkdtemp(prefix="ommat-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def write_patches(per_class, side, seed=0):
    """Returns a folder with a class for each photograph: random squares of it, as JPEGs."""
    root = scratch_folder()
    random = np.random.default_rng(seed)
    for name, photo in PHOTOS.items():
        (root / name).mkdir()
        height, width, _ = photo.shape
        for index in range(per_class):
            span = int(min(height, width) * random.uniform(0.5, 1))
            top, left = random.integers([height - span + 1, width - span + 1])
            patch = Image.fromarray(photo[top : top + span, left : left + span])
            patch.resize((side, side)).save(root / name / f"{index}.jpg", quality=90)
    return root


def write_all_formats(per_class=32, side=96):
    """Returns the path of the same patches for each of the four readers."""
    folder, packed = write_patches(per_class, side), scratch_folder()
    paths = {"file": str(folder)}
    for reader, kind, name in [
        ("tfrecord", "tfrecord", "patches.tfrecord"),
        ("mxnet", "recordio", "patches.rec"),
        ("caffe", "lmdb", "patches_lmdb"),
    ]:
        paths[reader] = str(packed / name)
        pack = ["ommat", "data", "pack", folder, "--format", kind, "--out", paths[reader]]
        subprocess.run(pack, check=True, capture_output=True)
    return paths


def show(images, titles, heading=None):
    """Draws a row of [H, W, 3] images, of bytes or from 0 to 1."""
    figure, axes = plt.subplots(1, len(images), figsize=(11, 0.6 + 11 / len(images)))
    for axis, image, title in zip(axes, images, titles, strict=True):
        axis.imshow(image)
        axis.set_title(title, fontsize=9)
        axis.axis("off")
    figure.suptitle(heading)
    plt.show()


def show_batch(images, labels, heading):
    """Draws the start of a batch from four_readers.py, in either layout."""
    images = images.transpose(0, 2, 3, 1) if images.shape[1] == 3 else images
    names = [CLASSES[int(label)] for label in labels.ravel()[:8]]
    show((images[:8] * 64 + 128).clip(0, 255).astype(np.uint8), names, heading)


def plot_losses(losses, unit="step"):
    """Draws a curve for each name."""
    for name, values in losses.items():
        plt.plot(range(1, len(values) + 1), values, label=name)
    plt.xlabel(unit)
    plt.ylabel("cross-entropy")
    plt.legend()
    plt.show()
