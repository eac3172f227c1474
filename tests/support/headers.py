"""The public C headers, as Clang reads them."""

import re
from functools import cache
from pathlib import Path

from clang.cindex import CursorKind, Index, TranslationUnit

from built import ROOT, run

INCLUDE = ROOT / "include"
KINDS = CursorKind.FUNCTION_DECL, CursorKind.TYPEDEF_DECL, CursorKind.MACRO_DEFINITION


@cache
def declarations():
    """The functions, types and macros of each header, in its own order."""
    own_headers = run("cc", "-print-file-name=include").strip()  # libclang comes with none.
    unit = Index.create().parse(
        INCLUDE / "ommat/ommat.h",
        ["-std=c11", f"-I{INCLUDE}", f"-isystem{own_headers}"],
        options=TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD,
    )
    assert not unit.diagnostics, list(map(str, unit.diagnostics))
    found = {path: [] for path in sorted(INCLUDE.rglob("*.h"), key=lambda path: path.parts)}
    for each in unit.cursor.get_children():
        if each.spelling.startswith(("om_", "OM_")) and each.kind in KINDS:
            found[Path(each.location.file.name)].append(each)
    return {path: sorted(own, key=lambda each: each.location.line) for path, own in found.items()}


def source(cursor):
    """Its text, on one line."""
    text = Path(cursor.location.file.name).read_bytes()
    text = text[cursor.extent.start.offset : cursor.extent.end.offset].decode()
    return " ".join(text.replace("\\\n", "").split()).replace("( ", "(").removeprefix("OM_API ")


def members(typedef):
    """A struct's fields or an enum's constants; none for any other type."""
    return list(typedef.underlying_typedef_type.get_declaration().get_children())


def paragraphs(comment):
    text = re.sub(r"^/\*\*<?|\*/$|^ *\*(?= |$)", "", comment or "", flags=re.M)
    return [" ".join(each.split()) for each in re.split(r"\n\s*\n", text)]


def comment(cursor):
    """On one line. Clang attaches none to a macro, so that is read from the lines above it."""
    text = cursor.raw_comment
    if cursor.kind == CursorKind.MACRO_DEFINITION:
        above = Path(cursor.location.file.name).read_bytes()[: cursor.extent.start.offset].decode()
        found = re.search(r"(/\*\*(?:(?!\*/).)*\*/)\n(#[^\n]*\n)*#define $", above, re.S)
        text = found and found[1]
    return " ".join(paragraphs(text))


def groups(declared):
    """A comment also covers the declarations that follow its own with no line between."""
    found = []
    for each in declared:
        follows = found and found[-1][-1].extent.end.line + 1 == each.extent.start.line
        if follows and not comment(each):
            found[-1].append(each)
        else:
            found.append([each])
    return found


def opening_comment(header):
    return paragraphs(re.match(r"/\*\*.*?\*/", header.read_text(), re.S)[0])
