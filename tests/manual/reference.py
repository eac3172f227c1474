"""docs/reference-*.md, from the headers and the package. Running this file rewrites them."""

import builtins
import re

from clang.cindex import CursorKind

import headers
import package
from built import ROOT

C_OPENING = """\
# C reference

Every function, type, field and macro of `<ommat/ommat.h>`. [api.md](api.md) has the conventions.
`scripts/update-records` writes this page from the headers.

A struct of options stands with its macro, which takes fields by name, sets `size`, zeroes the rest
and gives a pointer that lasts to the end of the block: `OM_CONV2D(.stride = {2, 2})`. Fields named
`reserved` stay zero, and are not shown.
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


def c_code(cursor):
    code = headers.source(cursor)
    if cursor.kind == CursorKind.MACRO_DEFINITION:
        arguments = re.match(rf"{cursor.spelling}([(].*?[)])", code)
        return f"#define {cursor.spelling}{arguments[1] if arguments else ''}"
    kind = re.match(r"typedef (struct|enum) ", code)
    return f"{kind[1]} {cursor.spelling}" if kind else code


def option_macros():
    """By the name of the struct that each makes."""
    declared = [each for own in headers.declarations().values() for each in own]
    made = ((re.search(r"[(]&[(](\w+)[)]", headers.source(each)), each) for each in declared)
    return {found[1]: each for found, each in made if found}


def taken_by(struct):
    """Names the functions that take it."""
    names = [
        each.spelling
        for own in headers.declarations().values()
        for each in own
        if each.kind == CursorKind.FUNCTION_DECL and f" {struct.spelling} *" in each.type.spelling
    ]
    return f"For {', '.join(names)}." if names else ""


def member_items(typedef):
    """The last field of a line such as `int a, b;` has the text of all."""
    lines = {each.extent.start.offset: each for each in headers.members(typedef)}
    for each in lines.values():
        if not each.spelling.startswith("reserved"):
            text = escaped(headers.comment(each))
            yield f"  - `{headers.source(each)}`" + (f": {text}" if text else "")


def c_items(declared, macros):
    listed_with_structs = {each.spelling for each in macros.values()}
    for group in headers.groups(declared):
        first, text = group[0], headers.comment(group[0])
        if first.spelling in listed_with_structs:
            continue
        if macro := macros.get(first.spelling):
            group, text = [first, macro], f"{taken_by(first)} {text}".strip()
        yield item("`<br>`".join(map(c_code, group)), text)
        if first.kind == CursorKind.TYPEDEF_DECL:
            yield from member_items(first)


def c_page():
    sections, macros = {}, option_macros()
    for header, declared in headers.declarations().items():
        name = header.relative_to(headers.INCLUDE / "ommat")
        opening = "\n\n".join(map(escaped, headers.opening_comment(header)))
        source = f"[Source](../include/ommat/{name})"
        sections[str(name)] = [f"{opening} {source}", "", *c_items(declared, macros)]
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
    parents = [base.name for base in bases[:1]]
    parents += [str(base) for base in kind.bases if hasattr(builtins, str(base))]
    if parents:
        yield f"  - Extends {' and '.join(f'`{name}`' for name in parents)}."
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
