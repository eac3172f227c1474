"""What runs in a process of its own. It prints its times as JSON."""

import json
import statistics
import sys
import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

import ommat as om

WARM_UP_SECONDS = 0.2  # As in `ommat bench`.
COLLECT = "import gc; gc.enable()"  # As in a real program: timeit turns it off.
OP_ROUNDS, OP_CALLS = 31, 2000
# Each is the same call in both, on 4x4 floats; a convolution's are [1, 4, 4, 4] and [4, 4, 3, 3].
OPS = (
    "x + x",
    "x * 2.0",
    "m.relu(x)",
    "m.exp(x)",
    "x.sum()",
    "x @ x",
    "m.softmax(x, 1)",
    "x.reshape(16)",
    "m.conv2d(image, filter)",
)


def _median_ms(run: Callable[[], object], runs: int) -> float:
    run()
    end = time.monotonic() + WARM_UP_SECONDS
    while time.monotonic() < end:
        run()
    return 1e3 * statistics.median(timeit.repeat(run, COLLECT, number=1, repeat=runs))


def network(mode: str, batch: int, threads: int, runs: int) -> float:
    """The work of `ommat bench resnet50`. Training takes the network that is written in Python."""
    from resnet import ResNet50

    om.set_device(threads=threads)
    random = np.random.default_rng(0)
    images = random.uniform(-2, 2, (batch, 3, 224, 224)).astype(np.float32)
    if mode == "infer":
        model = om.create("resnet50")
        return _median_ms(lambda: model(images), runs)
    net, labels = ResNet50(), random.integers(1000, size=batch)
    net.load_state_dict(om.nn.ResNet("resnet50").state_dict())
    optimizer = om.optim.SGD(net, 1e-4, momentum=0.9, weight_decay=1e-4)
    step = om.compile(lambda x, y: optimizer.step(lambda: om.cross_entropy(net(x), y)))
    return _median_ms(lambda: step(images, labels), runs)


def small_ops() -> dict[str, dict[str, list[float]]]:
    """Nanoseconds for a call, round by round."""
    import torch

    torch.set_num_threads(1)
    om.set_device(threads=1)
    random = np.random.default_rng(0)
    shapes = {"x": (4, 4), "image": (1, 4, 4, 4), "filter": (4, 4, 3, 3)}
    arrays = {name: random.random(shape, np.float32) for name, shape in shapes.items()}
    libraries: dict[str, Any] = {"ommat": om, "torch": torch}
    names = {
        key: {"m": library} | {name: library.tensor(array) for name, array in arrays.items()}
        for key, library in libraries.items()
    }
    times: dict[str, dict[str, list[float]]] = {op: {key: [] for key in names} for op in OPS}
    for op in OPS:
        ours, theirs = (np.asarray(eval(op, each)) for each in names.values())
        np.testing.assert_allclose(ours, theirs, rtol=1e-5)
        for turn in range(OP_ROUNDS):
            for key in list(names)[:: 1 if turn % 2 else -1]:
                seconds = timeit.timeit(op, COLLECT, number=OP_CALLS, globals=names[key])
                times[op][key].append(1e9 * seconds / OP_CALLS)
    return times


if __name__ == "__main__":
    kind, *counts = sys.argv[1:]
    result = small_ops() if kind == "ops" else {"median_ms": network(kind, *map(int, counts))}
    print(json.dumps(result))
