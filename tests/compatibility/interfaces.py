"""What programs rely on, as facts: a key and its value. The files in recorded/ hold those that were
promised. Running this file adds new ones there, and never changes or drops one."""

import ast
import builtins
import json
import re
import tempfile
from pathlib import Path

import numpy as np
from clang.cindex import CursorKind, TypeKind

import headers
import package
import tiny
from built import BUILD, commands, completions, flags, ommat

RECORDED = Path(__file__).with_name("recorded")


def may_grow(struct, header):
    """Else programs make one, or step through an array of them, by the size that it has now."""
    comments = headers.paragraphs(struct.raw_comment) + headers.opening_comment(header)
    return headers.members(struct)[0].spelling == "size" or "may add fields" in " ".join(comments)


def included_as(header):
    return f"<{header.relative_to(headers.INCLUDE)}>"


def type_facts(typedef, header):
    name, kind = typedef.spelling, typedef.underlying_typedef_type
    yield name, f"{kind.spelling} in {included_as(header)}"
    members = headers.members(typedef)
    for each in members:
        if each.kind == CursorKind.ENUM_CONSTANT_DECL:
            yield each.spelling, f"{name} {each.enum_value}"
        elif not each.spelling.startswith("reserved"):
            offset = each.get_field_offsetof() // 8
            yield f"{name}.{each.spelling}", f"{each.type.spelling} at {offset}"
    if members and kind.get_canonical().kind == TypeKind.RECORD and not may_grow(typedef, header):
        yield f"sizeof({name})", str(kind.get_size())


def c_facts():
    for header, declared in headers.declarations().items():
        place = included_as(header)
        yield place, "header"
        for each in declared:
            if each.kind == CursorKind.FUNCTION_DECL:
                yield f"{each.spelling}()", f"{each.type.spelling} in {place}"
            elif each.kind == CursorKind.TYPEDEF_DECL:
                yield from type_facts(each, header)
            else:
                text = headers.source(each).removeprefix(each.spelling).strip()
                yield f"#{each.spelling}", f"{text} in {place}"


def python_fact(member):
    """How it is called, or the value of a constant, or else its kind."""
    if not member.is_attribute:
        return package.arguments(member) or "class"
    owner = member.parent
    is_constant = owner.is_module or any("Enum" in str(each) for each in owner.bases)
    return f"= {member.value}" if is_constant and member.name != "__version__" else "attribute"


def class_facts(name, kind):
    """What it inherits unchanged from a public class is recorded there."""
    public = {each.path for own in package.modules().values() for each in own.values()}
    bases = [base for base in kind.mro() if base.path in public]
    inherited = {each.path for base in bases for each in package.members(base).values()}
    built_in = [str(each) for each in kind.bases if hasattr(builtins, str(each))]
    for base in [each.name for each in bases] + built_in:
        yield f"{name} is {base}", "base"
    for key, each in package.members(kind).items():
        if each.path not in inherited:
            yield f"{name}.{key}", python_fact(each)


def python_facts():
    for module, members in package.modules().items():
        for name, member in members.items():
            yield f"{module}.{name}", python_fact(member)
            if member.is_class:
                yield from class_facts(f"{module}.{name}", member)


def flag_facts():
    for flag in completions("-"):
        yield flag, "program"
    for variable in re.findall(r"OMMAT_\w+", (BUILD / "share/man/man1/ommat.1").read_text()):
        yield f"${variable}", "variable"
    for command in commands():
        for before in range(3):  # JSON_RUNS gives each command its fewest.
            if "--help" not in completions(*command.split(), *["x"] * before, ""):
                yield f"{command} operand {before + 1}", "accepted"
        for flag, value in flags(command).items():
            yield f"{command} {flag}", "value" if value else "switch"
            is_listed = value and (value != "MODEL" or command == "train")  # Architectures, once.
            for choice in completions(*command.split(), flag, "") if is_listed else ():
                yield f"{command} {flag} {choice}", "choice"


JSON_RUNS = {
    "classify": ["model photos/ant/0.jpg"],
    "run": ["model --input x.npy --output-dir out"],
    "train": ["--model model --data photos --out trained --epochs 1"],
    "eval": ["model --data photos"],
    "quantize": ["model --calibrate photos --out int8 --keep-float fc"],
    "export": ["model --out model.onnx"],
    "curvature": ["model --data photos --top 1 --probes 2 --list-samples --plot density.svg"],
    "verify": ["--filter conv/3x3/cpu/f32 --device cpu"],
    "bench": ["model --runs 1 --exclude fc"],
    "profile": ["model --runs 1"],
    "info": ["", "model"],
    "data inspect": ["named.rec"],
    "data pack": ["photos --format tfrecord --out photos.tfrecord"],
    "data preview": ["photos --out preview.png --size 8"],
    "data bench": ["photos --seconds 1 --size 8 --threads 1"],
}
JSON_TYPES = {dict: "object", list: "list", str: "string", bool: "boolean"}


def key_facts(path, value):
    if value is not None:  # It says nothing of the type.
        yield path, JSON_TYPES.get(type(value), "number")
    if isinstance(value, list):
        for each in value:
            yield from key_facts(f"{path}[]", each)
    elif isinstance(value, dict):
        for key, each in value.items():
            is_device = path.endswith(".precisions")  # Those keys depend on the machine.
            yield from key_facts(f"{path}.{'*' if is_device else key}", each)


def json_facts():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        tiny.write_model(folder / "model", ["ant", "bee"])
        tiny.write_classes(folder / "photos", ["ant", "bee"], 10)
        ommat("data", "pack", "photos", "--format", "recordio", "--out", "named.rec", cwd=folder)
        names = folder / "named.rec.classes"
        names.write_text(names.read_text().replace("\tant\t", "\tant\tn02219486"))
        np.save(folder / "x.npy", np.zeros((1, 3, 8, 8), np.float32))
        for command in commands():
            for words in JSON_RUNS[command]:
                output = ommat(*command.split(), *words.split(), "--json", cwd=folder)
                for line in output.splitlines():
                    yield from key_facts(f"{command} ", json.loads(line))


def accepts_the_same_calls(old, new):
    """Of two lists of Python arguments."""
    old, new = (ast.parse(f"def f{each}: pass").body[0].args for each in (old, new))

    def order(arguments):
        return [each.arg for each in arguments.posonlyargs + arguments.args]

    def defaults(arguments):
        missing = [None] * (len(order(arguments)) - len(arguments.defaults))
        names = order(arguments) + [each.arg for each in arguments.kwonlyargs]
        values = missing + arguments.defaults + arguments.kw_defaults
        return {name: each and ast.dump(each) for name, each in zip(names, values, strict=True)}

    before, after = defaults(old), defaults(new)
    return (
        order(new)[: len(order(old))] == order(old)
        and len(new.posonlyargs) <= len(old.posonlyargs)
        and (not old.vararg or bool(new.vararg and order(new) == order(old)))
        and (not old.kwarg or bool(new.kwarg))
        and all(name in after and value in (None, after[name]) for name, value in before.items())
        and all(value for name, value in after.items() if name not in before)
    )


def still_holds(old, new):
    if new is not None and old != new and new.startswith("(") and new.endswith(")"):
        return accepts_the_same_calls(old, new) if old.startswith("(") else old == "class"
    return old == new


def read(name):
    path = RECORDED / f"{name}.txt"
    return dict(line.split(": ", 1) for line in path.read_text().splitlines())


def broken(recorded, facts):
    return {
        key: f"was {old}, and is {facts.get(key, 'gone')}"
        for key, old in recorded.items()
        if not still_holds(old, facts.get(key))
    }


INTERFACES = {"c": c_facts, "flags": flag_facts, "json": json_facts, "python": python_facts}

if __name__ == "__main__":
    for name, find in INTERFACES.items():
        recorded, facts = read(name), dict(find())
        kept = facts | {key: recorded[key] for key in broken(recorded, facts)}
        lines = [f"{key}: {value}\n" for key, value in sorted(kept.items())]
        (RECORDED / f"{name}.txt").write_text("".join(lines))
