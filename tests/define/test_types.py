"""Type and attribute classes."""

import enum
import pickle

import pytest

from mlir import ir
from mlir.dialects import ext, irdl


class Toy(ext.Dialect, name="toy"):
    pass


class Access(enum.Flag):
    read = 1
    write = 2


class Box(Toy.Type, name="box"):
    elem: ir.IntegerType | ir.F32Type
    size: ir.IntegerAttr


class Token(Toy.Type, name="tok"):
    pass


class Pair(Toy.Attribute, name="pair"):
    first: ir.IntegerAttr
    second: ir.StringAttr


class Grid(Toy.Type, name="grid", assembly_format="`<` $sizes `of` $elem (`,` $access^)? `>`"):
    sizes: list[int]
    elem: ir.Type
    access: Access = Access.read

    def verify_invariants(self):
        return len(self.sizes) < 3


class Options(Toy.Attribute, name="options"):
    level: int = 2
    note: str | None = None


class Holder(Toy.Attribute, name="holder"):
    held: ext.Attribute


@pytest.fixture(autouse=True)
def loaded(context):
    Toy.load()


@pytest.mark.parametrize(
    ("text", "cls"),
    [
        ("!toy.box<i32, 4 : i32>", Box),
        ("!toy.tok", Token),
        ('#toy.pair<1 : i32, "s">', Pair),
        ("!toy.grid<[2, -3] of !toy.tok>", Grid),
        ("!toy.grid<[] of f32, read|write>", Grid),
        ("#toy.options", Options),
        ('#toy.options<level = 3, note = "a">', Options),
        ('#toy.options<note = "a">', Options),
        ("#toy.holder<#toy.holder<unit>>", Holder),
    ],
)
def test_text_and_pickles(text, cls):
    parsed = (ir.Type if text[0] == "!" else ir.Attribute).parse(text)
    assert (type(parsed), str(parsed), repr(parsed)) == (cls, text, f"{cls.__name__}({text})")
    assert pickle.loads(pickle.dumps(parsed)) == parsed


def test_get_and_parameters():
    i32 = ir.IntegerType.get_signless(32)
    box = Box.get(i32, ir.IntegerAttr.get(i32, 4))
    assert (box.elem.value, box.size.value, box.params) == (i32, 4, [box.elem, box.size])
    assert (Box.type_name, box.type_name, Pair.attr_name) == ("toy.box", "toy.box", "toy.pair")
    assert isinstance(box, ir.DynamicType)
    assert box.typeid == Box.static_typeid == ir.DynamicType.lookup_typeid("toy.box")
    assert ir.DynamicType.get("toy.box", box.params) == box
    assert str(Grid.get([1], elem=i32, access=Access.write)) == "!toy.grid<[1] of i32, write>"
    assert (Options.get().level.value, Options.get().note) == (2, None)
    assert str(ir.MemRefType.get([2], Token.get())) == "memref<2x!toy.tok>"


def test_get_checks():
    f64 = ir.F64Type.get()
    with pytest.raises(TypeError, match="Box.get: missing the parameter 'size'"):
        Box.get(f64)
    with pytest.raises(TypeError, match="takes 2 parameters, but was given 3"):
        Box.get(f64, 1, 2)
    with pytest.raises(
        ir.MLIRError, match="'elem' of toy.box must be IntegerType or F32Type, but got f64"
    ):
        Box.get(f64, 1)
    with pytest.raises(ir.MLIRError, match="the verifier of toy.grid rejected"):
        Grid.get([1, 2, 3], f64)
    with pytest.raises(ValueError, match="another context"):
        Box.get(ir.F32Type.get(), ir.Attribute.parse("1", ir.Context()))
    with pytest.raises(ValueError, match="Cannot cast"):
        Box(Token.get())
    with ir.Context(), pytest.raises(ValueError, match="no dialect 'toy' .* load it first"):
        Token.get()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("!toy.box<f64, 1>", "must be IntegerType or F32Type"),
        ("!toy.box<i32>", "expected ','"),
        ("!toy.grid<[1, 2, 3] of f32>", "verifier of toy.grid"),
        ("!toy.grid<[1] of f32, run>", "expected one of: read, write"),
        ("!toy.grid<[99999999999999999999] of f32>", "does not fit 'i64'"),
        ("!toy.nothing", "expected dynamic type"),
    ],
)
def test_the_parser_checks(text, message):
    with pytest.raises(ir.MLIRError, match=message):
        ir.Type.parse(text)


def test_parameters_are_seen_by_what_walks_attributes():
    module = ir.Module.parse(
        "func.func private @a()\nfunc.func private @b() attributes {x = #toy.holder<@a>}"
    )
    ir.SymbolTable.replace_all_symbol_uses("a", "c", module.operation)
    assert "#toy.holder<@c>" in str(module)
    nested = ir.UnitAttr.get()
    with pytest.raises(ValueError, match="levels deep"):
        for _ in range(600):
            nested = Holder.get(nested)


def test_a_value_caster_holds_in_every_context():
    class Own(ext.Dialect, name="own"):
        pass

    class Handle(Own.Type, name="handle"):
        pass

    @ir.register_value_caster(Handle.static_typeid)
    class HandleValue(ir.Value):
        pass

    with ir.Context():
        Own.load()
        op = ir.Operation.parse("builtin.unrealized_conversion_cast to !own.handle")
        assert type(op.result) is HandleValue


def test_the_base_classes_serve_irdl():
    irdl.load_dialects(
        ir.Module.parse(
            "irdl.dialect @d { irdl.type @t { %0 = irdl.any\n irdl.parameters(p: %0) } }"
        )
    )
    made = ir.DynamicType.get("d.t", [ir.UnitAttr.get()])
    assert (type(made), str(made), made.type_name) == (ir.DynamicType, "!d.t<unit>", "d.t")
    assert made.params == [ir.UnitAttr.get()]
    for name in ("nodot", "d.other", "arith.x"):
        with pytest.raises(ValueError, match="full_name|has no"):
            ir.DynamicType.get(name, [])


def test_a_parameter_can_be_called_typeid_or_cls(context):
    class Own(ext.Dialect, name="own"):
        pass

    class Tagged(Own.Type, name="tagged"):
        typeid: int
        cls: int = 0

    Own.load()
    assert Tagged(Tagged.get(3)).typeid.value == 3
    assert Tagged.get(3, cls=4).cls.value == 4
    with pytest.raises(ValueError, match="Cannot cast"):
        Tagged(ir.IndexType.get())


def test_a_verifier_that_raises_has_not_rejected(context, capfd):
    class Own(ext.Dialect, name="own"):
        pass

    class Broken(Own.Type, name="broken"):
        def verify_invariants(self):
            return 1 / 0

    Own.load()
    with pytest.raises(ZeroDivisionError):
        Broken.get()
    assert not capfd.readouterr().err


@pytest.mark.parametrize("as_attribute", [False, True])
def test_a_base_without_a_name_accepts_only_its_subclasses(context, as_attribute):
    class Lang(ext.Dialect, name="lang"):
        pass

    class Number(Lang.Type):
        pass

    def op_taking(name, base):
        class Op(Lang.Operation, name=name):
            part: base if as_attribute else ext.Result[base]

        return Op

    ops = [op_taking(*each) for each in (("a", Number), ("b", Lang.Type), ("c", ext.Type))]

    class Whole(Number, name="whole"):
        pass

    class Text(Lang.Type, name="text"):
        pass

    def accepts(op, type_):
        try:
            return op(type_).verify()
        except ir.MLIRError:
            return False

    Lang.load()
    types = Whole.get(), Text.get(), ir.F32Type.get()
    assert [[accepts(op, each) for each in types] for op in ops] == [
        [True, False, False],
        [True, True, False],
        [True, True, True],
    ]


@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        (ext.Operand[ir.IndexType, ir.F32Type], "takes one constraint"),
        (ext.Operand[ir.RankedTensorType[4, ir.FloatType]], "shape in .* must be a list"),
    ],
)
def test_a_malformed_subscript_is_explained(annotation, message):
    class Lang(ext.Dialect, name="lang"):
        pass

    with pytest.raises(TypeError, match=f"Op.x: .*{message}"):

        class Op(Lang.Operation, name="op"):
            x: annotation
