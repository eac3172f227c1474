"""The same pipeline definitions, run by DALI and by the Python package."""

import importlib
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from data_sets import encode, noise, pack, write_folder

MEAN = 255 * np.array([0.485, 0.456, 0.406])
STD = 255 * np.array([0.229, 0.224, 0.225])


def library(package):
    names = ("fn", "types", "tfrecord", "pipeline")
    return SimpleNamespace(**{name: importlib.import_module(f"{package}.{name}") for name in names})


@pytest.fixture(scope="module")
def both(build_dir):
    """Runs define(library) in DALI and then here. Gives each one's outputs, batch after batch."""
    sys.path.insert(0, str(build_dir / "python"))
    libraries = [library("nvidia.dali"), library("ommat")]

    def create(each, define, batch_size):
        settings = {"batch_size": batch_size, "num_threads": 2, "device_id": None, "seed": 3}
        return each.pipeline.pipeline_def(**settings)(lambda: define(each))()

    def outputs(pipeline, batches):
        return [
            SimpleNamespace(
                samples=[np.array(output[i]) for i in range(len(output))],
                kind=(output.dtype.name, output.layout(), [tuple(s) for s in output.shape()]),
            )
            for _ in range(batches)
            for output in pipeline.run()
        ]

    def run(define, batch_size=4, batches=1):
        return [outputs(create(each, define, batch_size), batches) for each in libraries]

    run.pipelines = lambda define, size: [create(each, define, size) for each in libraries]
    with pytest.MonkeyPatch.context() as patch:  # DALI's own needs a GPU.
        patch.setattr(libraries[0].pipeline.DataNode, "gpu", lambda node: node)
        yield run


@pytest.fixture(scope="module")
def photos(shared_data):
    return [str(path) for path in sorted((shared_data / "photos").iterdir())]


def differences(results):
    """Of all elements, once types, layouts and shapes are found the same."""
    theirs, ours = results
    assert [output.kind for output in ours] == [output.kind for output in theirs]
    return np.concatenate(
        [
            np.abs(a.astype(np.float32) - b).ravel()
            for x, y in zip(theirs, ours, strict=True)
            for a, b in zip(x.samples, y.samples, strict=True)
        ]
    )


def assert_same(results):
    assert not differences(results).any()


def classification(lib, training, **reader):
    """What DALI's ResNet-50 example asks of the library."""
    fn, filter_ = lib.fn, lib.types.INTERP_TRIANGULAR
    files, labels = fn.readers.file(random_shuffle=training, pad_last_batch=True, **reader)
    decoding = {"device": "cpu", "output_type": lib.types.RGB, "preallocate_width_hint": 0}
    if training:
        region = {"random_aspect_ratio": [0.8, 1.25], "random_area": [0.1, 1], "num_attempts": 100}
        decoded = fn.decoders.image_random_crop(files, **decoding, **region)
        sized = fn.resize(decoded, resize_x=224, resize_y=224, interp_type=filter_)
    else:
        decoded = fn.decoders.image(files, **decoding)
        sized = fn.resize(decoded, size=256, mode="not_smaller", interp_type=filter_)
    mirror = fn.random.coin_flip() if training else False
    scales = {"mean": list(MEAN), "std": list(STD), "dtype": lib.types.FLOAT}
    images = fn.crop_mirror_normalize(sized.gpu(), crop=(224, 224), mirror=mirror, **scales)
    return images, labels.gpu()


def test_validation_is_within_one_level(both, photos):
    theirs, ours = both(lambda lib: classification(lib, False, files=photos), len(photos))
    assert_same((theirs[1:], ours[1:]))
    levels = differences((theirs[:1], ours[:1])).reshape(-1, 3, 224 * 224) * STD[:, None]
    print(f"max {levels.max():.4f}, mean {levels.mean():.4f}, above 1: {(levels > 1.01).mean()}")
    assert levels.max() < 1.01
    assert levels.mean() < 0.2


def test_training_has_the_same_form(both, shared_data):
    root = str(shared_data / "ants-bees" / "val")
    theirs, ours = both(lambda lib: classification(lib, True, file_root=root), 153)
    assert [output.kind for output in ours] == [output.kind for output in theirs]
    assert sorted(ours[1].samples) == sorted(theirs[1].samples)
    assert np.mean(ours[0].samples) == pytest.approx(np.mean(theirs[0].samples), abs=0.05)


FILE_READERS = {
    "root": lambda root: {"file_root": root},
    "filters": lambda root: {"file_root": root, "file_filters": ["*.dat", "a*"]},
    "case": lambda root: {"file_root": root, "case_sensitive_filter": True},
    "folders": lambda root: {"file_root": root, "dir_filters": ["[0-9]*"]},
    "files": lambda root: {"files": [f"{root}/2/b c.png", f"{root}/10/x.dat"]},
    "labels": lambda root: {"file_root": root, "files": ["2/a.JPG", "top.png"], "labels": [9, -2]},
    "list": lambda root: {"file_list": f"{root}/list.txt"},
    "list and root": lambda root: {"file_list": f"{root}/list.txt", "file_root": root},
}


@pytest.mark.parametrize("form", FILE_READERS)
def test_file_reader(both, tmp_path, form):
    names = "2/b c.png|2/a.JPG|10/x.dat|10/y.png|10/in/z.png|.h/._a.png|e/e.txt|Z/z.png|top.png"
    for name in names.split("|"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    (tmp_path / "list.txt").write_text("2/b c.png 7\n10/y.png 0\n")
    arguments = FILE_READERS[form](str(tmp_path))
    assert_same(both(lambda lib: tuple(lib.fn.readers.file(**arguments)), batches=2))


@pytest.mark.parametrize("pad", [False, True])
@pytest.mark.parametrize("stick", [False, True])
@pytest.mark.parametrize(("shard", "shards"), [(0, 1), (0, 3), (2, 3), (1, 5)])
def test_shards_and_padding(both, shard, shards, stick, pad):
    def define(lib):
        order = {"num_shards": shards, "stick_to_shard": stick, "pad_last_batch": pad}
        return lib.fn.readers.file(files=[__file__] * 13, shard_id=shard, name="r", **order)[1]

    assert_same(both(define, 4, 12))
    theirs, ours = both.pipelines(define, 4)
    theirs.build()
    assert (ours.reader_meta(), ours.epoch_size()) == (theirs.reader_meta(), theirs.epoch_size())


@pytest.mark.parametrize("kind", ["tfrecord", "recordio", "lmdb"])
def test_record_readers(both, ommat, tmp_path, kind):
    write_folder(tmp_path / "d", kind="JPEG")
    path = str(pack(ommat, tmp_path / "d", kind, tmp_path / "out"))

    def define(lib):
        readers, tf = lib.fn.readers, lib.tfrecord
        if kind == "lmdb":
            found = readers.caffe(path=path)
        elif kind == "recordio":
            found = readers.mxnet(path=[path], index_path=[f"{path}.idx"])
        else:
            features = {
                "image/encoded": tf.FixedLenFeature((), tf.string, ""),
                "image/class/label": tf.FixedLenFeature([1], tf.int64, -1),
                "image/height": tf.FixedLenFeature((), tf.int64, 0),
                "image/width": tf.VarLenFeature([1], tf.int64, 0),
            }
            by_key = readers.tfrecord(path=path, index_path=f"{path}.idx", features=features)
            found = [by_key[key] for key in features]
        return *found, lib.fn.decoders.image(found[0])

    assert_same(both(define, 5, 3))


def test_label_arrays_and_raw_datums(both, shared_data):
    records = shared_data / "records"
    cars = {"path": f"{records}/recordio/cars.rec", "index_path": f"{records}/recordio/cars.idx"}
    assert_same(both(lambda lib: tuple(lib.fn.readers.mxnet(**cars))))
    grey = f"{records}/lmdb/characters"
    assert_same(both(lambda lib: lib.fn.readers.caffe(path=grey, image_available=False)))

    def normalized(lib):
        images, labels = lib.fn.readers.caffe(path=grey)
        return images, labels, lib.fn.crop_mirror_normalize(images, std=[2])

    assert_same(both(normalized))


def on_photos(both, photos, name, arguments):
    def define(lib):
        images = lib.fn.decoders.image(lib.fn.readers.file(files=photos[:6])[0])
        named = {
            key: getattr(lib.types, value) if key == "interp_type" else value
            for key, value in arguments.items()
        }
        return getattr(lib.fn, name)(images, **named)

    return differences(both(define, 6))


@pytest.mark.parametrize("turns", [False, True])
def test_decoding(both, photos, shared_data, turns):
    odd = ["Portrait_6.jpg", "progressive3.jpg", "basn6a08.png", "rgb24.bmp"]
    files = photos[:4] + [str(shared_data / "odd-images" / name) for name in odd]
    how = {} if turns else {"adjust_orientation": False}
    assert_same(
        both(lambda lib: lib.fn.decoders.image(lib.fn.readers.file(files=files)[0], **how), 8)
    )


def test_grey_decoding(both, photos):
    def define(lib):
        files = lib.fn.readers.file(files=photos[:8])[0]
        return lib.fn.decoders.image(files, output_type=lib.types.GRAY)

    assert differences(both(define, 8)).mean() < 0.05


@pytest.mark.parametrize(
    "arguments",
    [
        {"size": [100, 130]},
        {"size": 100, "antialias": False},
        {"size": [100, 130], "mode": "not_larger"},
        {"size": [100, 130], "mode": "not_smaller"},
        {"resize_x": 77},
        {"resize_x": 0.3},
        {"resize_x": 90, "mode": "stretch"},
        {"resize_y": 600.5},
        {"resize_y": 200, "max_size": [150, 220]},
        {"resize_shorter": 200, "max_size": 250},
        {"resize_longer": 99},
        {"resize_longer": 99, "subpixel_scale": False},
        {"resize_x": 101, "interp_type": "INTERP_NN"},
    ],
    ids=str,
)
def test_resizing_is_within_one_level(both, photos, arguments):
    assert on_photos(both, photos, "resize", arguments).max() <= 1


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("resize", {"resize_x": 101, "interp_type": "INTERP_CUBIC"}),
        ("resize", {"resize_x": 601, "interp_type": "INTERP_LANCZOS3"}),
        ("rotate", {"angle": 20, "keep_size": True, "fill_value": 9}),
    ],
    ids=str,
)
def test_few_pixels_differ_by_more(both, photos, name, arguments):
    assert (on_photos(both, photos, name, arguments) > 1).mean() < 0.01


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("crop_mirror_normalize", {}),
        ("crop_mirror_normalize", {"crop": (51, 60), "mirror": 1, "output_layout": "HWC"}),
        ("crop_mirror_normalize", {"crop": (51, 60), "rounding": "truncate"}),
        ("crop_mirror_normalize", {"mean": [1, 2, 3], "std": [7], "scale": 2, "shift": 3}),
        ("crop", {"crop_h": 40, "crop_w": 30.7, "crop_pos_x": 0.3, "crop_pos_y": 1}),
        ("flip", {}),
        ("flip", {"horizontal": 0, "vertical": 1}),
    ],
    ids=str,
)
def test_cropping_and_flipping(both, photos, name, arguments):
    assert on_photos(both, photos, name, arguments).max() < 1e-4


def test_arguments_for_each_sample(both):
    files = [np.frombuffer(encode(noise(i, 40 + i, 50)), np.uint8) for i in range(3)]
    sizes = np.float32([[20, 30], [33.5, 21], [60, 70]])

    def define(lib):
        batch = (files, sizes, np.float32([0, 0.4, 1]), np.int32([1, 0, 1]))
        encoded, size, at, mirror = lib.fn.external_source([batch], num_outputs=4)
        images = lib.fn.resize(lib.fn.decoders.image(encoded), size=size)
        return lib.fn.crop_mirror_normalize(images, crop=(9, 9), crop_pos_x=at, mirror=mirror)

    assert differences(both(define, 3)).max() <= 1


SOURCES = {
    "by number": {"source": lambda i: np.full((3, 2), i, np.int16)},
    "by batch": {"source": lambda i: [np.array([i.iteration, i.epoch_idx])], "batch_info": True},
    "by sample": {"source": lambda i: np.array([i.idx_in_epoch, i.idx_in_batch]), "batch": False},
    "cycle": {"source": [noise(0)[None], [noise(1, 3), noise(2)]], "cycle": True, "layout": "HWC"},
}


@pytest.mark.parametrize("form", SOURCES)
def test_external_source(both, form):
    assert_same(both(lambda lib: lib.fn.external_source(**SOURCES[form]), 3, 3))


def test_epochs_of_an_external_source(both):
    samples = [np.int32([i]) for i in range(5)]

    def epochs(pipeline):
        seen = []
        for _ in range(6):
            try:
                seen.append(pipeline.run()[0].as_array().tolist())
            except StopIteration:
                seen.append(None)
                pipeline.reset()
        return seen

    pipelines = both.pipelines(
        lambda lib: lib.fn.external_source(samples, batch=False, cycle="raise"), 2
    )
    theirs, ours = map(epochs, pipelines)
    assert ours == theirs


def assert_alike(theirs, ours):
    """By Kolmogorov and Smirnov's test, which fails by chance once in 10,000 times."""
    points = np.concatenate([theirs, ours])
    shares = [
        np.searchsorted(np.sort(each), points, "right") / len(each) for each in (theirs, ours)
    ]
    assert np.abs(shares[0] - shares[1]).max() < 2.23 * np.sqrt(2 / len(ours))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("coin_flip", {}),
        ("coin_flip", {"probability": 0.2, "dtype": "BOOL"}),
        ("uniform", {}),
        ("uniform", {"range": [0, 3], "dtype": "INT32"}),
        ("uniform", {"values": [1, 2, 2, 7], "shape": [2, 1]}),
        ("normal", {}),
        ("normal", {"mean": 3, "stddev": 2, "shape": 2}),
    ],
    ids=str,
)
def test_random_numbers(both, name, arguments):
    def define(lib):
        dtype = {"dtype": getattr(lib.types, arguments["dtype"])} if "dtype" in arguments else {}
        return getattr(lib.fn.random, name)(**(arguments | dtype))

    (theirs,), (ours,) = both(define, 2000)
    assert ours.kind == theirs.kind
    assert_alike(np.ravel(theirs.samples), np.ravel(ours.samples))


def test_random_crops(both):
    file = np.frombuffer(encode(noise(0, 90, 120), "JPEG"), np.uint8)

    def define(lib):
        files = lib.fn.external_source(lambda: [file] * 1000)
        resized = lib.fn.random_resized_crop(lib.fn.decoders.image(files), size=[5, 7])
        return lib.fn.decoders.image_random_crop(files), resized

    theirs, ours = both(define, 1000)
    assert ours[1].kind == theirs[1].kind
    for axis in (0, 1):
        assert_alike(*([shape[axis] for shape in each[0].kind[2]] for each in (theirs, ours)))
