"""Which test runs each shell line of the manual, and what that test adds to it."""

import re
from dataclasses import dataclass
from fnmatch import fnmatch

# Lines that another step of CI runs: its file, and the text there that does so.
RUN_BY_CI = {
    "scripts/test": (".ci/run", "scripts/test --strict unit"),
    "scripts/test --strict": (".ci/run", "scripts/test --strict unit"),
    "scripts/test compatibility": (".ci/run", "scripts/test --strict compatibility"),
    "scripts/test fuzz": (".ci/run", "scripts/test --strict oracle python asan fuzz"),
    "scripts/test records": (".ci/run", "scripts/test --strict records"),
    "scripts/test keras_sample": (".ci/run", "scripts/test --strict records keras_sample"),
    ".ci/check-layers": (".ci/run", "\n.ci/check-layers\n"),
    ".ci/check-style": (".ci/run", "\n.ci/check-style\n"),
    ".ci/check-tidy BUILD_DIR...": (".ci/run", ".ci/check-tidy build"),
    ".ci/check-package": (".ci/run", "\n.ci/check-package\n"),
    ".ci/check-wheel": (".ci/run", "\n.ci/check-wheel\n"),
    "cmake --preset default": ("scripts/test", 'cmake --preset "$1"'),
    "cmake --build --preset default --parallel": ("scripts/test", 'cmake --build --preset "$1"'),
    "scripts/build-wheel": (".ci/check-wheel", "$(scripts/build-wheel"),
    "pip install dist/ommat-*.whl": (".ci/check-wheel", 'install_clean "$wheel"'),
    "python -m ommat": (".ci/check-wheel", '/python" -m ommat classify'),
    "python3 -m ommat": (".ci/check-wheel", '/python" -m ommat classify'),
    "sudo apt-get install dataset-fashion-mnist": (
        "scripts/test",
        "packages dataset-fashion-mnist",
    ),
    "build/examples/fashion_mnist": ("tests/oracle/test_example.py", "fashion_mnist"),
}


@dataclass(frozen=True)
class Slow:
    line: str
    shortened: str = "{}"  # {} is the line. What is added only leaves work out.
    after: str = ""  # The line that the manual has the reader run first.


VENV = "python3 -m venv .venv && . .venv/bin/activate"
# Lines that build, download or measure, by their tests' ids. The suite manual_slow runs them.
SLOW = {
    "demo": Slow("scripts/demo"),
    "pip": Slow("pip install .", after=VENV),
    "pip-git": Slow("pip install git+URL", after=VENV),
    "update-records": Slow("scripts/update-records"),
    "onnx-table": Slow("python tests/oracle/onnx_table.py build"),
    "onnx-backend": Slow("pytest tests/python/test_backend.py"),
    "int8-agreement": Slow(
        "pytest -s --all-int8 tests/oracle/test_quantize_agreement.py", "{} -k resnet18"
    ),
    "keras-suite": Slow("scripts/test keras", "PYTEST_ADDOPTS='-k keras3-MobileNetV2' {}"),
    "keras-cases": Slow(
        "ommat verify cases/*",
        after="~/.cache/ommat/records-venv/bin/python tests/oracle/keras/make_cases.py"
        " cases 'recurrent-*'",
    ),
    "frameworks": Slow("scripts/test-frameworks", "{} pytorch"),
    "notebooks": Slow("scripts/run-notebooks", "{} quick-start"),
    "gpu-check": Slow("scripts/gpu-check results", "OMMAT_GPU_TABLE_SECONDS=40 {}"),
    "eager-example": Slow("build/examples/fashion_mnist --eager", "{} --epochs 1"),
    "export-families": Slow(
        "PYTHONPATH=bench python -m harness.families.export FOLDER [FAMILY...] [--small]"
    ),
    "kernels": Slow("build/bench/bench_kernels", "{} 1 spatial7"),
    "gradients": Slow("build/bench/bench_gradients", "{} 1 spatial7"),
    "bench-help": Slow("bench/run --help"),
    "bench-default": Slow("bench/run", "{} --rounds 2 --batch 1 --threads all"),
    "bench-quick": Slow(
        "bench/run --photos ~/Pictures --batch 1 --threads 1 --peers onnxruntime openvino"
        " --no-startup",
        "{} --rounds 2",
    ),
    "bench-int8": Slow(
        "bench/run --model mobilenetv2_100 --precision int8 --photos ~/Pictures --json",
        "{} --rounds 2 --batch 1 --threads all",
    ),
    "bench-vulkan": Slow("bench/run --device vulkan", "{} --rounds 2 --batch 1"),
    "bench-train": Slow(
        "bench/run --mode train --photos ~/Pictures",
        "{} --rounds 2 --no-frugal --contenders ommat torch-eager",
    ),
    "bench-hvp": Slow(
        "bench/run --mode hvp --photos ~/Pictures --contenders ommat-fr torch-fr",
        "{} --rounds 2 --no-frugal",
    ),
    "bench-finetune": Slow(
        "bench/run --mode finetune --data hymenoptera_data", "{} --rounds 2 --epochs 1 --workers 1"
    ),
    "bench-families": Slow(
        "bench/run --mode families", "{} --rounds 2 --families squeezenet yolo --threads 1"
    ),
    "bench-data": Slow("bench/run --mode data --photos DIR", "{} --rounds 2 --no-memory"),
    "bench-python": Slow("bench/run --mode python", "{} --rounds 2 --batch 1 --threads all"),
    "bench-ranks": Slow("bench/run --mode ranks --photos DIR", "{} --rounds 2 --batch 2"),
    "bench-all": Slow(
        "bench/run --mode all --photos DIR --data DIR --rounds 4 --chart speed.svg",
        "{} --rounds 2 --parts mobilenet mobilenet-int8",
    ),
}
# Words that only the reader can fill in.
FILLED_IN = {
    "node1 node2 node3 node4": "localhost",
    "vulkan:1": "vulkan:0",
    "~/Pictures": "Pictures",
    "--photos DIR": "--photos Pictures",
    "--data DIR": "--data hymenoptera_data",
    "FOLDER [FAMILY...] [--small]": "families unet --small",
    "gpu-check FOLDER [DEVICE]": "gpu-check results",
    "help COMMAND": "help train",
    "DATA --format FORMAT --out PATH": "photos --format lmdb --out packed",
}
# For lines that would succeed even if they were wrong: what must work after them.
THEN = {
    "cc *": "./a.out my-model photo.jpg | grep %",
    "export PATH=*": "test $(command -v ommat) = DIR/bin/ommat",
    "export PKG_CONFIG_PATH=*": "pkg-config --exists ommat",
    "export LD_LIBRARY_PATH=*": "test -f $LD_LIBRARY_PATH/libommat.so",
    "export OMMAT_MPI_MODULE=*": "mpirun -n 2 ommat eval my-model --data photos",
    "source <(ommat --completion bash)": "complete -p ommat",
    "ommat --completion fish": "ommat --completion fish | fish --no-execute",
    "ommat --man *": "man -l ommat.1 | grep SYNOPSIS",
    "man ommat": "man ommat | grep 'ommat classify'",
    "sudo cmake --install *": "find $DESTDIR -name ommat.1 | grep .",
    VENV: "test $(command -v pip) = $PWD/.venv/bin/pip",
    "pip install *": "python -c 'import ommat' && .venv/bin/ommat --version",
}
WRITES = r"--(?:out|output-dir|plot|junit|trace|chart) (\S+)"


def filled_in(line):
    for words, value in FILLED_IN.items():
        line = line.replace(words, value)
    return line


def is_slow(line):
    return any(filled_in(line) == filled_in(each.line) for each in SLOW.values())


def is_quick(line):
    prepares = line != VENV and any(line == each.after for each in SLOW.values())
    return not (line in RUN_BY_CI or is_slow(line) or prepares)


def checks(line):
    """The commands that must succeed after it."""
    then = [check for glob, check in THEN.items() if fnmatch(line, glob)]
    return then + [f"test -s {path}" for path in re.findall(WRITES, line)]
