import collections.abc

import pytest

from ir_support import SAMPLE, entry, flat, i32, names
from mlir import ir

pytestmark = pytest.mark.usefixtures("loose_context")


def test_create_with_every_part():
    module = ir.Module.create()
    with ir.InsertionPoint(module.body):
        source = ir.Operation.create("t.source", results=[i32()])
        op = ir.Operation.create(
            "t.op",
            results=[i32(), i32()],
            operands=[source.result, source],
            attributes={"é": ir.Attribute.parse("1")},
            regions=2,
            loc=ir.Location.name("here"),
        )
        assert not ir.Operation.create("t.loose", ip=False).attached
    assert str(op) == (
        '%1:2 = "t.op"(%0, %0) ({\n}, {\n}) {"\\C3\\A9" = 1 : i64} : (i32, i32) -> (i32, i32)'
    )
    assert (op.name, op.location, op.parent) == ("t.op", ir.Location.name("here"), module.operation)
    assert op.block == module.body


def test_create_infers_types():
    value = ir.Operation.create("t.source", results=[i32()]).result
    assert (
        ir.Operation.create("arith.addi", operands=[value] * 2, infer_type=True).result.type
        == i32()
    )
    with pytest.raises(ir.MLIRError, match="cannot infer"):
        ir.Operation.create("t.op", infer_type=True)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"regions": -1}, ValueError, "regions must be from 0"),
        ({"regions": 1 << 40}, ValueError, "regions must be from 0"),
        ({"operands": [None]}, ValueError, "operands must be a Value"),
        ({"operands": [3]}, TypeError, "operands must be a Value.*not int"),
        ({"results": [None]}, ValueError, "results must be a Type"),
        ({"results": 3}, TypeError, "results must be a sequence"),
        ({"attributes": {1: 2}}, TypeError, "name must be a str"),
        ({"attributes": {"a": 2}}, TypeError, "a must be an Attribute"),
        ({"successors": [3]}, TypeError, "must be a Block"),
        ({"ip": 3}, TypeError, "ip must be an InsertionPoint"),
    ],
)
def test_create_refuses_bad_parts(arguments, error, message):
    module = ir.Module.create()
    with (
        ir.InsertionPoint(module.body),
        pytest.raises(error, match="^Operation.create: .*" + message),
    ):
        ir.Operation.create("t.op", **arguments)
    assert not module.body.operations


def test_unknown_dialect_is_refused(context):
    context.allow_unregistered_dialects = False
    with pytest.raises(ValueError, match="allow_unregistered_dialects"):
        ir.Operation.create("t.op")


def test_attribute_of_the_wrong_kind_is_not_dropped():
    unit = ir.Attribute.parse("unit")
    with pytest.raises(ir.MLIRError, match="sym_name of func.func cannot be unit"):
        ir.Operation.create("func.func", attributes={"sym_name": unit})
    function = ir.Module.parse(SAMPLE).body.operations[0]
    with pytest.raises(TypeError, match="cannot hold unit"):
        function.attributes["sym_name"] = unit
    assert str(function.attributes["sym_name"]) == '"f"'


def test_identity():
    module = flat(2)
    first, second = module.body.operations
    assert first == first.operation == module.body.operations[0] != second
    assert first.operation is first.operation
    assert len({first, first.operation, second}) == 2
    assert first != "t.op0"
    assert first.is_before_in_block(second)
    with pytest.raises(ValueError, match="not in the same block"):
        first.is_before_in_block(module.operation)


def test_parents():
    module = flat(1)
    assert (module.operation.parent, module.operation.attached) == (None, True)
    assert module.body.owner == module.operation
    with pytest.raises(ValueError, match="Detached operations have no parent"):
        _ = ir.Operation.create("t.op").parent


def test_result_needs_exactly_one():
    with pytest.raises(ValueError, match="t.op which has 2 results"):
        _ = ir.Operation.create("t.op", results=[i32()] * 2).result


def test_attribute_map():
    op = ir.Operation.parse('"t.op"() {b = 1, a = "s"} : () -> ()')
    attributes = op.attributes
    assert isinstance(attributes, collections.abc.Mapping)
    assert list(attributes) == attributes.keys() == ["a", "b"]
    assert dict(attributes) == dict(attributes.items())
    assert attributes.values() == [attributes["a"], attributes["b"]]
    assert repr(attributes[0]) == 'NamedAttribute(a="s")'
    assert (attributes[-1].name, attributes[-1].attr) == ("b", attributes["b"])
    assert ("a" in attributes, 3 in attributes, attributes.get("z", 7)) == (True, False, 7)
    attributes["c"] = attributes["a"]
    for name in attributes:
        del attributes[name]
    assert len(attributes) == 0
    with pytest.raises(KeyError, match="no attribute 'a'"):
        del attributes["a"]
    with pytest.raises(IndexError):
        attributes[0]


def test_inherent_attributes_are_in_the_map():
    constant = entry(ir.Module.parse(SAMPLE)).operations[0]
    constant.attributes["value"] = ir.Attribute.parse("7 : i32")
    assert str(constant) == "%c7_i32 = arith.constant 7 : i32"


def test_clone():
    module = ir.Module.parse(SAMPLE)
    function = module.body.operations[0]
    assert str(function.clone()).strip() == str(function)
    with ir.InsertionPoint(module.body):
        copy = function.clone()
    assert list(module.body) == [function, copy]
    assert type(copy) is type(function)


def test_clone_of_an_op_that_uses_itself():
    op = ir.Operation.create(
        "t.op", results=[i32()], operands=[ir.Operation.create("t.x", [i32()])]
    )
    op.operands[0] = op.result
    copy = op.clone()
    assert copy.operands[0] == copy.result


def test_opview_subclass():
    class Meta(type(ir.Value)):
        pass

    class Mine(ir.OpView, metaclass=Meta):
        OPERATION_NAME = "t.mine"

    op = Mine.parse('"t.mine"() : () -> ()')
    op.note = op
    assert (type(op), Mine(op.operation), op.opview) == (Mine, op, op)
    with pytest.raises(ir.MLIRError, match="Expected a 't.mine' op, got: 't.other'"):
        Mine.parse('"t.other"() : () -> ()')
    with pytest.raises(RuntimeError, match="never initialized"):
        _ = Mine.__new__(Mine).name


def test_registered_class_is_found_in_a_search_package(tmp_path, monkeypatch):
    package = tmp_path / "their_dialects"
    package.mkdir()
    (package / "theirs.py").write_text(
        "from mlir import ir\n"
        "from mlir._mlir_libs import _mlir\n"
        "@_mlir.register_dialect\n"
        "class Dialect(ir.Dialect): DIALECT_NAMESPACE = 'theirs'\n"
        "@_mlir.register_operation(Dialect)\n"
        "class TheirOp(ir.OpView): OPERATION_NAME = 'theirs.op'\n"
    )
    (package / "broken.py").write_text("import not_installed_anywhere\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(ir._globals, "dialect_search_modules", ["mlir.dialects", "their_dialects"])
    op = ir.Operation.create("theirs.op")
    assert type(op.opview).__name__ == "TheirOp"
    with pytest.raises(RuntimeError, match="'theirs.op' is already registered"):
        ir._globals._register_operation_impl("theirs.op", type(op.opview))
    with pytest.raises(ModuleNotFoundError, match="not_installed_anywhere"):
        _ = ir.Operation.create("broken.op").opview


NESTED = '"t.a"() ({ "t.b"() ({ "t.c"() : () -> () }) : () -> () "t.d"() : () -> () }) : () -> ()'


@pytest.mark.parametrize(
    ("order", "at_b", "expected"),
    [
        ("POST_ORDER", "ADVANCE", "cbda"),
        ("PRE_ORDER", "ADVANCE", "abcd"),
        ("PRE_ORDER", "SKIP", "abd"),
        ("PRE_ORDER", "INTERRUPT", "ab"),
        ("POST_ORDER", "INTERRUPT", "cb"),
    ],
)
def test_walk(order, at_b, expected):
    seen = []

    def visit(op):
        seen.append(op)
        return ir.WalkResult[at_b if op.name == "t.b" else "ADVANCE"]

    ir.Operation.parse(NESTED).walk(visit, ir.WalkOrder[order])
    assert names(seen) == [f"t.{letter}" for letter in expected]
    assert {type(op) for op in seen} == {ir.Operation}


def test_walk_passes_exceptions_on():
    root = ir.Operation.parse(NESTED)
    with pytest.raises(ZeroDivisionError) as caught:
        root.walk(lambda _: 1 / 0)
    assert caught.traceback[-1].name == "<lambda>"
    with pytest.raises(TypeError, match="must be a WalkResult, not None"):
        root.walk(lambda _: None)


@pytest.mark.parametrize(
    ("number", "visited"), [(0, ["builtin.module", "t.op0", "t.op1"]), (1, ["builtin.module"])]
)
def test_walk_takes_the_number_of_a_result(number, visited):
    seen = []
    flat(2).operation.walk(lambda op: seen.append(op.name) or number, ir.WalkOrder.PRE_ORDER)
    assert seen == visited


def test_walk_refuses_a_number_that_no_result_has():
    with pytest.raises(ValueError, match="3 is not a valid WalkResult"):
        flat(1).operation.walk(lambda op: 3)


def test_reversed_attributes_are_named_attributes():
    op = ir.Operation.parse('"t.op"() {a = 1, b = 2} : () -> ()')
    assert [(each.name, each.attr.value) for each in reversed(op.attributes)] == [
        ("b", 2),
        ("a", 1),
    ]


def test_regions_are_iterated_by_a_region_iterator():
    assert isinstance(iter(flat(1).operation.regions), ir.RegionIterator)


@pytest.mark.parametrize("base", [ir.Module, ir.Location, ir.Operation, ir.AffineMap])
def test_a_class_without_a_constructor_can_be_subclassed_but_not_instantiated(base):
    class Helpers(base):
        pass

    with pytest.raises(TypeError, match="cannot create"):
        Helpers()
    with pytest.raises(TypeError):
        object.__new__(Helpers)


def test_attributes_are_a_mutable_mapping():
    op = ir.Operation.parse('"t.op"() {a = 1, b = 2, c = 3, d = 4} : () -> ()')
    attributes = op.attributes
    assert isinstance(attributes, collections.abc.MutableMapping)
    assert attributes.pop("b").value == 2
    assert attributes.pop("b", None) is None
    with pytest.raises(KeyError):
        attributes.pop("b")
    assert attributes.popitem()[0] == "a"
    assert list(attributes) == ["c", "d"]
    attributes.clear()
    assert len(op.attributes) == 0


def test_an_op_without_an_attribute_that_has_a_default_prints(context):
    op = ir.Module.parse("""%c = arith.constant 1.0 : f32
        %s = arith.addf %c, %c fastmath<fast> : f32""").body.operations[1]
    op.attributes.clear()
    assert "arith.addf" in str(op)
    assert "fast" not in str(op)
