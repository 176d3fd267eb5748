import os
import subprocess
import sys
from pathlib import Path

from mlir import ir

PROGRAM = """
from mlir import ir
from mlir.dialects import affine, amdgpu, arith, builtin, func, gpu, irdl, llvm, memref, ml_program
from mlir.dialects import nvgpu, pdl, quant, scf, smt, sparse_tensor, tensor

one = arith.ConstantOp(ir.IndexType.get(), 1)
loop = scf.ForOp(one, one, one, func.CallOp(func.FuncOp("f", ([], [])), []))
space: int = llvm.PointerType.get().address_space
scf.YieldOp([loop.induction_variable])
scf.ForOp(one, one, 1)
"""


def test_type_checker_sees_the_hand_written_signatures(tmp_path):
    """It checks the imported modules too, so only the last line may be at fault."""
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "--explicit-package-bases", "-c", PROGRAM],
        cwd=tmp_path,
        env={**os.environ, "MYPYPATH": str(Path(ir.__file__).parents[1])},
        capture_output=True,
        text=True,
    )
    errors = [line for line in checked.stdout.splitlines() if ": error: " in line]
    assert len(errors) == 1, checked.stdout + checked.stderr
    assert errors[0].startswith('<string>:10: error: Argument 3 to "ForOp"')
