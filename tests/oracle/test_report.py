"""The report of `ommat train`, as Python's HTML and XML parsers and Pillow read it."""

import base64
import io
import json
import os
import re
from collections import Counter
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
from PIL import Image

CLASSES = ["<b>&amp;", 'a"b', "蜂"]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.elements, self.matrix, self.in_matrix = [], [], False
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        self.in_matrix |= ("id", "confusion") in attributes
        if self.in_matrix and tag == "tr":
            self.matrix.append([])
        elif self.in_matrix and tag in ("th", "td"):
            self.matrix[-1].append("")

    def handle_endtag(self, tag):
        self.in_matrix &= tag != "table"

    def handle_data(self, data):
        if self.in_matrix:
            self.matrix[-1][-1] += data.strip()


def test_the_report_shows_what_classify_says(ommat, tmp_path):
    random = np.random.default_rng(0)
    for split in ("train", "val"):
        for name in CLASSES:
            folder = tmp_path / "data" / split / name
            folder.mkdir(parents=True)
            for i in range(4):
                file = folder / os.fsdecode(b'"><script>\xff%d.png' % i)
                Image.fromarray(random.integers(0, 256, (30, 40, 3), np.uint8)).save(file)
    out = tmp_path / "out"
    flags = ("--model", "resnet10_mini", "--size", 32, "--epochs", 2)
    result = ommat("train", *flags, "--data", tmp_path / "data", "--out", out)
    assert result.returncode == 0, result.stderr
    files = sorted((tmp_path / "data" / "val").glob("*/*"))
    lines = ommat("classify", out, "--json", *files).stdout.splitlines()
    guesses = {file: json.loads(line)["top"] for file, line in zip(files, lines, strict=True)}

    text = (out / "report.html").read_text(encoding="utf-8")
    page = Page(text)
    counts = Counter((file.parent.name, top[0]["label"]) for file, top in guesses.items())
    assert page.matrix == [
        ["", *CLASSES],
        *([truth, *(str(counts[truth, guess] or "") for guess in CLASSES)] for truth in CLASSES),
    ]

    def probability_of_truth(file):
        return next(
            each["probability"] for each in guesses[file] if each["label"] == file.parent.name
        )

    wrong = [file for file, top in guesses.items() if top[0]["label"] != file.parent.name]
    sources = [attributes["src"] for _, attributes in page.elements if "src" in attributes]
    assert wrong
    for file, source in zip(sorted(wrong, key=probability_of_truth), sources, strict=True):
        thumbnail = base64.b64decode(source.removeprefix("data:image/png;base64,"), validate=True)
        assert Image.open(io.BytesIO(thumbnail)).tobytes() == Image.open(file).tobytes()

    assert not {tag for tag, _ in page.elements} & {"script", "link", "a"}
    charts = [ElementTree.fromstring(svg) for svg in re.findall("<svg.*?</svg>", text, re.DOTALL)]
    assert len(charts) == 4
