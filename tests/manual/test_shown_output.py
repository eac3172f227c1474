"""The output that the manual shows is the program's, but for its numbers and kernels."""

import re
import subprocess

import pytest

from blocks import BLOCKS, TESTED_APART, blocks
from built import ROOT, commands

DAMAGE = "printf damage | dd of=train.tfrecord bs=1 seek=200 conv=notrunc status=none"
# By page and heading: what prints each block.
SCRIPTS = {
    "docs/curvature.md: Curvature": blocks("sh", "docs/curvature.md")[0].text.strip()
    + " --probes 4",
    "docs/data.md: Bad samples": "ommat data pack photos --format tfrecord --out train.tfrecord\n"
    f"{DAMAGE}; ommat data preview train.tfrecord --count 20 --out preview.png",
    "docs/keras.md: What is refused": "mv refused.h5 model.h5; ommat info model.h5",
    "docs/onnx.md: ONNX": "mv refused.onnx model.onnx; ommat info model.onnx",
    "docs/verify.md: Reading a failure": "ommat verify --filter block/bottleneck/cpu/f32"
    " --device cpu --precision f32 --atol 0 --rtol 0",
}


def shape(text):
    text = re.sub(r"kernel \w+", "kernel K", text)
    text = re.sub(r"(?<![\w.])-?\d[\d.]*(e[-+]\d+)?", "0", text)
    return " ".join(text.split())


def test_every_block_has_a_test():
    assert [
        str(each) for each in BLOCKS if each.language not in ("sh", "c", "cmake", "python")
    ] == [*SCRIPTS], (
        "mark a block sh, c, cmake or python; or, for output, say in SCRIPTS what prints it"
    )


@pytest.mark.parametrize("page", TESTED_APART)
def test_a_page_that_is_left_out_has_a_test_of_its_own(page):
    assert page.removeprefix("docs/") in (ROOT / TESTED_APART[page]).read_text()


@pytest.mark.parametrize("block", blocks(""), ids=str)
def test_the_program_prints_it(block, stand_ins, environment, tmp_path):
    script = SCRIPTS[str(block)]
    stand_ins.provide(script, tmp_path)
    done = subprocess.run(
        ["bash", "-c", script],
        cwd=tmp_path,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    pattern = ".*".join(map(re.escape, shape(block.text).split(" ... ")))
    assert re.search(pattern, shape(done.stdout)), done.stdout


def described_json():
    """Pairs of a command and a text about it."""
    for section in (ROOT / "docs/cli.md").read_text().split("\n## ")[1:]:
        title, text = section.split("\n", 1)
        yield title.split(" and "), text
    for name, page in ("quantize", "quantization.md"), ("curvature", "curvature.md"):
        yield [name], (ROOT / "docs" / page).read_text().split("\n## The file")[0]


def test_the_keys_of_json_are_the_real_ones():
    """tests/compatibility holds that record to the program's output."""
    record = (ROOT / "tests/compatibility/recorded/json.txt").read_text()
    named = {name: set() for name in commands()}
    for names, text in described_json():
        real = {key for name in names for key in re.findall(rf"^{name} .*\.(\w+): ", record, re.M)}
        shown = set(re.findall(r'"(\w+)"', " ".join(re.findall(r"`\{.*?\}`", text))))
        assert shown <= real, names
        for name in named.keys() & set(names):
            named[name] |= set(re.findall(r'[`"](\w+)[`"]', text))
    for name, words in named.items():
        # Those of a GPU are given as the fields of om_gpu_info.
        keys = re.findall(rf"^{name} (?!\.gpus\[).*\.(\w+): ", record, re.M)
        assert set(keys) - words == set(), name
