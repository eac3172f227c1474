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


def test_every_rank_ends_with_the_model_of_one_process(on_two_ranks, tmp_path):
    random = np.random.default_rng(0)
    for index in range(39):
        folder = tmp_path / "photos" / "abc"[index % 3]
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(0, 256, (32, 32, 3), np.uint8)).save(
            folder / f"{index}.png"
        )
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
report(**facts, samples=[scores.samples, curvature.samples], top=curvature.eigenvalues[0],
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
