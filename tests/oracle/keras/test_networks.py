"""Whole networks, as users keep them."""

import numpy as np
import pytest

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


@pytest.mark.parametrize("name", APPLICATIONS.split())
@pytest.mark.parametrize(
    ("package", "suffix"), [(keras, "keras"), (tf_keras, "h5")], ids=["keras3", "keras2"]
)
def test_applications(request, ommat, tmp_path, name, package, suffix):
    if not request.config.getoption("--all-keras"):
        pytest.skip("needs --all-keras")
    package.utils.set_random_seed(0)
    network = getattr(package.applications, name)
    model = network(weights=None, include_top=False, input_shape=(96, 96, 3))
    images = np.random.default_rng(0).uniform(0, 255, (4, 96, 96, 3)).astype("float32")
    # Without statistics that fit them, untrained features fade to nothing.
    for layer in model.layers:
        if isinstance(layer, package.layers.BatchNormalization):
            layer.momentum = 0.0
    model(images, training=True)
    expected = model(images, training=False).numpy()
    assert expected.std() > 0.01
    make_cases.write_data(tmp_path / name, {"images": images}, {"features": expected})
    model.save(str(tmp_path / name / f"model.{suffix}"))
    assert_all_pass(ommat, tmp_path, tmp_path / name, *CPU)


def test_training_leaves_the_preprocessing_alone(ommat, tmp_path):
    layers = keras.layers
    normalization = layers.Normalization()
    normalization.adapt(np.random.default_rng(0).normal(1, 2, (4, 8, 8, 3)))
    head = [layers.GlobalAveragePooling2D(), layers.Dense(2)]
    front = [keras.Input((8, 8, 3)), layers.Rescaling([1.0, 2.0, 3.0]), normalization]
    keras.Sequential(front + head).save(tmp_path / "m.keras")
    (info,) = json_lines(ommat("info", tmp_path / "m.keras", "--json"))
    assert info["parameters"] == 3 * 2 + 2
