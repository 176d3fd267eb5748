"""assembly_format, and custom directives in Python."""

import enum
from collections.abc import Sequence
from typing import TypeVar

import pytest

from mlir import ir
from mlir.dialects import ext

T = TypeVar("T")
Index = ir.IndexType


class Syntax(ext.Dialect, name="s"):
    pass


class Order(enum.Enum):
    ascending = "asc"
    descending = "desc"


class Const(Syntax.Operation, name="const", assembly_format="$value attr-dict"):
    value: ir.IntegerAttr[T]
    out: ext.Result[T] = ext.infer_result()


class Sort(
    Syntax.Operation,
    name="sort",
    assembly_format="""
        $order (`stable` $stable^)? $input (`[` $limits^ `]`)? (`by` $key^ `:` type($key))?
        (`depth` `=` $depth^) : (`flat`)? attr-dict `:` type($input)
    """,
):
    order: Order
    input: ext.Operand[T]
    limits: Sequence[ext.Operand[Index]]
    out: ext.Result[T] = ext.infer_result()
    key: ext.Operand | None = None
    stable: ir.UnitAttr | None = None
    depth: int = 1


class Call(
    Syntax.Operation,
    name="call",
    assembly_format="$callee `(` operands `)` attr-dict `:` functional-type(operands, results)",
):
    callee: ir.FlatSymbolRefAttr
    first: ext.Operand
    out: ext.Result


class Clauses(
    Syntax.Operation,
    name="clauses",
    assembly_format="oilist(`if` `(` $condition `)` | `fast` $fast | `named` $label) attr-dict",
):
    condition: ext.Operand[ir.IntegerType[1]] | None = None
    fast: ir.UnitAttr | None = None
    label: str | None = None


class End(
    Syntax.Operation,
    name="end",
    traits=[ext.ReturnLike],
    assembly_format="attr-dict ($values^ `:` type($values))?",
):
    values: Sequence[ext.Operand] = None


class When(
    Syntax.Operation,
    name="when",
    traits=[ext.SingleBlockImplicitTerminator(End)],
    assembly_format="$then (`else` $otherwise^)? attr-dict-with-keyword",
):
    then: ext.Region
    otherwise: ext.Region


class Jump(
    Syntax.Operation,
    name="jump",
    traits=[ext.BranchLike],
    assembly_format="$to (`(` $args^ `:` type($args) `)`)? attr-dict",
):
    args: Sequence[ext.Operand]
    to: ext.Successor


class Each(
    Syntax.Operation, name="each", assembly_format="custom<Loop>($bound, $step, $body) attr-dict"
):
    bound: ext.Operand[Index]
    step: int
    body: ext.Region

    @staticmethod
    def parse_Loop(parser):
        variable = parser.operand()
        parser.expect("to")
        bound = parser.operand()
        step = parser.integer() if parser.accept("step") else 1
        if step < 1:
            parser.error("the step must be positive")
        return bound, step, parser.region([(variable, Index.get())])

    @staticmethod
    def print_Loop(printer, bound, step, body):
        printer.write(body.blocks[0].arguments[0], " to ", bound, " ")
        if step.value != 1:
            printer.write("step ", step.value, " ")
        printer.region(body, entry_arguments=False)


class Dims(Syntax.Type, name="dims", assembly_format="`<` custom<Sizes>($sizes) `>`"):
    sizes: list[int]

    @staticmethod
    def parse_Sizes(parser):
        sizes = [parser.integer()]
        while parser.accept("*"):
            sizes.append(parser.integer())
        return sizes

    @staticmethod
    def print_Sizes(printer, sizes):
        printer.write(" * ".join(str(size.value) for size in sizes))


BODY = """\
%0 = s.const 4 : index
%1 = s.const true {note}
%2 = s.sort asc %0 flat : index
%3 = s.sort desc stable %1[%0, %2] by %arg0 : !s.dims<2 * -3> depth = 3 {note} : i1
%4 = s.call @f(%0) : (index) -> f32
s.clauses
s.clauses if(%1) fast named "a"
s.when {
} else {
  s.end %0, %1 : index, i1
} attributes {note}
s.each %arg1 to %0 step 2 {
  s.end %arg1 : index
}
s.jump ^bb1(%0 : index)"""


@pytest.fixture(autouse=True)
def loaded(context):
    Syntax.load()


def in_function(body):
    return f"func.func @f(%arg0: !s.dims<2 * -3>) {{\n{body}\n^bb1(%x: index):\nreturn\n}}"


def test_what_is_parsed_is_printed():
    module = ir.Module.parse(in_function(BODY))
    printed = "\n".join(line[4:] for line in str(module).splitlines()[2:-4])
    assert printed == BODY
    generic = module.operation.get_asm(print_generic_op_form=True)
    assert str(ir.Module.parse(generic)) == str(module)
    assert (
        '{depth = 3 : i64, note, operandSegmentSizes = array<i32: 1, 2, 1>, order = "desc", stable}'
        in generic
    )


def test_clauses_come_in_any_order():
    assert str(ir.Operation.parse('s.clauses named "a" fast')).strip() == 's.clauses fast named "a"'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("s.sort up %0 flat : index", "expected one of: asc, desc"),
        ("s.sort asc %0 : index", "expected 'flat'"),
        ("s.sort asc %0 flat : i8", "expects different type than prior uses"),
        ("s.clauses fast fast", "can appear only once"),
        ("s.const 1 {value = 2}", "occurs more than once"),
        ("s.const [1]", "has no type for 'out'"),
        ("s.call @f(%0, %0) : (index, index) -> f32", "expected 1 operand, but found 2"),
        ("s.each %i to %0 step 0 {}", "the step must be positive"),
        ("s.each %i from %0 {}", "expected 'to'"),
        ("s.each %i to %0 { s.end %undefined : index }", "undeclared SSA value"),
        ("s.each %i to %0 { s.end %i : }", "1 operands and 0 types"),
    ],
)
def test_bad_text_gets_its_line(text, message):
    with pytest.raises(ir.MLIRError, match=f":2:.*{message}"):
        ir.Module.parse(f"%0 = s.const 4 : index\n{text}")


def test_every_prefix_of_valid_text_parses_or_raises():
    text, parsed = in_function(BODY), 0
    for end in range(len(text) + 1):
        try:
            ir.Module.parse(text[:end])
            parsed += 1
        except ir.MLIRError:
            pass
    assert parsed == 2


def test_an_invalid_op_prints_in_generic_form():
    op = ir.Operation.create("s.sort")
    assert op.get_asm(assume_verified=True).strip() == '"s.sort"() {depth = 1 : i64} : () -> ()'


@pytest.mark.parametrize(
    ("text", "message", "at"),
    [
        ("$x $y attr-dict", "there is no field 'y'; there are: out, x, n", "$y"),
        ("$x `: attr-dict", "no closing backquote", "`:"),
        ("$x `a b` attr-dict", "one keyword or one of MLIR's punctuation", "`a"),
        ("$x $x attr-dict", r"\$x is in the format already", "$x attr"),
        ("$x to attr-dict", "no directive 'to'", "to"),
        ("$out attr-dict", "only inside type", "$out"),
        ("$x type($n) attr-dict", "only operands and results", "$n"),
        ("$x (`n` $n)? attr-dict", "needs an anchor", "(`n"),
        ("(`x` $x^)? attr-dict", "anchor must be optional", "$x"),
        ("$x $n^ attr-dict", "inside an optional group", "$n"),
        ("$x custom<Odd>($n) attr-dict", "needs the methods parse_Odd and print_Odd", "custom"),
        ("$x ($n^ attr-dict", r"expected '\)'", ""),
        ("$x `:` type($x) `->` type($out)", "needs attr-dict", ""),
        ("attr-dict", r"leaves out \$x", ""),
        ("$x attr-dict `:` type($x)", r"needs type\(\$out\)", ""),
    ],
)
def test_a_bad_format_is_an_error_at_definition_that_points_at_the_place(text, message, at):
    class Own(ext.Dialect, name="own"):
        pass

    with pytest.raises(ValueError, match=f"own.bad: assembly_format: .*{message}") as raised:

        class Bad(Own.Operation, name="bad", assembly_format=text):
            x: ext.Operand
            out: ext.Result
            n: int | None = None

    _, line, caret = str(raised.value).splitlines()
    assert line.strip() == text
    assert line[caret.index("^") :].startswith(at)
    assert at or caret.index("^") == len(line)


def test_a_directive_cannot_outlive_its_call_or_return_nonsense(context):
    class Own(ext.Dialect, name="own"):
        pass

    kept, answers = [], []

    class Odd(Own.Operation, name="odd", assembly_format="custom<X>($x) attr-dict"):
        x: ext.Operand[Index]

        @staticmethod
        def parse_X(parser):
            kept.extend([parser, parser.operand()])
            return answers[0] if answers else kept[-1]

        @staticmethod
        def print_X(printer, x):
            x.owner.erase()

    Own.load()
    text = "%0 = s.const 4 : index\nown.odd %0"
    module = ir.Module.parse(text)
    with pytest.raises(RuntimeError, match="valid only during the callback"):
        kept[0].integer()
    with pytest.raises(RuntimeError, match="cannot be changed while a printer"):
        str(module)
    answers.append(kept[1])
    with pytest.raises(TypeError, match="x must be what this parser returned"):
        ir.Module.parse(text)


def load_holder(parse):
    class Own(ext.Dialect, name="own"):
        pass

    class Holder(Own.Operation, name="holder", assembly_format="custom<X>($body) attr-dict"):
        body: ext.Region
        parse_X = staticmethod(parse)
        print_X = staticmethod(ext.Printer.region)

    Own.load()


@pytest.mark.parametrize(
    ("then", "error", "message"),
    [
        (lambda parser: None, RuntimeError, "cannot go on after an error"),
        (lambda parser: parser.region(), RuntimeError, "cannot go on after an error"),
        (lambda parser: parser.error("no body"), ir.MLIRError, "no body"),
    ],
)
def test_a_directive_cannot_recover_from_an_error(then, error, message):
    def parse(parser):
        try:
            return parser.region()
        except ir.MLIRError:
            return then(parser)

    load_holder(parse)
    with pytest.raises(error, match=message):
        ir.Module.parse("own.holder { %0 = s.const 4 : index oops }")


def test_a_directive_cannot_drop_a_region():
    load_holder(lambda parser: parser.region() and None)
    with pytest.raises(ValueError, match="must return each region"):
        ir.Module.parse("own.holder { %0 = s.const 4 : index }")
