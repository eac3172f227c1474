"""The other frameworks, and Caffe's message through Google's protobuf."""

# ruff: noqa: E402

import os

import numpy as np

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
np.bool = bool  # MXNet was last released before NumPy dropped this name.

import mxnet as mx
import tensorflow as tf
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

__all__ = ["Datum", "mx", "tf"]


def _make_datum():
    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="datum.proto")
    message = file.message_type.add(name="Datum")
    kinds = dict.fromkeys(("channels", "height", "width"), field.TYPE_INT32) | {
        "data": field.TYPE_BYTES,
        "label": field.TYPE_INT32,
        "float_data": field.TYPE_FLOAT,
        "encoded": field.TYPE_BOOL,
    }
    for number, (name, kind) in enumerate(kinds.items(), 1):
        label = field.LABEL_REPEATED if name == "float_data" else field.LABEL_OPTIONAL
        message.field.add(name=name, number=number, type=kind, label=label)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Datum"))


Datum = _make_datum()
