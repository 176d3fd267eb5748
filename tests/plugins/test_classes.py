# ruff: noqa: F821
"""The classes of a plug-in's types and attributes."""

import os
import subprocess
import sys
from pathlib import Path

from mlir import ir
from plugin_support import in_new_interpreter


@in_new_interpreter
def test_parameters_go_both_ways(python):
    import numpy as np
    from keel_tests.probe import probe

    with ir.Context():
        f32, identity = ir.F32Type.get(), ir.AffineMap.get_identity(1)
        grid = probe.GridType.get(np.array([2, -3]), f32)
        assert (grid.shape, grid.element, grid.halo, grid.label) == ([2, -3], f32, 3, None)
        grid = probe.GridType.get((n for n in [4]), f32, label="é", halo=-32768)
        assert (grid.shape, grid.halo, grid.label.value) == ([4], -32768, "é")
        assert ir.Type.parse(str(grid)) == grid

        record = probe.RecordAttr.get("a\0b", 1.5, True, 2**64 - 1, map=identity)
        assert (record.text, record.weight, record.flag) == ("a\0b", 1.5, True)
        assert (record.count, record.map) == (2**64 - 1, identity)
        assert probe.RecordAttr.get("", 2, False, map=identity).count is None

        both = probe.Sides.left | probe.Sides.right
        for sides in (both, 3, "left | right"):
            assert probe.SidesAttr.get(sides).value is both
        assert repr(probe.TokenType.get()) == "TokenType(!probe.token)"
    assert probe.BoxType.get(inner=f32).content == f32


@in_new_interpreter
def test_an_integer_keeps_its_value(python):
    from keel_tests.probe import probe

    with ir.Context():
        identity = ir.AffineMap.get_identity(1)
        for size in (0, 1, 2, 200, 2**63, 2**64 - 1, 2**100 + 1):
            for number in (size, -size):
                assert probe.RecordAttr.get("", number, True, map=identity).weight == float(number)
                assert probe.WideAttr.get(number).bits == number


@in_new_interpreter
def test_casts(python):
    from keel_tests.probe import probe

    with ir.Context():
        parsed = ir.Type.parse("!probe.box<!probe.token>")
        assert (type(parsed), type(parsed.content)) == (probe.BoxType, probe.TokenType)
        assert parsed.typeid == probe.BoxType.static_typeid
        assert probe.BoxType(ir.Type(parsed)) == parsed
        assert probe.BoxType.isinstance(parsed) and not probe.TokenType.isinstance(parsed)
        with raises(ValueError, match="Cannot cast !probe.box<!probe.token> to TokenType"):
            probe.TokenType(parsed)
        with raises(ValueError, match="i1 is not a !probe.box"):
            probe.BoxType._kind.read(ir.Type.parse("i1"), 0)

        class Mine(probe.BoxType):
            pass

        assert type(Mine.get(parsed)) is Mine


@in_new_interpreter
def test_bad_parameters(python):
    from keel_tests.probe import probe
    from mlir_modular import modular

    foreign = ir.F32Type.get(ir.Context())
    with raises(RuntimeError, match="a Context is needed"):
        probe.TokenType.get()
    with ir.Context() as context:
        f32, cyclic = ir.F32Type.get(), []
        cyclic.append(cyclic)
        for modulus in (-1, 2**32, 2**200, 1.0, "7", None, [7], f32, object()):
            with raises(TypeError, match="^IntType.get: the parameter 'modulus' .* uint32_t"):
                modular.IntType.get(modulus)
        for shape in (1, [None], [[1]], "12", cyclic):
            with raises(TypeError, match="'shape'"):
                probe.GridType.get(shape, f32)
        for element in (None, ir.IndexType.get(), ir.UnitAttr.get()):
            with raises(TypeError, match="'element'"):
                probe.GridType.get([], element)
        with raises(TypeError, match="'bounds' of #probe.range is a C.. std::pair"):
            probe.RangeAttr.get((1, 2))
        with raises(ValueError, match="element belongs to another context"):
            probe.GridType.get([], foreign, context=context)
        for sides in (4, "up"):
            with raises(ValueError, match="Sides"):
                probe.SidesAttr.get(sides)
        with raises(ir.MLIRError, match="the modulus must be at least 2"):
            modular.IntType.get(1)
        nested = f32
        with raises(ValueError, match="deep"):
            for _ in range(1000):
                nested = probe.BoxType.get(nested)


TYPED = """
from typing import assert_type
from keel_tests.probe import probe
from mlir import ir
from mlir_modular import modular

grid = probe.GridType.get([1], ir.F32Type.get(), label="a")
assert_type(grid, probe.GridType)
assert_type(grid.shape, list[int])
assert_type(grid.label, ir.StringAttr | None)
assert_type(probe.SidesAttr.get("left").value, probe.Sides)
one = modular.ConstantOp(modular.ResidueAttr.get(1, modular.IntType.get(2)))
assert_type(modular.LiftOp(one, modular.Range.positive), modular.LiftOp)
modular.IntType.get("2")  # type: ignore[arg-type]
modular.add(one)  # type: ignore[call-arg]
"""


def test_typing(built, tmp_path):
    (tmp_path / "typed.py").write_text(TYPED)
    paths = os.pathsep.join(map(str, [*built.paths, Path(ir.__file__).parents[1]]))
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "--explicit-package-bases", "typed.py"],
        cwd=tmp_path,
        env=os.environ | {"MYPYPATH": paths},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
