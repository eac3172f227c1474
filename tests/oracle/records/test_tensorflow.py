"""TFRecord files, written and read by TensorFlow."""

import numpy as np
import pytest
from frameworks import tf

from data_sets import encode, inspect, noise, pack, read_records, write_folder


def example(features):
    message = tf.train.Example()
    for key, values in features.items():
        kind = {bytes: "bytes_list", float: "float_list", int: "int64_list"}[type(values[0])]
        getattr(message.features.feature[key], kind).value.extend(values)
    return message.SerializeToString()


def write(path, records, compression=""):
    with tf.io.TFRecordWriter(str(path), compression) as writer:
        for record in records:
            writer.write(record)
    return path


def parse(record):
    features = tf.train.Example.FromString(record).features.feature
    return {key: list(getattr(f, f.WhichOneof("kind")).value) for key, f in features.items()}


def read(path):
    return list(tf.data.TFRecordDataset(str(path)).as_numpy_iterator())


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_any_features_read_back(lib, tmp_path, compression):
    rng = np.random.default_rng(1)
    features = [
        {
            "photo é": [encode(noise(i, 5 + 9 * i, 30))],
            "kind": [i % 3],
            "boxes": np.float32(rng.normal(size=1 + i)).tolist(),
            "ids": [-(2**63), 2**63 - 1, -1, i],
            "words": [b"", rng.bytes(i), b"\0"],
        }
        for i in range(20)
    ]
    written = [*map(example, features), b"", b"\xff not an example"]
    records = read_records(lib, write(tmp_path / "x", written, compression), label_key="kind")
    assert [record.bytes for record in records] == written
    assert [record.features for record in records] == [*features, {}, {}]
    assert [(r.image, r.label) for r in records[:20]] == [
        (each["photo é"][0], each["kind"][0]) for each in features
    ]


def test_gzip_files_may_be_joined(lib, tmp_path):
    parts = [write(tmp_path / name, [name.encode()], "GZIP").read_bytes() for name in "ab"]
    (tmp_path / "x").write_bytes(b"".join(parts))
    assert [record.bytes for record in read_records(lib, tmp_path / "x")] == [b"a", b"b"]


@pytest.mark.parametrize("channels", [1, 3])
def test_raw_pixels(lib, tmp_path, channels):
    pixels = noise(0, 4, 6, channels)
    features = {"image_raw": [pixels.tobytes()], "height": [4], "width": [6], "label": [2.0]}
    (record,) = read_records(lib, write(tmp_path / "x", [example(features)]))
    assert np.array_equal(record.pixels(), pixels) and record.label == 2


def test_named_labels_are_numbered_across_shards(ommat, lib, tmp_path):
    image = encode(noise(0))
    for shard, names in enumerate(([b"fly", b"bee"], [b"ant", b"fly"])):
        write(tmp_path / f"x{shard}", [example({"image": [image], "label": [n]}) for n in names])
    assert [record.label for record in read_records(lib, tmp_path)] == [2, 1, 0, 2]
    assert [each["name"] for each in inspect(ommat, tmp_path)["per_class"]] == ["ant", "bee", "fly"]


@pytest.mark.parametrize("kind", ["tfrecord", "recordio", "lmdb"])
def test_imagenets_names_survive_packing(ommat, tmp_path, kind):
    classes = [(135, "crane", "n02012849"), (518, "crane", "n03126707")]
    keys = ("image/encoded", "image/class/label", "image/class/text", "image/class/synset")
    rows = [([encode(noise(0))], [n], [text.encode()], [id.encode()]) for n, text, id in classes]
    path = write(tmp_path / "x", [example(dict(zip(keys, row, strict=True))) for row in rows])
    found = inspect(ommat, pack(ommat, path, kind, tmp_path / "out"))["per_class"]
    assert [(each["label"], each["name"], each["wordnet_id"]) for each in found] == classes


def test_unknown_keys_are_listed(ommat, tmp_path):
    image = encode(noise(0))
    path = write(tmp_path / "x", [example({"left": [image], "right": [image], "y": [1]})])
    for flags in ([], ["--image-key", "lefty"], ["--label-key", "z"]):
        result = ommat("data", "inspect", path, *flags)
        assert result.returncode == 1
        assert all(key in result.stderr for key in (str(path), "left", "right", "key"))
    assert inspect(ommat, path, "--image-key", "right", "--label-key", "y")["classes"] == 1


@pytest.mark.parametrize("name", ["mnist_train.tfrecord", "validation-00000-of-00002"])
def test_real_files(lib, shared_data, name):
    path = shared_data / "records/tfrecord" / name
    for ours, theirs in zip(read_records(lib, path), read(path), strict=True):
        features = parse(theirs)
        assert (ours.bytes, ours.features) == (theirs, features)
        assert [[ours.image], [ours.label]] == [
            features["image/encoded"],
            features["image/class/label"],
        ]


def test_tensorflow_reads_what_we_pack(ommat, tmp_path):
    classes = ("ant", "wasp é")
    samples = write_folder(tmp_path / "d", classes, kind="JPEG")
    records = read(pack(ommat, tmp_path / "d", "tfrecord", tmp_path / "x.tfrecord"))
    for record, (image, label) in zip(records, samples, strict=True):
        assert parse(record) == {
            "image/encoded": [image],
            "image/format": [b"jpeg"],
            "image/height": [12],
            "image/width": [9],
            "image/class/label": [label],
            "image/class/text": [classes[label].encode()],
        }
