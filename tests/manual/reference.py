"""docs/reference-*.md, from the headers and the package. Running this file rewrites them."""

import re

from clang.cindex import CursorKind

import headers
import package
from built import ROOT

C_OPENING = """\
# C reference

Every function, type and macro of `<ommat/ommat.h>`, with the start of its comment. The headers have
the rest, and each field's meaning; [api.md](api.md) has the conventions. `scripts/update-records`
writes this page from the headers.
"""
PYTHON_OPENING = """\
# Python reference

Every public name, with the start of its docstring. `help()` has the rest, and the types;
[python.md](python.md) and [python-pipeline.md](python-pipeline.md) have examples. An argument with
the default `...` may be left out. `scripts/update-records` writes this page from the package.
"""


def escaped(text):
    """Outside its code spans, the text stays text."""
    parts = re.split(r"(`[^`]*`)", text)
    parts[::2] = [re.sub(r"[*<\\~]|\](?=\()|(?<!\w)_", r"\\\g<0>", part) for part in parts[::2]]
    return "".join(parts)


def item(code, text="", indent=""):
    return f"{indent}- `{code}`" + (f"<br>{escaped(text)}" if text else "")


def page(opening, sections):
    """sections maps each title to its lines."""
    links = [f"[{title}](#{re.sub(r'[./]', '', title)})" for title in sections]
    parts = [
        f"## {title}\n\n" + "\n".join(lines).strip() + "\n" for title, lines in sections.items()
    ]
    return "\n".join([opening, ",\n".join(links) + "\n", *parts])


def c_item(cursor):
    code = headers.source(cursor)
    if cursor.kind == CursorKind.MACRO_DEFINITION:
        arguments = re.match(rf"{cursor.spelling}([(].*?[)])", code)
        return item(f"#define {cursor.spelling}{arguments[1] if arguments else ''}")
    if cursor.kind == CursorKind.TYPEDEF_DECL and code.startswith(
        ("typedef struct", "typedef enum")
    ):
        names = ", ".join(each.spelling for each in headers.members(cursor))
        code = f"{code.split()[1]} {cursor.spelling}" + (f" {{{names}}}" if names else "")
    return item(code, headers.paragraphs(cursor.raw_comment)[0])


def c_page():
    sections = {}
    for header, declared in headers.declarations().items():
        name = header.relative_to(headers.INCLUDE / "ommat")
        opening = f"{escaped(headers.opening_comment(header)[0])} [Source](../include/ommat/{name})"
        sections[str(name)] = [opening, "", *map(c_item, declared)]
    del sections["ommat.h"]
    return page(C_OPENING, sections)


def summary(member):
    return " ".join(member.docstring.value.split("\n\n")[0].split()) if member.docstring else ""


def python_item(name, member, indent=""):
    code = name + (package.arguments(member) or "")
    if member.is_attribute and not indent and name != "__version__":
        code += f" = {member.value}"
    return item(f"class {code}" if member.is_class else code, summary(member), indent)


def class_items(kind, listed):
    """What it inherits from a class that is listed stands there."""
    bases = [base for base in kind.mro() if base.path in listed]
    inherited = {name for base in bases for name in package.members(base)}
    own = {name: each for name, each in package.members(kind).items() if name not in inherited}
    bare = [
        name
        for name, each in own.items()
        if name.startswith("__") or not (each.is_function or each.docstring)
    ]
    if bases:
        yield f"  - Extends `{bases[0].name}`."
    if bare:
        yield f"  - Has {', '.join(f'`{name}`' for name in bare)}."
    yield from (python_item(name, each, "  ") for name, each in own.items() if name not in bare)


def python_page():
    listed = {each.path for members in package.modules().values() for each in members.values()}
    sections, first_names = {}, {}
    for module, members in package.modules().items():
        lines = sections[module] = [escaped(summary(package.load()[module])), ""]
        for name, member in members.items():
            first = first_names.setdefault(member.path, f"{module}.{name}")
            if first != f"{module}.{name}":
                lines.append(item(f"{name} = {first}"))
                continue
            lines.append(python_item(name, member))
            lines.extend(class_items(member, listed) if member.is_class else ())
    return page(PYTHON_OPENING, sections)


PAGES = {"reference-c.md": c_page, "reference-python.md": python_page}

if __name__ == "__main__":
    for name, write in PAGES.items():
        (ROOT / "docs" / name).write_text(write())
