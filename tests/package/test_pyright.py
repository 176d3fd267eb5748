"""pyright, which editors run, accepts the docs' snippets and the examples, and knows types."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mlir import ir
from test_docs import PAGES, ROOT, program_of

# Each error is expected, and nothing else.
TYPED = """
from typing import assert_type

from mlir import ir
from mlir.dialects import arith, func, linalg, scf, tensor, transform
from mlir.ir import _denseI64ArrayAttr

f32 = ir.F32Type.get()
matrix = ir.RankedTensorType.get([2, 2], f32)

@func.func(matrix, matrix, name="product")
def product(a, b):
    zeros = linalg.fill(arith.constant(f32, 0), outs=[tensor.empty([2, 2], f32)])
    return linalg.matmul(a, b, outs=[zeros])

assert_type(product.func_op, func.FuncOp)
one = arith.ConstantOp.create_index(1)
assert_type(scf.ForOp(one, one, one).body, ir.Block)
assert_type(linalg.transpose(product(), outs=[product()], permutation=[1, 0]), linalg.TransposeOp)
assert_type(transform.cast(result_type=f32, target=one), ir.OpResult)
assert_type(scf.yield_([]), scf.YieldOp)
assert_type(one.regions[0].blocks, ir.BlockList)
assert_type(ir.get_ops_of_type(product.func_op, scf.ForOp), list[scf.ForOp])
assert_type(ir.get_parent_of_type(one, func.FuncOp), func.FuncOp | None)
aliases = ir.ComplexType[ir.F32Type[()]], ir.IntegerAttr[f32, 1], ir.NameLoc["a"]

def widths(values: ir.OpResultList[ir.IntegerType]) -> None:
    assert_type(values[0].type.width, int)

linalg.matmul(product(), product())  # error
func.func("f32")  # error
scf.ForOp(0, 4, 1)  # error

# What comes back as its own class has members that only the running program knows.
ir.Module.create().body.operations[0].entry_block, one.result.type.width, one.attributes["a"].value
product.func_op.entry_blok  # error
arith.AddIOp(one, one).lsh  # error
matrix.widht  # error
"""


@pytest.fixture(scope="module")
def errors(tmp_path_factory):
    """The lines at fault, and the complaints, of each file."""
    folder = tmp_path_factory.mktemp("pyright")
    for page in PAGES:
        (folder / f"page_{page.stem}.py").write_text(program_of(page), encoding="utf-8")
    shutil.copytree(ROOT / "examples", folder / "examples")
    (folder / "typed.py").write_text(TYPED)
    settings = {"extraPaths": [str(Path(ir.__file__).parents[1])]}
    (folder / "pyrightconfig.json").write_text(json.dumps(settings))
    checked = subprocess.run(
        [sys.executable, "-m", "pyright", "--outputjson", "--pythonpath", sys.executable],
        cwd=folder,
        env={**os.environ, "PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"},  # No check for a newer one.
        capture_output=True,
        text=True,
    )
    report = json.loads(checked.stdout)
    assert report["summary"]["filesAnalyzed"] > len(PAGES)
    return [
        (Path(each["file"]).name, each["range"]["start"]["line"] + 1, each["message"])
        for each in report["generalDiagnostics"]
        if each["severity"] == "error"
    ]


def test_typing_of_snippets_and_examples(errors):
    assert [error for error in errors if error[0] != "typed.py"] == []


def test_typing_of_conveniences(errors):
    expected = {n for n, line in enumerate(TYPED.splitlines(), 1) if line.endswith("# error")}
    found = [error for error in errors if error[0] == "typed.py"]
    assert {line for _, line, _ in found} == expected, found
