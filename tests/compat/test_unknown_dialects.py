"""Passes that crash on an op of an unregistered dialect refuse it."""

import pytest

from compat.reference import breaks_mlir_opt
from mlir import ir
from mlir.passmanager import PassManager

pytestmark = pytest.mark.usefixtures("loose_context")

PLAIN = '"t.op"() : () -> ()'
HOLDER = '"t.op"() ({}) : () -> ()'
NEED_DIALECTS = ["math-extend-to-supported-types", "xegpu-vector-linearize"]
NEED_SYMBOL_USES = ["inline", "duplicate-function-elimination", "normalize-memrefs"]


def in_function(op):
    return f"func.func @f() {{ {op}\n return }}"


@pytest.mark.parametrize("name", NEED_DIALECTS + NEED_SYMBOL_USES)
def test_the_op_is_named_and_nothing_changes(name):
    source = in_function(PLAIN if name in NEED_DIALECTS else HOLDER)
    module = ir.Module.parse(source)
    before = str(module)
    with pytest.raises(ir.MLIRError, match=f"'t.op' op is of an unregistered .* {name} cannot"):
        PassManager.parse(f"builtin.module({name})").run(module)
    assert str(module) == before
    # The others read stray memory, which does not crash them every time.
    assert name in NEED_SYMBOL_USES or breaks_mlir_opt(source, f"--{name}")


@pytest.mark.parametrize(
    ("name", "source"),
    [
        *((name, in_function(PLAIN)) for name in NEED_SYMBOL_USES),
        ("inline", in_function('"t.op"() ({}, {}) : () -> ()')),
        ("normalize-memrefs", HOLDER),
        ("normalize-memrefs", f"module {{ {HOLDER} }} {in_function('')}"),
    ],
)
def test_an_op_that_hides_no_uses_is_taken(name, source):
    module = ir.Module.parse(source)
    PassManager.parse(f"builtin.module({name})").run(module)
    assert len(module.find_all("t.op")) == 1
