"""The fenced blocks of the manual."""

import re
from dataclasses import dataclass

from markdown_it import MarkdownIt

from built import ROOT

PAGES = ["README.md", "bench/README.md", *sorted(f"docs/{p.name}" for p in ROOT.glob("docs/*.md"))]
# Its examples are parts of the library, which a test of its own builds.
TESTED_APART = {"docs/extending.md": "tests/oracle/test_extending.py"}


@dataclass(frozen=True)
class Block:
    page: str
    heading: str
    language: str
    text: str

    def __str__(self):
        return f"{self.page}: {self.heading}"

    def commands(self):
        """Of a shell block, each on one line and without its comment."""
        lines = self.text.replace("\\\n", " ").splitlines()
        lines = [re.sub(r"(^|\s)#.*", "", line).strip() for line in lines]
        return [line for line in lines if line]


def read(page):
    tokens = MarkdownIt().parse((ROOT / page).read_text())
    heading = ""
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            heading = tokens[index + 1].content
        elif token.type in ("fence", "code_block"):
            yield Block(page, heading, token.info, token.content)


BLOCKS = [block for page in PAGES if page not in TESTED_APART for block in read(page)]


def blocks(language, page=None):
    return [each for each in BLOCKS if each.language == language and page in (None, each.page)]


def pages(language):
    return list(dict.fromkeys(each.page for each in blocks(language)))
