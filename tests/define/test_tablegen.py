"""Dialects from .td files, and from the modules that mlir-pygen writes."""

import importlib
import io
import pickle
import runpy
import subprocess
import sys
import types
from pathlib import Path

import pytest

from mlir import ir
from mlir.dialects import arith, ext
from mlir.passmanager import PassManager
from ods_support import PYGEN

HERE = Path(__file__).parent
SHAPES = HERE / "Shapes.td"
PROGRAM = """\
module {
  shapes.func @measure(%arg0: !shapes.polygon<3, f32>) -> f32 attributes {sym_visibility_note} {
    %0 = shapes.area %arg0 : <3, f32>
    shapes.return %0 : f32
  }
  shapes.func @main(%arg0: memref<8x8xi8>, %arg1: index, %arg2: !shapes.polygon<5, f64, true>) -> f32 {
    %0 = shapes.make #shapes.regular<2> : !shapes.polygon<3, f32>
    shapes.draw solid %arg0[] : memref<8x8xi8>
    shapes.draw "two-tone" %arg0[%arg1, %arg1] within %arg2 : !shapes.polygon<5, f64, true> edges<top|left> pen<label = "é", width = 5.000000e-01[1, 2]> layer -2 {copies = 2 : i32} : memref<8x8xi8>
    %1 = shapes.call @measure(%0) : (!shapes.polygon<3, f32>) -> f32
    shapes.return %1 : f32
  }
}
""".replace("é", "\\C3\\A9")  # noqa: E501
HEAD = """
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
def D : Dialect { let name = "d"; }
"""


@pytest.fixture
def shapes(context):
    return ext.load_td(SHAPES)


@pytest.fixture
def load(context, tmp_path):
    """Loads definitions, whose first is on line 6."""

    def load(text, **keywords):
        (tmp_path / "D.td").write_text(HEAD + text)
        return ext.load_td(tmp_path / "D.td", **keywords)

    return load


def accepts(text):
    try:
        return bool(ir.Module.parse(text))
    except ir.MLIRError:
        return False


def test_text_generic_form_and_bytecode(shapes):
    module = ir.Module.parse(PROGRAM)
    assert str(module) == PROGRAM
    generic = module.operation.get_asm(print_generic_op_form=True)
    assert (
        "<{copies = 1 : i32, edges = #shapes.edges<none>, fill = 0 : i32, layer = 0 : i64, operandS"
        in generic
    )
    assert str(ir.Module.parse(generic)) == PROGRAM
    for version in (1, 5, 6):
        file = io.BytesIO()
        module.operation.write_bytecode(file, desired_version=version)
        assert str(ir.Module.parse(file.getvalue())) == PROGRAM


def test_the_namespace_builds(shapes):
    triangle = shapes.PolygonType.get(3, ir.F32Type.get())
    canvas = ir.Operation.parse("memref.alloc() : memref<2xi8>").result
    made = shapes.make(shapes.RegularAttr.get(triangle, 2))
    assert (made.type, str(shapes.area(made).type), triangle.sides.value) == (triangle, "f32", 3)
    pen = shapes.PenAttr.get("a", 1, dashes=[4])
    op = shapes.DrawOp(
        shapes.Fill.twoTone,
        canvas,
        [],
        None,
        edges=shapes.Edges.top | shapes.Edges.left,
        pen=pen,
        copies=3,
    )
    assert (str(op.edges), op.pen, op.copies.value, op.layer.value) == (
        "#shapes.edges<top|left>",
        pen,
        3,
        0,
    )
    op.edges = "left"
    assert str(op.edges) == "#shapes.edges<left>"
    assert [
        (each.effect, each.value) for each in ir.MemoryEffectsOpInterface(op).get_effects()
    ] == [(ir.MemoryEffect.Write, canvas)]
    assert type(ir.Module.parse(PROGRAM).body.operations[0]) is shapes.FuncOp
    assert shapes.DrawOpAdaptor.OPERATION_NAME == "shapes.draw"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("polygon<3, f32>", "polygon<4, f32>", "expects different type"),
        ("<3, f32>", "<4, f32>", "operand #0 must be a triangle"),
        ("<5, f64, true>", "<5, i8>", "'unit' of shapes.polygon must be floating-point"),
        ("<5, f64, true>", "<-5, f64>", "does not fit 'ui32'"),
        (
            "copies = 2",
            "copies = 0",
            "'copies' failed to satisfy constraint: .* whose value is positive",
        ),
        ("xi8>", "xi16>", "must be memref of 8-bit signless integer values"),
        ("solid", "hollow", "expected one of: solid, two-tone"),
        (", width = 5.000000e-01", "", "missing required parameter: width"),
        (
            "    shapes.return %1 : f32",
            '"shapes.group"() <{depth = 1}> ({}) : () -> ()\nshapes.return',
            "region with 1 blocks",
        ),
        (
            "module {",
            "module { scf.execute_region { shapes.return }",
            "expects parent op to be one of 'shapes.func, func.func'",
        ),
    ],
)
def test_constraints(shapes, old, new, message):
    with pytest.raises(ir.MLIRError, match=message):
        ir.Module.parse(PROGRAM.replace(old, new))


class AreaOp:
    def verify_invariants(self):
        return not self.shape.type.open.value

    def fold(self, shape):
        return None if shape is None else float(shape.radius.value**2)


class GroupOp:
    assembly_format = "`depth` $depth $body attr-dict"
    traits = (ir.NoTerminatorTrait,)


def test_what_is_hand_written_can_be_supplied(context):
    shapes = ext.load_td(SHAPES, implementations=[AreaOp, GroupOp])
    assert shapes.Dialect.unimplemented == {"FuncOp": ["assembly_format"], "MakeOp": ["fold"]}
    assert not accepts(PROGRAM.replace("3, f32>", "3, f32, true>"))
    assert accepts("shapes.group depth 2 { %0 = arith.constant 1 }")
    module = ir.Module.parse(PROGRAM)
    PassManager.parse("builtin.module(inline)").run(module.operation)
    assert (
        arith.ConstantOp(ir.F32Type.get(), 4.0).value
        == module.body.operations[1].body.blocks[0].operations[0].value
    )
    with ir.Context(), pytest.raises(ValueError, match="no class dict"):
        ext.load_td(SHAPES, implementations=[dict])


def test_one_namespace_serves_many_contexts(shapes):
    with ir.Context():
        shapes.Dialect.load()
        assert type(ir.Module.parse(PROGRAM).body.operations[0]) is shapes.FuncOp
    with pytest.raises(ext.DialectAlreadyLoadedError):
        ext.load_td(SHAPES)


def test_empty_braces_as_a_default(load):
    load("""include "mlir/IR/EnumAttr.td"
      def Flags : I32BitEnum<"Flags", "", [I32BitEnumCaseNone<"none">, I32BitEnumCaseBit<"on", 0>]>;
      def FlagsAttr : EnumAttr<D, Flags, "flags"> { let assemblyFormat = "`<` $value `>`"; }
      def AOp : Op<D, "a"> {
        let arguments = (ins DefaultValuedAttr<FlagsAttr, "{}">:$flags);
        let assemblyFormat = "attr-dict";
      }
      def BType : TypeDef<D, "B"> {
        let mnemonic = "b";
        let parameters = (ins DefaultValuedParameter<"int", "{}">:$size,
                              DefaultValuedParameter<"std::string", "{}">:$name);
        let assemblyFormat = "(`<` struct(params)^ `>`)?";
      }""")
    plain, spelt = ir.Module.parse("d.a d.a {flags = #d.flags<none>}").body
    assert str(plain.flags) == "#d.flags<none>"
    assert str(spelt) == "d.a"
    assert ir.Type.parse('!d.b<size = 0, name = "">') == ir.Type.parse("!d.b")


@pytest.mark.parametrize(
    ("kind", "type_", "is_large"),
    [("UI8Attr", "ui8", True), ("I8Attr", "i8", True), ("SI8Attr", "si8", False)],
)
def test_an_accessor_has_the_sign_that_it_has_in_cpp(load, kind, type_, is_large):
    load(f"""def AOp : Op<D, "a", [PredOpTrait<"it is large", CPred<"getN() > 100">>]> {{
      let arguments = (ins {kind}:$n); }}""")
    all_ones = 255 if type_ == "ui8" else -1
    assert accepts(f'"d.a"() <{{n = {all_ones} : {type_}}}> : () -> ()') == is_large


OWN_CPP = """\
def Even : Type<CPred<"isEven($_self)">, "an even width">;
def Long : AttrConstraint<CPred<"for (;;) {}">>;
def AOp : Op<D, "a", [PredOpTrait<"all is well", CPred<"::d::isWell($_op, $x.getType())">>]> {
  let arguments = (ins TensorOf<[Even]>:$x, ConfinedAttr<StrAttr, [Long]>:$name);
  let assemblyFormat = "$x custom<Shout>($name) attr-dict `:` type($x)";
}"""


def test_other_cpp_is_refused_by_name_and_place(load, context):
    with pytest.raises(ext.MissingPredicatesError) as raised:
        load(OWN_CPP)
    found = [(each.name, each.where, each.needed_by) for each in raised.value.missing]
    assert found == [
        ("Even", "D.td:6", "d.a"),
        ("Long", "D.td:7", "d.a"),
        ("isWell", "D.td:8", "d.a"),
        ("Shout", "D.td:8", "d.a"),
    ]
    assert "D.td:6: 'Even', for d.a: it needs the C++ function isEven" in str(raised.value)
    assert not context.is_dialect_loaded("d")


@pytest.mark.parametrize("even", ["Even", "isEven"])
def test_other_cpp_comes_from_predicates(load, even):
    predicates = {
        even: lambda type_: type_.width % 2 == 0,
        "Long": lambda name: len(name.value) > 2,
        "isWell": lambda op, type_: op.name.value != "ill" and type_.rank == 1,
        "parseShout": lambda parser: parser.keyword().lower(),
        "printShout": lambda printer, name: printer.write(name.value.upper()),
    }
    load(OWN_CPP, predicates=predicates)

    def use(name, type_):
        return f"%0 = tensor.empty() : tensor<{type_}>\nd.a %0 {name} : tensor<{type_}>"

    assert "d.a %0 ABC :" in str(ir.Module.parse(use("abc", "2xi4")))
    assert not any(
        accepts(use(*bad))
        for bad in [("abc", "2xi3"), ("ab", "2xi4"), ("ill", "2xi4"), ("abc", "i4")]
    )
    with pytest.raises(AttributeError, match="width"):
        ir.Module.parse(use("abc", "2xindex"))


def test_a_trait_in_cpp_is_not_dropped_silently(load):
    text = 'def Odd : NativeOpTrait<"Odd">;\ndef AOp : Op<D, "a", [Odd]>;'
    with pytest.raises(ext.UnknownTraitWarning, match="D.td:6: the trait Odd of d.a"):
        load(text)
    load(text, predicates={"Odd": lambda op: "odd" in op.attributes})
    assert (accepts('"d.a"() : () -> ()'), accepts('"d.a"() {odd} : () -> ()')) == (False, True)


def test_inference_in_cpp_that_a_format_needs(load):
    text = """def AOp : Op<D, "a", [DeclareOpInterfaceMethods<InferTypeOpInterface>]> {
      let results = (outs AnyType);
      let assemblyFormat = "attr-dict";
    }"""
    with pytest.raises(ext.MissingPredicatesError, match="'AOp.infer_result_types'"):
        load(text)
    d = load(text, predicates={"AOp.infer_result_types": lambda op: ir.IndexType.get()})
    assert d.a().type == ir.Operation.parse("d.a").result.type == ir.IndexType.get()


@pytest.mark.parametrize(
    ("constraint", "good", "bad"),
    [
        ("AnyTypeOf<[I8, SI16, UI32, BF16]>", "si16", "i16"),
        ("Complex<F32>", "complex<f32>", "complex<f64>"),
        ("VectorOfLengthAndType<[4], [F32]>", "vector<2x2xf32>", "vector<3xf32>"),
        ("FixedVectorOfShapeAndType<[2, 3], I8>", "vector<2x3xi8>", "vector<3x2xi8>"),
        (
            "VectorWithTrailingDimScalableOfSizeAndType<[4], [I8]>",
            "vector<2x[4]xi8>",
            "vector<[2]x[4]xi8>",
        ),
        ("2DTensorOf<[AnyFloat]>", "tensor<?x2xf16>", "tensor<*xf16>"),
        ("StaticShapeMemRefOf<[I1]>", "memref<2xi1>", "memref<?xi1>"),
        (
            "AnyStridedMemRefOfRank<1>",
            "memref<2xi1, strided<[2]>>",
            "memref<4xi1, affine_map<(i) -> (i mod 2)>>",
        ),
        ("NestedTupleOf<[I32]>", "tuple<i32, tuple<i32>>", "tuple<i32, tuple<f32>>"),
        ("SignlessIntegerOrIndexLike", "vector<2xindex>", "memref<2xindex>"),
    ],
)
def test_the_library_of_type_constraints(load, constraint, good, bad):
    load(f'def AOp : Op<D, "a"> {{ let results = (outs {constraint}); }}')
    assert [accepts(f'"d.a"() : () -> ({each})') for each in (good, bad, "none")] == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(
    ("constraint", "good", "bad"),
    [
        ("ConfinedAttr<I8Attr, [IntMinValue<-2>, IntMaxValue<3>]>", "-2 : i8", "4 : i8"),
        ("IntValidAlignment<I64Attr>", "16", "12"),
        ("ConfinedAttr<I64Attr, [IntIsOneOf<[1, 3]>]>", "3", "2"),
        (
            "ConfinedAttr<I64ArrayAttr, [ArrayMinCount<2>, IntArrayNthElemEq<1, 5>]>",
            "[1, 5]",
            "[5]",
        ),
        (
            "ConfinedAttr<DenseI32ArrayAttr, [DenseArrayStrictlySorted<DenseI32ArrayAttr>]>",
            "array<i32: 1, 2>",
            "array<i32: 1, 1>",
        ),
        (
            "ConfinedAttr<DenseF32ArrayAttr, [DenseArrayStrictlyPositive<DenseF32ArrayAttr>]>",
            "array<f32: 0.5>",
            "array<f32: 0.0>",
        ),
        ("RankedI32ElementsAttr<[2]>", "dense<1> : tensor<2xi32>", "dense<1> : tensor<3xi32>"),
        ("TypeAttrOf<AnyFloat>", "f16", "i1"),
        ('TypedArrayAttrBase<FlatSymbolRefAttr, "">', "[@a]", "[@a::@b]"),
        ('ConfinedAttr<StrAttr, [ConstantStrAttr<StrAttr, "x">]>', '"x"', '"y"'),
        ("AnyAttrOf<[BoolAttr, F32Attr]>", "1.0 : f32", "1.0"),
    ],
)
def test_the_library_of_attribute_constraints(load, constraint, good, bad):
    load(f'def AOp : Op<D, "a"> {{ let arguments = (ins {constraint}:$x); }}')
    assert [accepts(f'"d.a"() <{{x = {each}}}> : () -> ()') for each in (good, bad, "unit")] == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(
    ("trait", "good", "bad"),
    [
        ('AllRanksMatch<["a", "b"]>', "tensor<2xi1>, vector<3xf32>", "tensor<2xi1>, i1"),
        (
            'AllElementCountsMatch<["a", "b"]>',
            "tensor<2x2xi1>, vector<4xf32>",
            "tensor<?xi1>, tensor<?xi1>",
        ),
        ('ElementTypeIs<"b", F32>', "i1, tensor<f32>", "i1, f32"),
        ('PredOpTrait<"", TCopVTEtAreSameAt<[0, 1]>>', "tensor<i1>, i1", "tensor<i1>, i8"),
    ],
)
def test_the_library_of_traits(load, trait, good, bad):
    load(f'def AOp : Op<D, "a", [{trait}]> {{ let arguments = (ins AnyType:$a, AnyType:$b); }}')
    use = '%0:2 = builtin.unrealized_conversion_cast to {0}\n"d.a"(%0#0, %0#1) : ({0}) -> ()'
    assert [accepts(use.format(each)) for each in (good, bad)] == [True, False]


def test_bad_files(load, tmp_path):
    with pytest.raises(FileNotFoundError):
        ext.load_td(tmp_path / "None.td")
    with pytest.raises(ValueError, match=r"(?s)load_td: .*D.td:6:.*Nothing"):
        load("def A : Nothing;")
    with pytest.raises(ValueError, match="no dialect is called 'e'; found d"):
        load("", dialect="e")
    with pytest.raises(ValueError, match="choose one of d, e"):
        load('def E : Dialect { let name = "e"; }')
    with pytest.raises(ValueError, match=r"D.td:6: d.a: assembly_format: there is no field 'x'"):
        load('def AOp : Op<D, "a"> { let assemblyFormat = "$x attr-dict"; }')
    with pytest.raises(ValueError, match="D.td:6:.*another op is called 'd.a' too"):
        load('def AOp : Op<D, "a">; def BOp : Op<D, "a">;')
    with pytest.raises(TypeError, match="must map names to functions"):
        load("", predicates={"a": 1})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_an_editor_saves_it(context, tmp_path, encoding):
    path = tmp_path / "-é dir" / "Shapes.td"
    path.parent.mkdir()
    path.write_text(SHAPES.read_text(), encoding, newline="\r\n")
    ext.load_td(path)
    assert str(ir.Module.parse(PROGRAM)) == PROGRAM


ACCENTED = f'{HEAD} def AOp : Op<D, "a"> {{ let summary = "Größe à 5 €"; }}'


def test_accents_in_a_string(context, tmp_path):
    (tmp_path / "D.td").write_text(ACCENTED, "utf-8")
    assert ext.load_td(tmp_path / "D.td").AOp.__doc__.strip() == "Größe à 5 €"


def test_a_string_must_be_utf8_but_a_comment_need_not(context, tmp_path):
    path = tmp_path / "D.td"
    path.write_text(ACCENTED, "cp1252")
    with pytest.raises(ValueError, match=r"D.td:6:.*'summary' of AOp is not valid UTF-8"):
        ext.load_td(path)
    path.write_text(f'{HEAD} def AOp : Op<D, "a">; // Größe\n', "cp1252")
    assert ext.load_td(path).AOp.OPERATION_NAME == "d.a"


def test_a_generated_module_needs_no_td_file(context, tmp_path, monkeypatch):
    subprocess.run([PYGEN, SHAPES, "-o", tmp_path], check=True)
    monkeypatch.syspath_prepend(tmp_path)
    generated = importlib.import_module("shapes")
    shapes = ext.load_generated(generated)
    module = ir.Module.parse(PROGRAM)
    assert str(module) == PROGRAM
    assert isinstance(module.body.operations[0], generated.FuncOp)
    triangle = shapes.PolygonType.get(3, ir.F32Type.get())
    assert generated.area(generated.make(shapes.RegularAttr.get(triangle, 1))).owner.verify()


def as_module(path):
    return types.SimpleNamespace(**runpy.run_path(path, run_name=path.stem))


def test_stored_modules(context):
    kept = ext.load_generated(as_module(HERE / "format_2.py"))
    assert (
        str(
            kept.area(
                kept.make(ir.Attribute.parse("#shapes.regular<2> : !shapes.polygon<3, f32>"))
            ).type
        )
        == "f32"
    )
    assert str(ir.Module.parse(PROGRAM)) == PROGRAM
    with pytest.raises(ValueError, match="write it again"):
        ext.load_generated(as_module(HERE.parent / "ods" / "format_1.py"))


def test_a_pickle_brings_its_dialect_to_another_process(shapes):
    program = "import pickle, sys; print(pickle.load(sys.stdin.buffer), end='')"
    stored = pickle.dumps(ir.Module.parse(PROGRAM))
    done = subprocess.run(
        [sys.executable, "-c", program], input=stored, capture_output=True, check=True
    )
    assert done.stdout.decode() == PROGRAM


def test_a_pickle_of_a_dialect_that_is_gone_says_what_to_do():
    program = (
        "import pickle, sys; from mlir import ir; from mlir.dialects import ext\n"
        "class Own(ext.Dialect, name='own'): pass\n"
        "class Token(Own.Type, name='token'): pass\n"
        "with ir.Context(): Own.load(); pickle.dump(Token.get(), sys.stdout.buffer)"
    )
    stored = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout
    with pytest.raises(ir.MLIRError, match="load the dialect 'own' in the current context"):
        pickle.loads(stored)
