"""Data and pipelines for the tests of every framework's plugin."""

import subprocess

import numpy as np
from PIL import Image

import ommat as om
from ommat import fn, tfrecord, types

READERS = ("file", "tfrecord", "mxnet", "caffe")
TINTS = [(200, 60, 60), (60, 200, 60), (60, 60, 200)]
CLASSES = len(TINTS)
SAMPLES_IN_A_CLASS = 10
SIDE = 16
BATCH = 8
BATCHES = 4  # Of 30 samples, so that the last is not full.
EPOCHS = 4


def write_tinted(root, program):
    """Writes noisy JPEGs, tinted by class, as a folder and in the three record formats."""
    random = np.random.default_rng(0)
    for label, tint in enumerate(TINTS):
        folder = root / "images" / str(label)
        folder.mkdir(parents=True)
        for index in range(SAMPLES_IN_A_CLASS):
            pixels = random.normal(tint, 40, (*random.integers(24, 48, 2), 3))
            Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / f"{index}.jpg")
    for kind, name in {"tfrecord": "data.tfrecord", "recordio": "data.rec", "lmdb": "lmdb"}.items():
        pack = [program, "data", "pack", root / "images", "--format", kind, "--out", root / name]
        subprocess.run(pack, check=True, capture_output=True)
    return root


def read(reader, root, **options):
    if reader == "file":
        return fn.readers.file(file_root=f"{root}/images", **options)
    if reader == "mxnet":
        return fn.readers.mxnet(path=f"{root}/data.rec", index_path=f"{root}/data.idx", **options)
    if reader == "caffe":
        return fn.readers.caffe(path=f"{root}/lmdb", **options)
    features = {
        "image/encoded": tfrecord.FixedLenFeature((), tfrecord.string, ""),
        "image/class/label": tfrecord.FixedLenFeature([1], tfrecord.int64, -1),
    }
    path = f"{root}/data.tfrecord"
    found = fn.readers.tfrecord(path=path, index_path=f"{path}.idx", features=features, **options)
    return found["image/encoded"], found["image/class/label"]


@om.pipeline_def(batch_size=BATCH, num_threads=2, device_id=None, seed=1)
def training_pipeline(reader, root, layout="CHW"):
    files, labels = read(reader, root, random_shuffle=True, name="Reader")
    images = fn.decoders.image_random_crop(files, random_area=[0.5, 1])
    images = fn.resize(images, resize_x=SIDE, resize_y=SIDE)
    images = fn.crop_mirror_normalize(
        images,
        dtype=types.FLOAT,
        output_layout=layout,
        mean=[128] * 3,
        std=[64] * 3,
        mirror=fn.random.coin_flip(),
    )
    return images, labels


def assert_learned(losses):
    """Labels that did not go with their images would leave the loss near ln 3, which is 1.1."""
    assert len(losses) == EPOCHS * BATCHES
    last_epoch = np.mean(losses[-BATCHES:])
    assert last_epoch < 0.3
    assert last_epoch < losses[0] / 2


def write_numbered(root, count=16):
    """Writes images whose pixels all have the image's number."""
    for number in range(count):
        Image.new("RGB", (4, 4), (number,) * 3).save(root / f"{number}.png")
    return root


def numbered_pipelines(root, count, batch_size, shards=1, library=om, seed=1, **options):
    """A pipeline for each shard of `count` images, labelled by number. `library` may be DALI."""

    @library.pipeline_def(batch_size=batch_size, num_threads=1, device_id=None, seed=seed)
    def pipeline(shard):
        files, labels = library.fn.readers.file(
            files=[f"{root}/{number}.png" for number in range(count)],
            labels=list(range(count)),
            shard_id=shard,
            num_shards=shards,
            name="Reader",
            **options,
        )
        images = library.fn.resize(library.fn.decoders.image(files), resize_x=4, resize_y=4)
        return library.fn.crop_mirror_normalize(images), labels

    return [pipeline(shard) for shard in range(shards)]


def source_pipeline(batches, **options):
    """A pipeline whose one output is each of the arrays in turn."""

    @om.pipeline_def(batch_size=max(map(len, batches)), num_threads=1, device_id=None)
    def pipeline():
        return fn.external_source(batches, **options)

    return pipeline()


def numbers(step):
    """The labels in one step of an iterator of dicts: a list for each pipeline."""
    return [batch["label"].numpy().ravel().tolist() for batch in step]


def epoch(iterator):
    return [numbers(step) for step in iterator]


def coming_addresses(iterator):
    """Where the first pipeline has put the outputs that the iterator will give next."""
    return [array.ctypes.data for array in iterator._peek()[0]]
