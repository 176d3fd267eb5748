"""What programs lean on besides the API: re-exported and underscored names, and base classes."""

import enum
import importlib
import typing

import numpy as np
import pytest

from ir_support import run_python
from mlir import _reexport_table, ir
from mlir.dialects import _arith_enum_gen, _arith_ops_gen, arith, gpu, linalg, scf
from mlir.extras import types as T

MODULES = [f"mlir.{name}" for name in _reexport_table.ROWS]


def starred(module):
    names = {}
    exec(f"from {module} import *", names)
    return names


def test_every_listed_name_is_there():
    """In a process of its own, because `transform.extras` registers casters."""
    run_python("""
import importlib
from mlir._reexport_table import ROWS
for name, row in ROWS.items():
    public, _, others = row.replace("all ", "").removesuffix("all").partition("|")
    names = {}
    exec(f"from mlir.{name} import *", names)
    module = importlib.import_module(f"mlir.{name}")
    assert not [x for x in public.split() if x[0] not in "*+" and x not in names], name
    assert not [x for x in others.split() if x[0] not in "*+" and not hasattr(module, x)], name
    assert not {"TYPE_CHECKING", "Transaction", "as_values", "array", "Target"} & {*names}, name
""")


@pytest.mark.parametrize(
    ("module", "expected"),
    [
        ("ir", {"np": np, "Module": ir.Module}),
        ("dialects.scf", {"Optional": typing.Optional, "constant": arith.constant, "np": np}),
        ("dialects.gpu", {"T": T, "ConstantOp": arith.ConstantOp, "IntEnum": enum.IntEnum}),
        ("dialects.memref", {"arith": arith}),
        ("dialects.linalg", {"ir": ir, "List": typing.List, "IndexType": ir.IndexType}),  # noqa: UP006
        ("dialects.linalg.opdsl.lang", {"ir": ir}),
        ("dialects.linalg.opdsl.lang.dsl", {"TensorDef": linalg.TensorDef}),
        ("dialects.linalg.opdsl.ops.core_named_ops", {"fill": linalg.fill, "D": linalg.D}),
    ],
)
def test_star_imports_bring_neighbours(module, expected):
    names = starred(f"mlir.{module}")
    assert all(names[name] is value for name, value in expected.items())


def test_a_name_added_later_is_exported(monkeypatch):
    monkeypatch.setattr(scf, "while_", len, raising=False)
    assert starred("mlir.dialects.scf")["while_"] is len


def test_neighbours_load_only_when_used():
    assert run_python("""
import sys
from mlir.ir import *
from mlir import ir
from mlir.dialects import arith, func, scf
print([name for name in ("numpy", "typing", "inspect", "yaml") if name in sys.modules])
assert not any("__getattr__" in vars(each) for each in (ir, arith, func, scf))  # It is slow.
from mlir.dialects.scf import List, Optional, Sequence
import array, typing
assert Optional[int] == typing.Optional[int] and List == typing.List
assert (List | None) == typing.Optional[typing.List]
assert isinstance([], List) and isinstance(array.array("i"), arith._array)
assert arith._array("i", [1])[0] == 1 and issubclass(tuple, Sequence)
class Mine(List): pass
assert issubclass(Mine, list)
from mlir.dialects import linalg
print(np.arange(3).sum(), linalg.opdsl.lang.emitter.arith is arith)
import numpy
from mlir.dialects.func import *
assert np is numpy and Optional is typing.Optional
""").splitlines() == ["[]", "3 True"]


def test_each_stock_builder_has_a_name(context):
    builders = {name: value for name, value in vars(ir).items() if name.lower().endswith("attr")}
    assert sum(name.startswith("_") for name in builders) == 54
    assert str(ir._denseI64ArrayAttr([1, 2], context)) == "array<i64: 1, 2>"
    assert str(ir._ui8Attr(255, context=context)) == "255 : ui8"
    assert ir._stringAttr is ir.AttrBuilder.get("StrAttr")


def test_enum_builders_have_names(context):
    assert str(_arith_enum_gen._arith_cmpipredicateattr(arith.CmpIPredicate.slt, context)) == (
        "2 : i64"
    )
    fast = _arith_enum_gen._arith_fastmathattr(arith.FastMathFlags.nnan, context)
    assert str(fast) == "#arith.fastmath<nnan>"
    assert arith.CmpIPredicate.__base__ is enum.IntEnum
    assert arith.FastMathFlags.__base__ is enum.IntFlag


def test_generated_modules_have_tblgens_imports():
    assert _arith_ops_gen._ods_ir.Value is ir.Value
    assert _arith_ops_gen._Optional[int] == typing.Optional[int]  # noqa: UP045
    assert _arith_enum_gen.register_attribute_builder is ir.register_attribute_builder


@pytest.mark.parametrize("name", [name for name in MODULES if not name.endswith("extras")])
def test_the_base_of_a_convenience_is_its_generated_class(name):
    for cls in list(vars(importlib.import_module(name)).values()):
        if isinstance(cls, type) and issubclass(cls, ir.OpView) and cls is not ir.OpView:
            generated = cls if cls.__module__.endswith("_gen") else cls.__base__
            assert generated.__module__.endswith("_ops_gen"), cls
            assert generated.OPERATION_NAME == cls.OPERATION_NAME


def test_private_helpers(context):
    with ir.InsertionPoint(ir.Module.create().body):
        four = gpu._convert_literal_to_constant(4)
        assert str(four.owner.value) == "4 : index"
        assert gpu._convert_literal_to_constant(four) is four
        dynamic = ir.ShapedType.get_dynamic_size()
        assert scf._dispatch_index_op_fold_results([1, four.owner]) == ([four], [1, dynamic])
    assert T._shaped(2, T.f32(), type_constructor=ir.MemRefType.get) == T.memref(2, T.f32())
