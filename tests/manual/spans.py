"""The inline code of the manual, and the commands among it."""

import os
import re

from markdown_it import MarkdownIt

from blocks import PAGES
from built import ROOT, commands

# Any other lower-case word or path that has more words after it is taken for a program.
NOT_PROGRAMS = {
    *("class", "enum", "struct", "if", "sum", "om.relu", "om.exp", "om.conv2d", "om.broadcast_to"),
    *("bool", "char", "const", "double", "float", "int", "void", "volatile"),  # Fields in C.
    *("int32_t", "int64_t", "size_t", "uint8_t", "uint32_t", "uint64_t"),
    *("ants/a", "fire", "key", "offset"),  # Lines of data files.
    *("a", "an", "before", "build", "for", "inputs", "it", "its", "layer", "other"),  # Messages.
    *("over", "rank", "saved", "whose"),
}
# Commands that the text only names: they lack their operands, or are CI itself.
NAMED = {
    ".ci/run",
    "build/ommat",
    "cmake --install",
    "kill -9",
    "pytest -s",
    "scripts/gpu-check",
    "scripts/test [--strict] [--all | SUITE...]",
}


def read(page):
    tokens = MarkdownIt().enable("table").parse((ROOT / page).read_text())
    inline = [child for token in tokens for child in token.children or ()]
    return list(dict.fromkeys(each.content for each in inline if each.type == "code_inline"))


SPANS = {page: read(page) for page in PAGES}


def is_command(span):
    if re.search(r"\bom_\w", span):  # A declaration in C.
        return False
    if words := re.match(r"(?:[A-Z_]+=\S* )*([a-z.~/][\w.~/+-]*) (?![=+*@/-] )", span):
        return words[1] not in NOT_PROGRAMS
    if span.startswith("build/"):
        return re.fullmatch(r"build/(ommat|(bench|examples|tests)/[\w/]*\w)", span) is not None
    return os.path.isfile(ROOT / span) and os.access(ROOT / span, os.X_OK)


def subcommand(span):
    """The one of ommat's that span starts with, if any."""
    words = re.sub(r"^(build/)?ommat ", "", span) + " "
    return next((name for name in commands() if words.startswith(f"{name} ")), None)


def is_mention(span):
    """A subcommand's name is one, and so is that with one flag, where it needs more to run."""
    if name := subcommand(span):
        flag = "" if name in ("info", "verify") else r"( --\S+( \S+)?)?"
        return re.fullmatch(rf"((build/)?ommat )?{name}{flag}", span) is not None
    return span in NAMED


def whole_commands(page):
    return [span for span in SPANS[page] if is_command(span) and not is_mention(span)]
