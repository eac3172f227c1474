"""The build under test."""

import os
import re
import subprocess
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("OMMAT_BUILD_DIR", ROOT / "build")).resolve()

# Most of lavapipe's time would go to optimizing shaders that run once.
os.environ.setdefault("GALLIVM_PERF", "nopt")


def run(*command, timeout=600, **keywords):
    """The standard output of a command, which must succeed."""
    done = subprocess.run(
        list(map(str, command)),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
        check=False,
        **keywords,
    )
    assert done.returncode == 0, f"{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stdout


def ommat(*arguments, **keywords):
    return run(BUILD / "ommat", *arguments, **keywords)


def completions(*words):
    return [line.split("\t")[0] for line in ommat("--complete", *words).splitlines()[1:]]


@cache
def commands():
    """Each command's help, by its name."""
    listed = ommat("--help").split("\n\n")[2].splitlines()[1:]
    names = [line.split("  ")[1] for line in listed]
    return {name: ommat("help", *name.split()) for name in names}


def flags(command):
    """What the help calls each flag's value, or "" for a switch."""
    return dict(re.findall(r"^  (?:-\w,|   ) (--[\w-]+)=?(\S*)", commands()[command], re.M))
