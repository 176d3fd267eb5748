"""The stages of the compiler, in order."""

from collections.abc import Sequence

from mlir import ir
from mlir.passmanager import PassManager

from .dialect import Grid, Shape
from .lowering import lower_to_linalg
from .parser import Parser
from .shapes import infer_shapes

STAGES = ("parsed", "inlined", "shaped", "simplified", "lowered")


def translate(source: str, name: str, shapes: Sequence[Shape], until: str = "lowered") -> ir.Module:
    """The program, for arguments of these shapes, as it is after the stage `until`."""
    with ir.Context():
        Grid.load()
        module = Parser(source, name).program()
        module.operation.verify()
        steps = [
            PassManager.parse("builtin.module(inline{default-pipeline=},symbol-dce)").run,
            lambda module: infer_shapes(module.body.operations[0], shapes),
            PassManager.parse("builtin.module(canonicalize,cse)").run,
            lower_to_linalg,
        ]
        for step in steps[: STAGES.index(until)]:
            step(module)
        return module
