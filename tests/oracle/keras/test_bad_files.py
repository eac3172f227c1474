"""Files that must be refused, with a message that says why."""

import json
import zipfile

import h5py
import numpy as np
import pytest

from packages import keras, tf_keras
from pictures import assert_refused

L = keras.layers
WEIGHTS = "model.weights.h5"


class Custom(L.Layer):
    def call(self, x):
        return x


class Subclassed(keras.Model):
    def call(self, x):
        return x


def save(path, *layers, shape=(4,), package=keras):
    package.Sequential([package.Input(shape), *layers]).save(str(path))
    return path


def rewrite(path, member, change):
    """change takes a member's bytes, and returns new ones, or None to drop it."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members[member] = change(members[member])
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            if contents is not None:
                archive.writestr(name, contents)


def edit_weights(path, change):
    """change takes the open HDF5 file and the name of the first kernel."""
    if path.suffix == ".keras":
        with zipfile.ZipFile(path) as archive:
            inner = path.with_name(WEIGHTS)
            inner.write_bytes(archive.read(WEIGHTS))
        with h5py.File(inner, "r+") as file:
            change(file, "layers/dense/vars/0")
        rewrite(path, WEIGHTS, lambda _: inner.read_bytes())
    else:
        with h5py.File(path, "r+") as file:
            group = file["model_weights/first"]
            change(file, f"{group.name}/{group.attrs['weight_names'][0]}")


def edit_config(path, change):
    def changed(text):
        config = json.loads(text)
        change(config["config"])
        return json.dumps(config)

    if path.suffix == ".keras":
        rewrite(path, "config.json", changed)
    else:
        with h5py.File(path, "r+") as file:
            file.attrs["model_config"] = changed(file.attrs["model_config"])


@pytest.fixture(params=["keras", "h5"])
def path(request, tmp_path):
    return tmp_path / f"model.{request.param}"


@pytest.fixture
def sound(ommat, path):
    x = keras.Input((4,))
    keras.Model(x, L.Dense(2, name="second")(L.Dense(3, name="first")(x))).save(path)
    assert ommat("info", path).returncode == 0
    return path


@pytest.fixture
def refused(ommat):
    def check(path, *words):
        result = ommat("info", path)
        assert_refused(result, path.name, *words)
        assert result.stderr.count("\n") == 1, result.stderr

    return check


def test_one_message_lists_all_that_is_unsupported(refused, path):
    inner = keras.Sequential([L.UnitNormalization(name="unit")], name="inner")
    layers = [Custom(), L.Dense(4, "squareplus"), inner, L.GroupNormalization(2), L.Lambda(abs)]
    save(path, *layers)
    refused(path, "Custom", "squareplus", "(in inner/unit)", "GroupNormalization", "Lambda")


@pytest.mark.parametrize("package", [keras, tf_keras], ids=["keras3", "keras2"])
def test_a_lambda_never_runs(refused, path, package):
    mark = str(path.with_name("ran"))
    layer = package.layers.Lambda(lambda x: (open(mark, "w").close(), x)[1], output_shape=(4,))
    save(path, layer, package=package)
    path.with_name("ran").unlink(missing_ok=True)
    refused(path, "Lambda", "never run")
    assert not path.with_name("ran").exists()


def test_a_class_is_not_taken_for_the_layer_of_its_name(refused, tmp_path):
    impostor = type("ReLU", (Custom,), {"__module__": __name__})
    refused(save(tmp_path / "model.keras", impostor()), "not supported: ReLU")


def test_a_subclassed_model(refused, tmp_path):
    model = Subclassed()
    model(np.zeros((1, 4)))
    model.save(tmp_path / "model.keras")
    refused(tmp_path / "model.keras", "Subclassed", "only Sequential and Functional")


def test_weights_alone(refused, tmp_path):
    keras.Sequential([keras.Input((4,)), L.Dense(2)]).save_weights(tmp_path / WEIGHTS)
    refused(tmp_path / WEIGHTS, "model.save")


def linked(file, name, other):
    file[name] = h5py.ExternalLink(other, "kernel")


def linked_softly(file, name, other):
    file["outside"] = h5py.ExternalLink(other, "/")
    file[name] = h5py.SoftLink("/outside/kernel")


def stored_outside(file, name, other):
    file.create_dataset(name, (4, 3), "f4", external=[(other, 0, 48)])


def virtual(file, name, other):
    layout = h5py.VirtualLayout((4, 3), "f4")
    layout[:] = h5py.VirtualSource(other, "kernel", (4, 3))
    file.create_virtual_dataset(name, layout)


@pytest.mark.parametrize("point", [linked, linked_softly, stored_outside, virtual])
def test_other_files_are_not_read(refused, sound, tmp_path, point):
    other = str(tmp_path / "other.h5")
    with h5py.File(other, "w") as file:
        file["kernel"] = np.ones((4, 3), "f4")

    def change(file, name):
        del file[name]
        point(file, name, other)
        assert file[name].shape == (4, 3)

    edit_weights(sound, change)
    refused(sound, "layer first", "another file")


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (None, "missing"),
        ({"data": np.ones((3, 4), "f4")}, "[3, 4], but the layer needs [4, 3]"),
        ({"data": np.ones((4, 3), "i4")}, "its type"),
        ({"shape": (4, 3), "dtype": "f4"}, "too small"),
        ({"data": np.ones((4, 3), "f4"), "compression": "gzip"}, "compressed"),
    ],
)
def test_weights_that_do_not_fit(refused, sound, array, words):
    def change(file, name):
        del file[name]
        if array:
            file.create_dataset(name, **array)

    edit_weights(sound, change)
    refused(sound, "layer first", "kernel", words)


def read_from(config, layer, source):
    config["layers"][layer]["inbound_nodes"][0]["args"][0]["config"]["keras_history"][0] = source


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda c: read_from(c, 1, "second"), "cycle"),
        (lambda c: read_from(c, 2, "nowhere"), "no layer nowhere"),
        (lambda c: c["layers"][1]["config"].update(units=5), "needs [4, 5]"),
        (lambda c: c["layers"][1]["config"].update(units=-1), "units"),
        (lambda c: c["layers"][1]["config"].update(use_bias=False), "the file"),
    ],
)
def test_configs_that_do_not_fit(refused, sound, change, words):
    edit_config(sound, change)
    refused(sound, words)


@pytest.mark.parametrize("share", [0.01, 0.3, 0.99])
def test_truncated(refused, sound, share):
    contents = sound.read_bytes()
    sound.write_bytes(contents[: int(len(contents) * share)])
    refused(sound, "truncated")


@pytest.mark.parametrize(
    ("member", "change", "words"),
    [
        ("config.json", lambda text: text[:-1], "not valid JSON"),
        ("metadata.json", lambda _: None, "metadata.json: missing"),
        ("metadata.json", lambda _: '{"keras_version": "4.0.0"}', "Keras 4.0.0"),
        (WEIGHTS, lambda contents: contents[:-100], "truncated"),
        (WEIGHTS, lambda _: bytes(80 << 20), "past the limit"),
    ],
)
def test_damaged_members(refused, tmp_path, member, change, words):
    path = save(tmp_path / "model.keras", L.Dense(2))
    rewrite(path, member, change)
    refused(path, words)


def test_a_flipped_bit_fails_the_checksum(refused, tmp_path):
    path = save(tmp_path / "model.keras", L.Dense(2))
    contents = bytearray(path.read_bytes())
    contents[contents.index(b"\x89HDF") + 4000] ^= 1
    path.write_bytes(contents)
    refused(path, WEIGHTS, "damaged")


@pytest.mark.parametrize("package", [keras, tf_keras], ids=["keras3", "keras2"])
def test_a_batch_norm_that_always_trains(refused, path, package):
    x = package.Input((4,))
    package.Model(x, package.layers.BatchNormalization()(x, training=True)).save(str(path))
    refused(path, "training=True")


def test_theano(refused, tmp_path):
    path = save(tmp_path / "model.h5", L.Dense(2))
    with h5py.File(path, "r+") as file:
        file.attrs["backend"] = "theano"
    refused(path, "Theano")


def test_a_small_file_of_a_huge_graph(refused, tmp_path):
    x = keras.Input((2,))
    adder, y = L.Add(), x
    for _ in range(40):
        y = adder([y] + [x] * 249)
    inner, outer = keras.Model(x, y), keras.Input((2,))
    y = outer
    for _ in range(40):
        y = inner(y)
    keras.Model(outer, y).save(tmp_path / "model.keras")
    refused(tmp_path / "model.keras", "nodes and values")
