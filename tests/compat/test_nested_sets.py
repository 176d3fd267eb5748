"""An integer set inside a defined type or attribute is printed so that MLIR reads it back."""

import pickle

import pytest

from compat.damage import write
from compat.reference import mlir_opt
from mlir import ir
from mlir.dialects import ext


class Nest(ext.Dialect, name="nest"):
    pass


class Holder(Nest.Attribute, name="holder"):
    held: ext.Attribute


class Domain(Nest.Type, name="domain"):
    held: ext.Attribute


SET = "affine_set<(d0)[s0] : (d0 >= 0, d0 - s0 == 0, (d0 + 1) floordiv 2 - 3 >= 0)>"
TEXT = f'"\\\\\\22{SET}"'


@pytest.fixture(autouse=True)
def loaded(context):
    Nest.load()


@pytest.mark.parametrize("held", [SET, f"[{TEXT}, {SET}, {{a = {SET}}}]"])
@pytest.mark.parametrize("wrap", [Holder.get, Domain.get, lambda x: Domain.get(Holder.get(x))])
def test_it_is_read_back(held, wrap):
    value = wrap(ir.Attribute.parse(held))
    is_type = isinstance(value, ir.Type)
    assert (ir.Type if is_type else ir.Attribute).parse(str(value)) == value
    assert pickle.loads(pickle.dumps(value)) == value

    module = ir.Module.create()
    stored = module.operation.attributes["t.a"] = ir.TypeAttr.get(value) if is_type else value
    local = module.operation.get_asm(use_local_scope=True)
    for form in (str(module), local, write(module)):
        assert ir.Module.parse(form).operation.attributes["t.a"] == stored
    assert "// <" not in str(module)
    assert mlir_opt(local).returncode == 0


@pytest.mark.parametrize("held", [TEXT, "affine_set<(d0) : (d0 == 0)>"])
def test_other_text_stays(held):
    assert str(Holder.get(ir.Attribute.parse(held))) == f"#nest.holder<{held}>"


def test_mlir_still_needs_the_comment():
    done = mlir_opt(f"module attributes {{t.a = #nest.holder<{SET}>}} {{}}")
    assert b"unbalanced" in done.stderr
