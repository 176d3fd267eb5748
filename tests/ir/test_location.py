import inspect
import weakref

import pytest

from mlir import ir

pytestmark = pytest.mark.usefixtures("loose_context")


def here():
    return inspect.currentframe().f_back.f_lineno


def test_file():
    point, span = ir.Location.file("é.py", 1, 2), ir.Location.file("a", 1, 2, 3, 4)
    assert (point.is_a_file(), point.filename) == (True, "é.py")
    assert (span.start_line, span.start_col, span.end_line, span.end_col) == (1, 2, 3, 4)
    assert str(span) == 'loc("a":1:2 to 3:4)'
    assert repr(span) == f"FileLineColLoc({span})"
    assert ir.Location.unknown().start_line == -1


def test_name_callsite_and_fused():
    a, b, c = (ir.Location.name(name) for name in "abc")
    assert (a.name_str, a.child_loc) == ("a", ir.Location.unknown())
    assert ir.Location.name("x", a).child_loc == a
    call = ir.Location.callsite(a, [b, c])
    assert str(call) == 'loc(callsite("a" at callsite("b" at "c")))'
    assert (call.callee, call.caller.caller) == (a, c)
    fused = ir.Location.fused([a, b], ir.Attribute.parse("7"))
    assert (str(fused), fused.locations) == ('loc(fused<7 : i64>["a", "b"])', [a, b])
    assert ir.Location.fused([]) == ir.Location.unknown()
    assert ir.Location.from_attr(fused.attr) == fused
    assert len({a, ir.Location.name("a"), b}) == 2


@pytest.mark.parametrize("part", ["filename", "name_str", "child_loc", "callee", "caller"])
def test_part_of_another_kind_is_refused(part):
    with pytest.raises(ValueError, match=rf"Location\.{part}: loc\(unknown\) is not a"):
        getattr(ir.Location.unknown(), part)


def test_bad_parts_are_refused():
    ours, foreign = ir.Location.unknown(), ir.Location.unknown(ir.Context())
    with pytest.raises(ValueError, match="No caller frames"):
        ir.Location.callsite(ours, [])
    with pytest.raises(ValueError, match="another context"):
        ir.Location.fused([ours, foreign])
    with pytest.raises(ValueError, match="is not a location"):
        ir.Location.from_attr(ir.Attribute.parse("unit"))


def test_tracebacks():
    def build():
        return ir.Operation.create("t.op").location, here()

    with ir.loc_tracebacks(max_depth=2):
        location, line = build()
    assert location.callee.name_str.endswith("build")
    assert location.callee.child_loc.filename == __file__
    assert location.callee.child_loc.start_line == line
    assert location.caller.name_str == "test_tracebacks"
    assert build()[0] == ir.Location.unknown()
    with ir.loc_tracebacks(max_depth=0):
        assert build()[0] == ir.Location.unknown()


def test_without_a_location_ops_point_at_the_call():
    from mlir.dialects import arith

    with ir.Context():
        op, line = arith.ConstantOp(ir.IndexType.get(), 1), here()
        assert (op.location.filename, op.location.start_line) == (__file__, line)
        broken = ir.Operation.create("arith.addi")  # no operands
        with pytest.raises(ir.MLIRError, match=r'\n    broken = .*"arith.addi"\)  # no operands'):
            broken.verify()


def test_each_kind_has_its_class(context):
    file = ir.FileLineColLoc.get("f", 1, 2)
    made = {
        ir.UnknownLoc: ir.UnknownLoc.get(),
        ir.FileLineColLoc: file,
        ir.NameLoc: ir.NameLoc.get("n", child_loc=file),
        ir.CallSiteLoc: ir.CallSiteLoc.get(file, [file]),
        ir.FusedLoc: ir.FusedLoc.get([file], ir.UnitAttr.get()),
    }
    for cls, location in made.items():
        assert type(location) is type(ir.Module.create(location).operation.location) is cls
        assert (location.typeid, cls(location)) == (cls.static_typeid, location)
    assert made[ir.FusedLoc].metadata == ir.UnitAttr.get()
    assert ir.FusedLoc.get([file, made[ir.NameLoc]]).metadata is None
    with pytest.raises(ValueError, match="Cannot cast location to NameLoc"):
        ir.NameLoc(file)
    with pytest.raises(ValueError, match="would collapse"):
        ir.FusedLoc.get([file])


def test_tracebacks_beside_explicit_and_current_locations(context):
    def location(**options):
        with ir.loc_tracebacks(max_depth=1, **options), ir.NameLoc.get("a", ir.NameLoc.get("b")):
            return ir.Module.create(ir.Location.file("f", 1, 1)).operation.location

    wrap = {"current_loc_actn": ir.CurrentLocAction.NAMELOC_WRAP}
    trace = {"on_explicit_actn": ir.OnExplicitAction.USE_TRACEBACK}
    assert str(location(**wrap)) == 'loc("a"("b"("f":1:1)))'
    assert location(**trace).child_loc.filename == __file__
    assert location(**wrap, **trace).child_loc.child_loc == location(**trace)
    assert str(location()) == 'loc("f":1:1)'


def test_code_that_built_an_op_can_be_freed():
    codes = []
    with ir.Context():
        for _ in range(20_000):
            code = compile("ir.Module.create()", "<cell>", "exec")
            exec(code)
            codes.append(weakref.ref(code))
        assert sum(code() is not None for code in codes) < 10_000
