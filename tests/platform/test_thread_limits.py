"""A process that cannot start more threads runs its passes on the one that it has."""

import os

import pytest

from ir_support import run_python

PROGRAM = """
    import os, resource
    from mlir import ir
    from mlir.passmanager import PassManager

    # A small module would stay on this thread anyway.
    function = "func.func @f{{}}() {{{{ %unused = arith.constant 0 : i8 return }}}}"
    module = ir.Module.parse(" ".join(map(function.format, range(3000))), ir.Context())
    passes = PassManager.parse("builtin.module(func.func(cse))", module.context)
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    os.setuid(os.getuid() or 65534)  # Root may have any number of threads.
    resource.setrlimit(resource.{limit}, ({most}, {most}))
    passes.run(module)
    print("arith.constant" in str(module))
"""


@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="it needs both itself")
@pytest.mark.parametrize(
    ("limit", "most"), [("RLIMIT_NPROC", 1), ("RLIMIT_AS", "used + 6 * 2**20")]
)
def test_a_pipeline_runs_on_the_calling_thread(limit, most):
    assert run_python(PROGRAM.format(limit=limit, most=most)) == "False\n"
