"""Running out of memory or disk is an exception, after which the program goes on."""

import errno
import os

import pytest

from ir_support import SAMPLE, run_python
from mlir import ir
from mlir.passmanager import PassManager

PROGRAM = """
    import resource
    import numpy as np
    from mlir import ir
    from mlir.dialects import arith
    from mlir.passmanager import PassManager

    ir.Context().__enter__(), ir.Location.unknown().__enter__()
    i32, module = ir.Type.parse("i32"), ir.Module.create()
    {prepare}
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    _, most = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (used + (24 << 20), most))
    for _ in range(2):
        try:
            {call}
        except MemoryError:
            print("refused")
    resource.setrlimit(resource.RLIMIT_AS, (most, most))
    {check}
    assert module.operation.verify()
"""

BIG = "weights = np.arange(10_000_000, dtype='f')"
CONSTANTS = "text = ''.join(f'%c{i} = arith.constant {i} : i32\\n' for i in range(400_000))"
CASES = {
    "dense": (BIG, "ir.DenseElementsAttr.get(weights)", "ir.DenseElementsAttr.get(weights)"),
    "string": ("text = 'x' * 40_000_000", "ir.StringAttr.get(text)", "ir.StringAttr.get(text)"),
    "print": (f"{BIG}; dense = ir.DenseElementsAttr.get(weights)", "str(dense)", "dense[1]"),
    "parse": (CONSTANTS, "ir.Module.parse(text)", "ir.Module.parse(text)"),
    "clone": (
        f"{CONSTANTS}; module = ir.Module.parse(text)",
        "[module.operation.clone() for _ in range(100)]",
        "module.operation.clone()",
    ),
    "build": (
        "ir.InsertionPoint(module.body).__enter__()",
        "while True: arith.constant(i32, 1)",
        "arith.constant(i32, 1)",
    ),
    "types": (
        "import itertools",
        "for i in itertools.count(1): ir.VectorType.get([i], i32)",
        "assert ir.VectorType.get([i], i32).shape == [i]",
    ),
}


@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="it reserves terabytes")
@pytest.mark.parametrize("case", CASES)
def test_out_of_memory(case):
    prepare, call, check = CASES[case]
    assert run_python(PROGRAM.format(prepare=prepare, call=call, check=check)) == "refused\n" * 2


@pytest.mark.parametrize("write", ["print", "write_bytecode"])
def test_writing_to_a_full_disk(context, write):
    with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
        getattr(ir.Module.parse(SAMPLE).operation, write)(file="/dev/full")


def test_printing_passes_to_a_full_disk(context, tmp_path):
    module, passes = ir.Module.parse(SAMPLE), PassManager.parse("builtin.module(cse)")
    passes.enable_ir_printing(tree_printing_dir_path=tmp_path)
    passes.run(module)
    (printed,) = tmp_path.rglob("*.mlir")
    for number in range(3):
        full = printed.with_name(f"{number}_cse.mlir")
        full.unlink(missing_ok=True)
        full.symlink_to("/dev/full")
    with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
        passes.run(module)
    assert module.operation.verify()
