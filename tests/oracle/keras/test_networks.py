"""Whole networks, as users keep them."""

import json

import numpy as np
import pytest
from PIL import Image

import make_cases
from case_folders import CPU, assert_all_pass
from packages import keras, tf_keras
from pictures import json_lines

APPLICATIONS = """ResNet50 ResNet50V2 MobileNet MobileNetV2 MobileNetV3Small EfficientNetB0
    EfficientNetV2B0 DenseNet121 InceptionV3 Xception VGG16 NASNetMobile"""


def test_a_file_of_keras_2_0(request, ommat, shared_data, tmp_path):
    path = shared_data / "models" / "fer2013_mini_XCEPTION.102-0.66.hdf5"
    faces = np.random.default_rng(0).uniform(-1, 1, (2, 64, 64, 1)).astype("float32")
    expected = tf_keras.models.load_model(path, compile=False)(faces).numpy()
    make_cases.write_data(tmp_path / "old", {"faces": faces}, {"moods": expected})
    (tmp_path / "old" / "model.h5").symlink_to(path)
    everywhere = request.config.getoption("--all-keras")
    assert_all_pass(ommat, tmp_path, tmp_path / "old", *([] if everywhere else CPU))


def features(package, name, policy):
    package.mixed_precision.set_global_policy(policy)
    try:
        network = getattr(package.applications, name)
        return network(weights=None, include_top=False, input_shape=(96, 96, 3))
    finally:
        package.mixed_precision.set_global_policy("float32")


@pytest.mark.parametrize("name", APPLICATIONS.split())
@pytest.mark.parametrize(
    ("package", "suffix"), [(keras, "keras"), (tf_keras, "h5")], ids=["keras3", "keras2"]
)
def test_applications(request, ommat, tmp_path, name, package, suffix):
    """Untrained networks amplify rounding, so TensorFlow's own error in float32 is the measure."""
    if not request.config.getoption("--all-keras"):
        pytest.skip("needs --all-keras")
    package.utils.set_random_seed(0)
    model = features(package, name, "float32")
    images = np.random.default_rng(0).uniform(0, 255, (4, 96, 96, 3)).astype("float32")
    # Without statistics that fit them, untrained features fade to nothing.
    for layer in model.layers:
        if isinstance(layer, package.layers.BatchNormalization):
            layer.momentum = 0.0
    model(images, training=True)
    twin = features(package, name, "float64")
    twin.set_weights(model.get_weights())
    truth = twin(images, training=False).numpy()
    assert truth.dtype == np.float64
    assert truth.std() > 0.01

    path = tmp_path / f"model.{suffix}"
    model.save(str(path))
    np.save(tmp_path / "images.npy", images)
    arguments = ["--input", tmp_path / "images.npy", "--output-dir", tmp_path / "out", "--json"]
    (written,) = json_lines(ommat("run", path, *arguments))[0]["outputs"]
    ours = np.linalg.norm(np.load(written["file"]) - truth)
    theirs = np.linalg.norm(model(images, training=False).numpy() - truth)
    assert ours <= 4 * theirs < 0.05 * np.linalg.norm(truth)


def test_training_leaves_the_preprocessing_alone(ommat, tmp_path):
    layers = keras.layers
    normalization = layers.Normalization()
    normalization.adapt(np.random.default_rng(0).normal(1, 2, (4, 8, 8, 3)))
    head = [layers.GlobalAveragePooling2D(), layers.Dense(2)]
    front = [keras.Input((8, 8, 3)), layers.Rescaling([1.0, 2.0, 3.0]), normalization]
    keras.Sequential(front + head).save(tmp_path / "m.keras")
    (info,) = json_lines(ommat("info", tmp_path / "m.keras", "--json"))
    assert info["parameters"] == 3 * 2 + 2


@pytest.mark.parametrize(
    ("package", "suffix"), [(keras, "keras"), (tf_keras, "h5")], ids=["keras3", "keras2"]
)
@pytest.mark.parametrize("classes", [2, 3])
def test_training_leaves_frozen_layers_alone(ommat, tmp_path, package, suffix, classes):
    layers = package.layers
    package.utils.set_random_seed(0)
    base = [package.Input((8, 8, 3)), layers.Conv2D(3, 1), layers.BatchNormalization()]
    base = package.Sequential(base, name="base")
    base.trainable = False
    rest = [layers.Conv2D(4, 1, name="free"), layers.Conv2D(5, 1, name="still", trainable=False)]
    head = [layers.GlobalAveragePooling2D(), layers.Dense(classes, trainable=False)]
    path = tmp_path / f"model.{suffix}"
    package.Sequential([package.Input((8, 8, 3)), base, *rest, *head]).save(str(path))
    random = np.random.default_rng(0)
    for i in range(20):
        photo = tmp_path / "data" / str(i % 2) / f"{i}.png"
        photo.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(0, 256, (8, 8, 3), np.uint8)).save(photo)

    def frozen_in_training(model, out):
        done = ommat(
            "train", "--model", model, "--data", tmp_path / "data", "--epochs", 1, "--out", out
        )
        assert done.returncode == 0, done.stderr
        with open(out / "checkpoint.safetensors", "rb") as file:
            header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        (run,) = (json.loads(v) for v in header["__metadata__"].values() if v.startswith("{"))
        return sorted(name.split("/")[0] for name in run["inputs"]["frozen"])

    assert frozen_in_training(path, tmp_path / "some") == 4 * ["base"] + 2 * ["still"]
    assert ommat("export", path, "--out", tmp_path / "model.onnx").returncode == 0
    assert frozen_in_training(tmp_path / "model.onnx", tmp_path / "all") == []
