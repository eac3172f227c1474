"""Saves the manual's Keras models: keras_stand_ins.py NEW_FOLDER"""

import sys
from pathlib import Path

import keras
from keras import layers

folder = Path(sys.argv[1])
folder.mkdir()
keras.utils.set_random_seed(0)

classifier = keras.Sequential(
    [
        layers.Input((40, 40, 3)),
        layers.Conv2D(4, 3, activation="relu", name="conv1"),
        layers.Conv2D(4, 3, activation="relu"),
        layers.GlobalAveragePooling2D(),
        layers.Dense(3, "softmax"),
    ]
)
classifier.save(folder / "model.keras")
keras.Sequential([layers.Input((3, 40, 40)), layers.Dense(2)]).save(folder / "model.h5")
keras.Sequential(
    [
        layers.Input((4,)),
        layers.GroupNormalization(2, name="gn"),
        layers.Dense(4, "squareplus", name="dense"),
        layers.Lambda(lambda x: x + 1, name="lambda"),
    ]
).save(folder / "refused.h5")
