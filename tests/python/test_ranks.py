"""om.join, alone and under mpirun."""

import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import ommat as om

PRELUDE = """
import hashlib, json, os, sys, threading
import numpy as np
import ommat as om

group = om.join()

def report(**facts):
    with open(f"{group.rank}.json", "w") as file:
        json.dump(facts, file)
"""


@pytest.fixture
def on_two_ranks(build_dir, tmp_path):
    if not (build_dir / "libommat-mpi.so").exists():
        pytest.skip("needs a build with MPI")

    def run(script):
        flags = "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "2"
        words = ["mpirun", *flags, sys.executable, "-c", PRELUDE + script]
        done = subprocess.run(
            words,
            cwd=tmp_path,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        return done, [json.loads(each.read_text()) for each in sorted(tmp_path.glob("?.json"))]

    return run


def test_alone_it_is_a_group_of_one():
    group = om.join()
    assert (group.rank, group.ranks, group.sum([2.0]).tolist()) == (0, 1, [2])


@pytest.fixture
def photos(tmp_path):
    random = np.random.default_rng(0)
    for index in range(39):
        folder = tmp_path / "photos" / "abc"[index % 3]
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(0, 256, (32, 32, 3), np.uint8)).save(
            folder / f"{index}.png"
        )


@pytest.mark.usefixtures("photos")
def test_every_rank_ends_with_the_model_of_one_process(on_two_ranks, tmp_path):
    done, reports = on_two_ranks("""
facts = {}
for name, settings in {"synced": {"sync_batch_norm": True}, "apart": {"wire": "bf16"}}.items():
    model = om.create("resnet10_mini")
    settings |= {"epochs": 1, "batch": 8, "optimizer": "sgd"}
    epochs = om.train(model, "photos", name, group=group, **settings)
    tensors = b"".join(each.numpy().tobytes() for each in model.module.state_dict().values())
    facts[name] = epochs[0].loss, epochs[0].val_loss, hashlib.sha256(tensors).hexdigest()
scores = om.evaluate(om.load("synced"), "photos", group=group)
curvature = om.curvature(model, "photos", top=1, probes=2, parameters="fc.*", group=group)
report(**facts, samples=[scores.count, curvature.samples], top=curvature.eigenvalues[0],
       threads=group.threads)
""")
    assert done.returncode == 0, done.stderr
    assert "round differently" not in done.stderr
    assert reports[0] == reports[1]
    assert reports[0]["samples"] == [39, 39]
    assert reports[0]["threads"] == max(om.join().threads // 2, 1)
    model = om.create("resnet10_mini")
    (epoch,) = om.train(
        model, tmp_path / "photos", tmp_path / "one", epochs=1, batch=16, optimizer="sgd"
    )
    assert reports[0]["synced"][:2] == pytest.approx([epoch.loss, epoch.val_loss], rel=1e-4)


def test_a_sum_over_ranks_has_derivatives(on_two_ranks):
    done, reports = on_two_ranks("""
both = om.value_and_grad(lambda x: group.sum(x * x).sum() * (group.rank + 1))
x = np.float32([1, 2]) + 10 * group.rank
refusals = []

def misuse():
    try:
        group.sum(x)
    except om.Error as error:
        refusals.append(str(error))

other = threading.Thread(target=misuse)
other.start(), other.join()
results = [[each.tolist() for each in f(x)] for f in (both, om.compile(both))]
report(results=results, refusals=refusals)
""")
    assert done.returncode == 0, done.stderr
    assert reports[0]["results"] == [[270, [6, 12]]] * 2
    assert reports[1]["results"] == [[540, [66, 72]]] * 2
    assert "the thread that joined" in reports[1]["refusals"][0]


@pytest.mark.parametrize(
    ("rank", "ending", "message"),
    [
        (1, "raise KeyError('lost')", "rank 1: KeyError('lost')"),
        (1, "sys.exit(0)", "rank 1 has left the job"),
        (0, "sys.exit(0)", "rank 0 has left the job"),
    ],
    ids=["exception", "exit", "root-exit"],
)
def test_no_rank_waits_for_one_that_has_gone(on_two_ranks, rank, ending, message):
    done, _ = on_two_ranks(f"if group.rank == {rank}:\n    {ending}\ngroup.sum(1.0)")
    assert done.returncode
    assert message in done.stderr


def test_a_compiled_sum_is_made_though_one_rank_ignores_it(on_two_ranks):
    done, reports = on_two_ranks("""
@om.compile
def step(x):
    first, second = group.sum(x), group.sum(x * 10)
    return second + first if group.rank == 0 else second

x = np.float32([group.rank + 1])
report(results=[step(x).tolist(), step(x).tolist(), group.sum(100 * x).tolist()])
""")
    assert done.returncode == 0, done.stderr
    assert [each["results"] for each in reports] == [[[33], [33], [300]], [[30], [30], [300]]]


TRAIN = """
model = om.create("resnet10_mini")

def train(data="photos", **settings):
    om.train(model, data, "out", epochs=2, batch=4, group=group, **settings)

def outcome(call, *arguments, **settings):
    try:
        call(*arguments, **settings)
    except Exception as error:
        return repr(error)
"""


@pytest.mark.usefixtures("photos")
@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("group.sum, np.ones(1) if group.rank else np.ones(2, 'f')", "sum of f64 [1], but rank 0"),
        ("group.sum, np.ones((2, 3) if group.rank else (3, 2))", "[2, 3], but rank 0"),
        ("train, on_epoch=lambda _: group.rank or group.sum(1.0)", "an epoch, but rank 0 to a sum"),
        ("train, 'absent' if group.rank else 'photos'", "absent"),
    ],
    ids=["type", "shape", "call", "argument"],
)
def test_ranks_that_make_unlike_calls_all_raise(on_two_ranks, call, message):
    done, reports = on_two_ranks(f"{TRAIN}report(outcome=outcome({call}))")
    assert done.returncode
    assert message in reports[1]["outcome"]
    assert message in reports[0]["outcome"] + done.stderr


@pytest.mark.usefixtures("photos")
def test_stopping_early_leaves_the_group_usable(on_two_ranks):
    done, reports = on_two_ranks(f"""{TRAIN}
report(outcome=outcome(train, on_epoch=lambda _: 1 / group.rank),
       saved=os.path.exists("out/checkpoint.safetensors"), ranks=group.sum(1.0).tolist())
""")
    assert done.returncode == 0, done.stderr
    assert "ZeroDivisionError" in reports[0]["outcome"]
    assert "at another rank's request" in reports[1]["outcome"]
    assert [(each["saved"], each["ranks"]) for each in reports] == [(True, 2)] * 2


@pytest.mark.usefixtures("photos")
def test_rank_0_saves_when_another_meets_a_bad_record(on_two_ranks, tmp_path):
    _, reports = on_two_ranks(f"""{TRAIN}
import pathlib, shutil
own = shutil.copytree("photos", f"photos-{{group.rank}}")

def spoil(_):
    for photo in pathlib.Path(own).glob("*/*") if group.rank else ():
        photo.write_bytes(b"")

model = om.create("resnet10_mini")
report(outcome=outcome(om.train, model, own, "out", epochs=9, holdout=0, batch=4, group=group,
                       on_epoch=spoil))
""")
    assert "rank 1: " in reports[0]["outcome"]
    assert "saved a checkpoint" in reports[0]["outcome"]
    assert (tmp_path / "out" / "checkpoint.safetensors").exists()


@pytest.mark.usefixtures("photos")
def test_scoring_hears_of_a_failure_before_its_end(on_two_ranks):
    _, reports = on_two_ranks(f"""{TRAIN}
import time
train()
batches = []

def progress(_):
    batches.append(1 / (1 - group.rank))
    while not os.path.exists("1.json"):
        time.sleep(0.01)

report(outcome=outcome(om.evaluate, model, "photos", batch=1, group=group, on_progress=progress),
       batches=len(batches))
""")
    assert "rank 1: " in reports[0]["outcome"]
    assert reports[0]["batches"] < 10  # Of 19.
