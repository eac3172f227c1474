"""What the pipeline refuses, and what it survives."""

import sys
import threading

import numpy as np
import pytest
from PIL import Image

from ommat import Pipeline, fn, pipeline_def, tfrecord, types
from pipeline_support import numbered, pipeline_of, write_pictures

cmn = fn.crop_mirror_normalize


def read(**arguments):
    return fn.readers.file(**({"files": [__file__]} | arguments))[1]


# Each takes decoded images. The key is in the message.
MISTAKES = {
    "roi_start": lambda x: fn.resize(x, size=4, roi_start=[0, 0]),
    "sise": lambda x: fn.resize(x, sise=4),
    "INTERP_GAUSSIAN": lambda x: fn.resize(x, size=4, interp_type=types.INTERP_GAUSSIAN),
    "dtype": lambda x: fn.resize(x, size=4, dtype=types.FLOAT),
    "give one of": lambda x: fn.resize(x, size=4, resize_x=4),
    "mode excludes": lambda x: fn.resize(x, resize_shorter=4, mode="stretch"),
    "size must be numbers": lambda x: fn.resize(x, size="4"),
    "size must be finite": lambda x: fn.resize(x, size=np.nan),
    "not images": lambda x: fn.resize(x, size=x),
    "a side is from 0": lambda x: fn.resize(x, resize_x=-4),
    "pixels": lambda x: fn.resize(x, resize_x=65535),
    "has 3 values": lambda x: fn.resize(x, size=fn.random.uniform(range=[4, 5], shape=3)),
    "device": lambda x: fn.flip(x, device="tpu"),
    "must be a DataNode": lambda x: fn.flip(np.zeros((2, 2, 3))),
    "put it before": lambda x: fn.flip(cmn(x)),
    "keep_size": lambda x: fn.rotate(x, angle=3),
    "FLOAT16": lambda x: cmn(x, dtype=types.FLOAT16),
    "out_of_bounds_policy": lambda x: cmn(x, out_of_bounds_policy="pad"),
    "pad_output": lambda x: cmn(x, pad_output=True),
    "output_layout": lambda x: cmn(x, output_layout="WHC"),
    "DataNode for mean": lambda x: cmn(x, mean=fn.random.uniform()),
    "cannot be 0": lambda x: cmn(x, std=[1, 0, 1]),
    "0.png: a crop of 9x13 does not fit": lambda x: cmn(x, crop=(13, 9)),
    "a position": lambda x: cmn(x, crop=(2, 2), crop_pos_x=2),
    "channels": lambda x: cmn(fn.decoders.image(read(), output_type=types.GRAY), mean=[1, 2, 3]),
    "decoded already": fn.decoders.image,
    "BGR": lambda x: fn.decoders.image(read(), output_type=types.BGR),
    "use_fast_idct": lambda x: fn.decoders.image(read(), use_fast_idct=True),
    "one row of bytes": lambda x: fn.decoders.image(read()),
    "random_area": lambda x: fn.decoders.image_random_crop(read(), random_area=[0, 1]),
    "probability": lambda x: fn.random.coin_flip(probability=2),
    "not both": lambda x: fn.random.uniform(range=[0, 1], values=[1]),
    "must fit": lambda x: fn.random.uniform(dtype=types.UINT8),
    "shape": lambda x: fn.random.normal(shape=[-1]),
    "one reader": lambda x: (x, read()),
    "shard_id": lambda x: read(shard_id=1),
    "too few": lambda x: read(num_shards=2),
    "one label for each": lambda x: read(labels=[1, 2]),
    "files is empty": lambda x: read(files=[]),
    "null byte": lambda x: read(files=["a\0b"]),
    "shuffle_after_epoch excludes": lambda x: read(shuffle_after_epoch=True, random_shuffle=True),
    "random_shuffle must be a bool": lambda x: read(random_shuffle="no"),
    "one string": lambda x: tfrecord.VarLenFeature(tfrecord.string, ""),
    "cannot cycle": lambda x: fn.external_source((i for i in [1]), cycle=True),
    "repeat_last": lambda x: fn.external_source(repeat_last=True),
    "arithmetic": lambda x: x / 255,
    "conditions": lambda x: fn.flip(x) if fn.random.coin_flip() else x,
    "output 1": lambda x: (x, None),
    "enable_conditionals": lambda x: Pipeline(1, enable_conditionals=True),
    "batch_size": lambda x: Pipeline(0),
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_pictures(tmp_path_factory.mktemp("pictures"), 4)


@pytest.mark.parametrize("words", MISTAKES)
def test_a_mistake_is_named(files, words):
    def define():
        return MISTAKES[words](fn.decoders.image(fn.readers.file(files=files)[0]))

    with pytest.raises((TypeError, ValueError), match=words):
        pipeline_of(define).run()


def test_a_denormal_size_is_none(files):
    def define():
        images = fn.decoders.image(fn.readers.file(files=files)[0])
        return fn.resize(images, size=[1e-44, 18]), fn.resize(images, size=5, max_size=1e-44)

    assert [each.shape()[0] for each in pipeline_of(define).run()] == [(24, 18, 3), (5, 5, 3)]


def test_hints_change_nothing(files):
    def batch(reader, decoder, others):
        def define():
            images = fn.decoders.image(fn.readers.file(files=files, **reader)[0], **decoder)
            return cmn(fn.resize(images, size=5, **others), **others)

        return pipeline_of(define).run()[0].as_array()

    reader = {"read_ahead": True, "initial_fill": 2}
    decoder = {"device": "mixed", "host_memory_padding": 1, "use_fast_idct": False}
    assert np.array_equal(batch(reader, decoder, {"device": "gpu"}), batch({}, {}, {}))


def test_bad_data_is_named(files, tmp_path):
    (tmp_path / "cut.png").write_bytes(files[0].read_bytes()[:60])
    (tmp_path / "list").write_text("cut.png 0\n")

    def decoded(**reader):
        return pipeline_of(lambda: fn.decoders.image(fn.readers.file(**reader)[0]))

    with pytest.raises(ValueError, match=r"cut\.png"):
        decoded(file_list=tmp_path / "list").run()
    with pytest.raises(OSError, match=r"gone\.png"):
        decoded(files=[tmp_path / "gone.png"]).run()
    with pytest.raises(ValueError, match="no folder in it"):
        decoded(file_root=tmp_path).build()
    with pytest.raises(ValueError, match="has the format list, not recordio"):
        pipeline_of(lambda: fn.readers.mxnet(path=tmp_path / "list")).build()
    with pytest.raises(KeyError, match="Reader"):
        numbered(1).epoch_size("reader")


def test_a_second_thread_is_refused():
    inside, done = threading.Event(), threading.Event()

    def source():
        inside.set()
        return [done.wait(30)]

    pipeline = pipeline_of(lambda: fn.external_source(source))
    first = threading.Thread(target=pipeline.run)
    first.start()
    assert inside.wait(30)
    with pytest.raises(RuntimeError, match="in use by another thread"):
        pipeline.run()
    done.set()
    first.join()
    assert pipeline.run()[0].at(0)


PRELUDE = """
import os, signal, sys, threading, time
import numpy as np
from ommat import fn, pipeline_def

@pipeline_def(num_threads=2, seed=1)
def create(side):
    encoded, labels = fn.readers.file(files=sys.argv[1:], random_shuffle=True)
    large = fn.resize(fn.decoders.image(encoded), size=side)
    return fn.resize(large, size=4), labels

def take(pipeline):
    return pipeline.run()[0].as_array().tobytes()

def succeeds(child):
    if (pid := os.fork()) == 0:
        signal.alarm(60)
        os._exit(0 if child() else 1)
    return os.waitpid(pid, 0)[1] == 0
"""

FORK = """
pipeline, twin = create(300, batch_size=16), create(300, batch_size=16)
expected = [take(twin) for _ in range(4)]
take(pipeline)
goes_on = lambda: [take(pipeline) for _ in range(3)] == expected[1:]
print(succeeds(goes_on) and goes_on())
"""

# The main thread runs only because the other has let go of the GIL. That one is busy at exit too.
FORK_WHILE_BUSY = """
pipeline = create(3000, batch_size=20000)
pipeline.build()
threading.Thread(target=pipeline.run, daemon=True).start()
time.sleep(0.2)
def is_refused():
    try:
        pipeline.run()
    except RuntimeError:
        return len(take(create(8, batch_size=1))) == 48
print(succeeds(is_refused))
"""

INTERRUPT = """
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job ignores it.
pipeline = create(3000, batch_size=20000)
threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
start = time.monotonic()
try:
    pipeline.run()
except KeyboardInterrupt:
    del pipeline
    print(time.monotonic() - start < 10)
"""

DROP = """
for _ in range(30):
    batches = create(300, batch_size=2)._epoch("fill")
    images, _ = next(batches)
    copy = images.copy()
    del batches
kept = create(3000, batch_size=2, prefetch_queue_depth=64)
take(kept)
print(np.array_equal(images, copy))
"""

SCRIPTS = {"fork": FORK, "fork while busy": FORK_WHILE_BUSY, "ctrl-c": INTERRUPT, "drop": DROP}


@pytest.mark.parametrize("name", SCRIPTS)
def test_the_interpreter_survives(run_python, files, name):
    assert run_python(PRELUDE + SCRIPTS[name], *files) == "True\n"


def paired_with_a_source(tmp_path, side_at):
    """Each sample has its number from the reader, and from the source."""
    Image.new("RGB", (64, 64)).save(tmp_path / "a.png")

    def graph():
        data, labels = fn.readers.file(files=[tmp_path / "a.png"] * 999, labels=range(999))
        sides, numbers = fn.external_source(
            lambda i: (np.float32([side_at(i)]), np.array([i])), num_outputs=2
        )
        return fn.crop(fn.decoders.image(data), crop_h=sides, crop_w=sides), labels, numbers

    pipeline = pipeline_def(graph)(batch_size=1)
    return lambda: [each.as_array().item() for each in pipeline.run()[1:]]


def test_a_failure_keeps_a_reader_and_a_source_in_step(tmp_path):
    run = paired_with_a_source(tmp_path, lambda i: 5000 if i == 1 else 8)
    assert run() == [0, 0]
    with pytest.raises(ValueError, match="5000"):
        run()
    assert run() == [2, 2]


def test_an_interrupt_just_after_a_batch_is_made_does_not_lose_it(tmp_path):
    def interrupt(frame, event, function):
        if event == "c_return" and function.__qualname__ == "Pipeline.next":
            raise KeyboardInterrupt

    run = paired_with_a_source(tmp_path, lambda i: 8)
    assert run() == [0, 0]
    with pytest.raises(KeyboardInterrupt):
        sys.setprofile(interrupt)  # Its exception also removes it.
        run()
    assert [run(), run()] == [[1, 1], [2, 2]]
