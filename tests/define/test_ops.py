"""Op classes: fields, constraints, constructors and loading."""

import enum
import inspect
import io
import pickle
from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

import numpy as np
import pytest

from mlir import ir
from mlir.dialects import arith, ext, func

I32 = ir.IntegerType[32]
Num = TypeVar("Num", bound=ir.IntegerType | ir.F32Type)


class Toy(ext.Dialect, name="toy"):
    pass


class Rounding(enum.IntEnum):
    down = 1
    up = 2


class Box(Toy.Type, name="box"):
    elem: ir.IntegerType | ir.F32Type
    size: ir.IntegerAttr


class Lit(Toy.Operation, name="lit", traits=[ext.Pure]):
    """A number."""

    value: ir.IntegerAttr
    out: ext.Result[I32] = ext.infer_result()


class Twice(Toy.Operation, name="twice"):
    x: ext.Operand[Num]
    out: ext.Result[Num]


class Groups(Toy.Operation, name="groups"):
    first: ext.Operand[I32] | None
    rest: Sequence[ext.Operand]
    outs: Sequence[ext.Result[ir.F32Type]]
    last: ext.Result | None = None


class Options(Toy.Operation, name="options"):
    count: int
    label: str | None = None
    scale: float = 1.5
    rounding: Rounding = Rounding.down
    exact: ir.UnitAttr | None = None
    sizes: list[int] = ext.attribute(default_factory=lambda: [1, 2])
    narrow: ir.IntegerAttr[ir.IntegerType[8]] = ext.attribute(kw_only=True)


class Unbox(Toy.Operation, name="unbox"):
    box: ext.Operand[Box[Num, Any]]
    out: ext.Result[Num]


class Shaped(Toy.Operation, name="shaped"):
    rows: ext.Operand[ir.RankedTensorType[[Any, 4], Num]]
    element: ext.Operand[Num]
    positive: Annotated[int, lambda attribute: attribute.value > 0] = 1


@pytest.fixture
def module(context):
    Toy.load()
    made = ir.Module.create()
    with ir.InsertionPoint(made.body):
        yield made


def value_of(text):
    return ir.Operation.create("builtin.unrealized_conversion_cast", [ir.Type.parse(text)]).result


def error_of(op):
    with pytest.raises(ir.MLIRError) as raised:
        op.verify()
    return raised.value.error_diagnostics[0].message


def test_ops_print_in_generic_form_and_come_back_as_their_classes(module):
    i32 = ir.IntegerType.get_signless(32)
    twice = Twice(Lit(ir.IntegerAttr.get(i32, 4)), i32)
    assert str(module.body.operations[0]) == '%0 = "toy.lit"() {value = 4 : i32} : () -> i32'
    assert str(twice) == '%1 = "toy.twice"(%0) : (i32) -> i32'
    parsed = ir.Module.parse(str(module)).body.operations
    assert [type(op) for op in parsed] == [Lit, Twice]
    assert (parsed[1].x, parsed[0].value.value) == (parsed[0].out, 4)


def test_the_dialect_lists_its_members(context):
    assert (Toy.name, Toy.DIALECT_NAMESPACE, Toy.types) == ("toy", "toy", [Box])
    assert Toy.operations[:2] == [Lit, Twice]
    assert (Lit.OPERATION_NAME, Lit.__doc__, Lit.Adaptor.OPERATION_NAME) == (
        "toy.lit",
        "A number.",
        "toy.lit",
    )
    Toy.load()
    assert isinstance(context.dialects["toy"], Toy)
    assert context.is_dialect_loaded("toy")


def test_one_load_in_each_context(context):
    Toy.load()
    with pytest.raises(ext.DialectAlreadyLoadedError, match="already has a dialect 'toy'"):
        Toy.load()
    with ir.Context(), ir.Location.unknown():
        with pytest.raises(ValueError, match="not in a registered dialect"):
            Lit(1)
        Toy.load()
        assert Lit(1).verify()


def test_loading_needs_a_context():
    with pytest.raises(RuntimeError, match="Toy.load: a Context is needed"):
        Toy.load()


def test_a_built_in_name_is_refused(context):
    class Clash(ext.Dialect, name="math"):
        pass

    with pytest.raises(RuntimeError, match="already has a dialect 'math'"):
        Clash.load()


def test_two_contexts_can_mean_different_things_by_one_name(module):
    class Other(ext.Dialect, name="toy"):
        pass

    class Plain(Other.Operation, name="lit"):
        pass

    with ir.Context():
        Other.load()
        assert type(ir.Operation.parse('"toy.lit"() : () -> ()')) is Plain
    Lit(1)
    assert type(module.body.operations[0]) is Lit


def test_a_type_variable_has_one_value(module):
    f32 = ir.F32Type.get()
    assert Twice(value_of("f32"), f32).verify()
    assert "result #0 must be Num" in error_of(Twice(value_of("i8"), f32))
    assert "operand #0 must be Num (IntegerType or F32Type" in error_of(
        Twice(value_of("f64"), ir.F64Type.get())
    )
    assert Unbox(value_of("!toy.box<f32, 2>"), f32).verify()
    assert "but got 'f32'" in error_of(Unbox(value_of("!toy.box<i1, 2>"), f32))


def test_shapes_elements_and_predicates(module):
    assert Shaped(value_of("tensor<?x4xf32>"), value_of("f32")).verify()
    for rows in ("tensor<4x3xf32>", "tensor<4xf32>", "memref<2x4xf32>", "tensor<2x4xf64>"):
        assert "operand #0" in error_of(Shaped(value_of(rows), value_of("f32")))
    assert "operand #1" in error_of(Shaped(value_of("tensor<2x4xi8>"), value_of("f32")))
    assert "'positive'" in error_of(Shaped(value_of("tensor<2x4xi8>"), value_of("i8"), positive=0))


def test_optional_and_variadic_fields(module):
    one, f32 = Lit(1), ir.F32Type.get()
    op = Groups(None, [one, one], [f32])
    assert (op.first, list(op.rest), len(op.outs), op.last) == (None, [one.out] * 2, 1, None)
    assert "operandSegmentSizes = array<i32: 0, 2>, resultSegmentSizes = array<i32: 1, 0>" in str(
        op
    )
    full = Groups(one, [], [], last=f32)
    assert (full.first, full.last.type) == (one.out, f32)
    assert module.operation.verify()
    full.attributes["operandSegmentSizes"] = ir.DenseI32ArrayAttr.get([2, -1])
    assert "operandSegmentSizes" in error_of(full)


def test_python_values_and_defaults(module):
    op = Options(3, narrow=-1)
    assert str(op) == (
        '"toy.options"() {count = 3 : i64, narrow = -1 : i8, rounding = 1 : i64, '
        "scale = 1.500000e+00 : f64, sizes = [1, 2]} : () -> ()"
    )
    assert (op.label, op.exact) == (None, False)
    op = Options(3, label="a", scale=2, rounding="up", exact=True, sizes=[], narrow=1)
    assert (op.label.value, op.scale.value, op.rounding.value, op.exact) == (
        "a",
        2.0,
        Rounding.up,
        True,
    )
    parsed = ir.Operation.parse(
        '"toy.options"() {count = 1, narrow = 1 : i8, sizes = []} : () -> ()'
    )
    assert parsed.scale.value == 1.5


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({}, TypeError, "missing required keyword argument 'narrow'"),
        ({"narrow": 300}, ValueError, "narrow.*300"),
        ({"narrow": 1, "rounding": 7}, ValueError, "rounding: the enum has down, up, not 7"),
        ({"narrow": 1, "label": 5}, TypeError, "label"),
        ({"narrow": object()}, TypeError, "narrow"),
    ],
)
def test_bad_arguments_build_nothing(module, keywords, error, message):
    with pytest.raises(error, match=message):
        Options(1, **keywords)
    assert len(module.body.operations) == 0


def test_the_signature_follows_the_fields():
    parameters = inspect.signature(Options).parameters
    assert list(parameters)[:2] == ["count", "narrow"]
    assert parameters["narrow"].kind == inspect.Parameter.KEYWORD_ONLY
    assert (parameters["narrow"].default, parameters["label"].default) == (
        inspect.Parameter.empty,
        None,
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('"toy.lit"() : () -> i32', "requires attribute 'value'"),
        (
            '"toy.lit"() {value = "a"} : () -> i32',
            "'value' failed to satisfy constraint: IntegerAttr",
        ),
        (
            '"toy.lit"() {value = 1} : () -> i8',
            r"result #0 must be IntegerType\[32\], but got 'i8'",
        ),
        ('"toy.lit"() {value = 1} : () -> ()', "expected 1 result, but found 0"),
        ('"toy.lit"() ({}) {value = 1} : () -> i32', "expected 0 regions, but found 1"),
        ("toy.lit 1", "has no custom assembly form"),
        ('"toy.nothing"() : () -> ()', "unregistered operation 'toy.nothing'"),
    ],
)
def test_the_parser_verifies(module, text, message):
    with pytest.raises(ir.MLIRError, match=message):
        ir.Module.parse(text)


def test_text_bytecode_and_pickles(module):
    Unbox(value_of("!toy.box<i32, 2>"), ir.IntegerType.get_signless(32))
    Options(3, label="é", narrow=1)
    file = io.BytesIO()
    module.operation.write_bytecode(file)
    for again in (ir.Module.parse(file.getvalue()), pickle.loads(pickle.dumps(module))):
        assert str(again) == str(module)
        assert type(again.body.operations[1]) is Unbox


def test_mixins_subclasses_and_constructors_of_ones_own(context):
    class Own(ext.Dialect, name="own"):
        pass

    class Binary(ext.Operation, traits=[ext.Commutative]):
        lhs: ext.Operand[Num]
        rhs: ext.Operand[Num]

    class Add(Binary, dialect=Own, name="add"):
        out: ext.Result[Num] = ext.infer_result()

    class Double(Binary, Own.Operation, name="double"):
        def __init__(self, x, *, loc=None, ip=None):
            super().__init__(x, x, loc=loc, ip=ip)

    class LoudAdd(Add):
        pass

    Own.load()
    assert Own.operations == [Add, Double]
    one = arith.constant(ir.F32Type.get(), 1.0)
    assert LoudAdd(one, one).name == "own.add"
    assert Add(one, one).out.type == one.type
    assert list(Double(one).operands) == [one, one]
    assert Add.has_trait(ext.Commutative)
    assert arith.AddIOp.has_trait(ext.Commutative)
    assert not func.CallOp.has_trait(ext.Commutative)


def test_annotations_that_are_text(context):
    class Own(ext.Dialect, name="own"):
        pass

    class Token(Own.Type, name="token"):
        pass

    class Start(Own.Operation, name="start"):
        out: "ext.Result[Token]" = ext.infer_result()

    Own.load()
    assert str(Start().out.type) == "!own.token"


def test_successors_and_variadic_regions(context):
    class Own(ext.Dialect, name="own"):
        pass

    class Jump(Own.Operation, name="jump", traits=[ir.IsTerminatorTrait]):
        first: ext.Successor
        others: Sequence[ext.Successor]

    class Cases(Own.Operation, name="cases"):
        default: ext.Region
        cases: Sequence[ext.Region]

    Own.load()
    op = Cases(2)
    entry, target = op.default.blocks.append(), op.default.blocks.append()
    for block in (entry, target):
        Jump(target, [target], ip=ir.InsertionPoint(block))
    assert (len(op.cases), len(entry.operations[0].successors)) == (2, 2)
    assert op.verify()


def test_inference_as_a_method(context):
    class Own(ext.Dialect, name="own"):
        pass

    class Widen(
        Own.Operation, name="widen", assembly_format="$x `by` $factor attr-dict `:` type($x)"
    ):
        x: ext.Operand[ir.IntegerType]
        factor: int
        out: ext.Result

        def infer_result_types(self):
            return ir.IntegerType.get_signless(self.x.type.width * self.factor.value)

    Own.load()
    module = ir.Module.parse("%0 = arith.constant 1 : i8\n%1 = own.widen %0 by 4 : i8")
    constant, widen = module.body.operations
    assert (str(widen.out.type), str(Widen(constant, 2).out.type)) == ("i32", "i16")
    assert "inferred type(s) 'i16' are incompatible" in error_of(
        Widen(constant, 2, out=ir.F32Type.get())
    )
    factor = ir.DictAttr.get({"factor": ir.Attribute.parse("8")})
    inferred = ir.InferTypeOpInterface(Widen).inferReturnTypes([constant.result], factor)
    assert list(map(str, inferred)) == ["i64"]


@pytest.mark.parametrize(
    ("annotation", "default", "error", "message"),
    [
        (ext.Operand[I32], 5, TypeError, "must be None or a specifier"),
        (ext.Operand[I32], None, ValueError, "only what is optional"),
        (
            ext.Operand[I32],
            ext.infer_result(),
            TypeError,
            "is an operand, but is specified as result",
        ),
        (ext.Result[ir.IntegerType], ext.infer_result(), TypeError, "nothing gives its type"),
        (ext.Result[I32] | None, ext.infer_result(), ValueError, "optional or variadic"),
        (ext.Operand[ir.StringAttr], ..., TypeError, "is an attribute, where a type is needed"),
        (ext.Region | None, ..., ValueError, "a region cannot be optional"),
        (dict, ..., TypeError, "is not a constraint"),
        (Box[I32, Any, Any], ..., TypeError, "Box has 2 parameters, not 3"),
    ],
)
def test_a_bad_field_is_an_error_at_definition(annotation, default, error, message):
    class Own(ext.Dialect, name="own"):
        pass

    members = {"__annotations__": {"x": annotation}} | ({} if default is ... else {"x": default})
    with pytest.raises(error, match=f"Bad.x: .*{message}"):
        type("Bad", (Own.Operation,), members, name="bad")
    assert Own.operations == []


def test_a_name_needs_exactly_one_dialect():
    class Own(ext.Dialect, name="own"):
        pass

    with pytest.raises(RuntimeError, match="needs a dialect"):
        type("Bad", (ext.Operation,), {}, name="bad")
    with pytest.raises(RuntimeError, match="cannot belong to 2 dialects"):
        type("Bad", (Toy.Operation,), {}, name="bad", dialect=Own)


def test_a_load_that_fails_changes_nothing(context):
    class Own(ext.Dialect, name="own"):
        pass

    class Wide(Own.Operation, name="wide"):
        out: ext.Result[ir.IntegerType[-1]]

    with pytest.raises((TypeError, ValueError)):
        Own.load()
    assert not context.is_dialect_loaded("own")
    Own.operations.remove(Wide)
    Own.load()


def test_ops_from_before_the_load_stay_usable(loose_context):
    module = ir.Module.parse('%0 = "toy.lit"() {value = 1} : () -> i32')
    Toy.load()
    assert "toy.lit" in str(module)
    assert type(ir.Module.parse(str(module)).body.operations[0]) is Lit


@pytest.mark.parametrize("base", [ir.MemoryEffectsOpInterface, ir.DynamicOpTrait])
def test_a_trait_without_its_method_stops_the_load_in_time(context, base):
    class Own(ext.Dialect, name="own"):
        pass

    class Lacking(base):
        pass

    class One(Own.Operation, name="one", traits=[Lacking]):
        pass

    with pytest.raises(TypeError, match="One: Lacking needs a static method"):
        Own.load()
    assert not context.is_dialect_loaded("own")
    with pytest.raises(TypeError, match="Two: traits must be a list"):

        class Two(Own.Operation, name="two", traits=ext.Pure):
            pass


def test_the_generic_form_takes_names_that_are_no_keywords(context):
    class Own(ext.Dialect, name="own$"):
        pass

    class ReadOnly(Own.Operation, name="read-only"):
        pass

    Own.load()
    assert isinstance(ir.Module.parse(str(ReadOnly())).body.operations[0], ReadOnly)


@pytest.mark.parametrize(
    ("constraint", "value", "expected"),
    [
        (ir.DenseElementsAttr, np.arange(3), "dense<[0, 1, 2]> : tensor<3xi64>"),
        (ir.DenseElementsAttr, np.array(3), "dense<3> : tensor<i64>"),
        (int, np.array(3), "3"),
        (bool, np.True_, "true"),
        (ir.Attribute, [np.float32(0.5), np.int8(2), np.str_("a")], '[0.5, 2, "a"]'),
        (ir.DictAttr, {"a": 1, "b": {"c": "d"}}, '{a = 1, b = {c = "d"}}'),
    ],
)
def test_numpy_values_and_dicts_as_attributes(context, constraint, value, expected):
    class Own(ext.Dialect, name="own"):
        pass

    class Holder(Own.Operation, name="holder"):
        x: constraint

    with pytest.raises(ValueError, match="load its dialect"):
        Holder(value)
    Own.load()
    assert Holder(value).x == ir.Attribute.parse(expected)
    for wrong in ({"a": object()}, {1: 2}):
        with pytest.raises(TypeError, match="own.holder: x: "):
            Holder(wrong)


def test_inference_that_returns_no_type(context):
    class Own(ext.Dialect, name="own"):
        pass

    class Make(Own.Operation, name="make"):
        out: ext.Result

        def infer_result_types(self):
            return ir.TypeAttr.get(ir.IndexType.get())

    Own.load()
    with pytest.raises(TypeError, match="must be a Type or a list of them, not .*TypeAttr"):
        Make()
