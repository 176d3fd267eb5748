"""The examples about passes and patterns, run as a user would."""

import subprocess
import sys
from pathlib import Path

import pytest

from ir_support import SAMPLE

EXAMPLES = Path(__file__).parents[2] / "examples"
MLIR_OPT = "mlir-opt-22"


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def example(name, *arguments):
    return run(sys.executable, EXAMPLES / f"{name}.py", *arguments)


@pytest.mark.parametrize(
    "pipeline",
    ["builtin.module()", "builtin.module(func.func(canonicalize),convert-to-llvm)"],
)
@pytest.mark.parametrize(
    "source",
    [
        SAMPLE,
        "",
        '#map = affine_map<(i) -> (i)>\nmodule attributes {t.map = #map, t.text = "é"} {}',
        """module attributes {t.data = dense_resource<blob> : tensor<1xi32>} {}
        {-# dialect_resources: { builtin: { blob: "0x0400000001000000" } } #-}""",
    ],
    ids=["function", "empty", "alias", "resource"],
)
def test_opt_prints_what_mlir_opt_prints(tmp_path, source, pipeline):
    clean, windows = tmp_path / "clean.mlir", tmp_path / "wïndows.mlir"
    clean.write_text(source, encoding="utf-8")
    windows.write_text(source, encoding="utf-8-sig", newline="\r\n")
    expected = run(MLIR_OPT, clean, f"--pass-pipeline={pipeline}")
    assert expected.returncode == 0
    for file in (clean, windows):
        assert example("opt", file, pipeline).stdout == expected.stdout


@pytest.mark.parametrize(
    ("source", "pipeline", "parts"),
    [
        (None, "any(cse)", ["input.mlir", "No such file"]),
        (SAMPLE.replace("%sum, %b", "%sum %b"), "any(cse)", ['input.mlir":5:', "expected ','"]),
        (SAMPLE, "any(cze)", ["Did you mean 'cse'?"]),
        (SAMPLE, "func.func(cse)", ["can't run 'func.func' pass manager"]),
    ],
    ids=["missing", "malformed", "misspelt", "failing"],
)
def test_opt_explains_failure(tmp_path, source, pipeline, parts):
    file = tmp_path / "input.mlir"
    if source:
        file.write_text(source)
    done = example("opt", file, pipeline)
    assert (done.returncode, done.stdout) == (1, "")
    assert "Traceback" not in done.stderr
    assert [part for part in parts if part not in done.stderr] == []


def test_strength_reduction():
    done = example("strength_reduction")
    lines = [line.strip() for line in done.stdout.splitlines() if "constant" not in line]
    assert lines[2:7] == [
        "%0 = arith.shli %arg0, %c3_i32 : i32",
        "%1 = arith.muli %0, %c3_i32 : i32",
        "%2 = arith.shrui %1, %c6_i32 : i32",
        "%3 = arith.andi %2, %c7_i32 : i32",
        "return %3 : i32",
    ]


def test_python_pass():
    assert example("python_pass").stdout == "250 functions cost 1\n750 functions cost 2\n"
