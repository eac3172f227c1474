"""The table of ONNX ops in docs/onnx.md. Running this file with a build folder rewrites it."""

import re
import subprocess
import sys
from pathlib import Path

import onnx

PAGE = Path(__file__).resolve().parents[2] / "docs" / "onnx.md"
GENERATED = re.compile(r"(?<=<!-- generated: ops -->\n).*(?=<!-- end -->)", re.DOTALL)
NEWEST_OPSET = 29

# Of the ops that are imported, the forms that are not. A refusal has the words in backticks.
LACKS = {
    "BatchNormalization": "`training_mode`, and statistics `for each pixel`",
    "DequantizeLinear": "`block_size`",
    "Dropout": "`training_mode`",
    "LSTM": "`input_forget`",
    "MaxPool": "Its indices (`over 1 output`)",
    "QuantizeLinear": "`block_size`, `precision`, and `other results than i8 and u8`",
    "Scan": "Its form `before opset 9`",
    "ScatterElements": "`reduction`",
    "ScatterND": "`reduction`",
    "com.microsoft.QGemm": "`an alpha other than 1`",
    "com.microsoft.QLinearAveragePool": "`channels_last`",
    "com.microsoft.QLinearGlobalAveragePool": "`channels_last`",
}

# test_onnx_quantized.py holds that each runs on bytes between DequantizeLinear and QuantizeLinear.
ON_BYTES = {
    *("Add", "AveragePool", "Clip", "Concat", "Conv", "Flatten", "Gemm", "GlobalAveragePool"),
    *("HardSigmoid", "HardSwish", "LeakyRelu", "MatMul", "MaxPool", "Mul", "Relu", "Reshape"),
    *("Sigmoid", "Slice", "Split", "Sub", "Tanh", "Transpose"),
}

# The precisions that round an op's products, which test_onnx_ops.py holds on each device.
IN_BF16 = {"Conv", "ConvTranspose", "Gemm", "MatMul", "GRU", "LSTM", "RNN"}
IN_F16 = IN_BF16 - {"ConvTranspose"}


def imported_ops(build_dir):
    """Maps each to whether it runs on the host, and whether it has derivatives."""
    lines = subprocess.check_output([build_dir / "tests/formats/list_onnx_ops"], text=True)
    rows = map(str.split, lines.splitlines())
    return {name: (on_host == "1", smooth == "1") for name, on_host, smooth in rows}


def cells(name, on_host, differentiable):
    is_integer = re.search("QLinear|QGemm|uantizeLinear", name)

    def device(narrow, rounded):
        floats = [] if is_integer else ["f32", *([narrow] if name in rounded else [])]
        return ", ".join(floats + (["int8"] if is_integer or name in ON_BYTES else []))

    devices = ("Host", "Host") if on_host else (device("bf16", IN_BF16), device("f16", IN_F16))
    return *devices, "Yes" if differentiable else "No", LACKS.get(name, "")


def render(ops):
    groups = {}
    for name in sorted(ops):
        groups.setdefault(cells(name, *ops[name]), []).append(name)
    lines = ["| Ops | `cpu` | `vulkan` | Derivatives | Except |", "| --- " * 5 + "|"]
    for row in sorted(groups, key=lambda row: (-len(row[0]), row[0], row[2] == "No", row[3])):
        lines.append(f"| {' | '.join([', '.join(groups[row]), *row])} |".replace("  ", " "))
    schemas = onnx.defs.get_all_schemas_with_history()
    known = {s.name for s in schemas if not s.domain and s.since_version <= NEWEST_OPSET}
    return "\n".join([*lines, "", f"Not supported: {', '.join(sorted(known - set(ops)))}.", ""])


def current_page(build_dir):
    page, count = GENERATED.subn(render(imported_ops(build_dir)), PAGE.read_text())
    assert count == 1
    return page


if __name__ == "__main__":
    PAGE.write_text(current_page(Path(sys.argv[1])))
