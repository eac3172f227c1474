"""Keras 3 and Keras 2, both on TensorFlow."""

import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ["KERAS_BACKEND"] = "tensorflow"

import keras
import tensorflow as tf
import tf_keras

__all__ = ["keras", "tf", "tf_keras"]
