"""MLIR's own passes treat a defined dialect as native."""

import contextlib
import contextvars
from collections.abc import Sequence
from typing import TypeVar

import pytest

from mlir import ir
from mlir.dialects import arith, ext
from mlir.passmanager import PassManager

Int = TypeVar("Int", bound=ir.IntegerType)


class Calc(ext.Dialect, name="c"):
    pass


class Const(
    Calc.Operation,
    name="const",
    traits=[ext.Pure, ext.ConstantLike],
    assembly_format="$value attr-dict",
):
    value: ir.IntegerAttr[Int]
    out: ext.Result[Int] = ext.infer_result()


class Binary(
    Calc.Operation,
    traits=[ext.Pure, ext.Commutative],
    assembly_format="$lhs `,` $rhs attr-dict `:` type($out)",
):
    lhs: ext.Operand[Int]
    rhs: ext.Operand[Int]
    out: ext.Result[Int] = ext.infer_result()


class Add(Binary, name="add"):
    def fold(self, lhs, rhs):
        if lhs is not None and rhs is not None:
            return lhs.value + rhs.value
        return self.lhs if rhs is not None and rhs.value == 0 else None


class Mul(Binary, name="mul"):
    def canonicalize(self, rewriter):
        factor = self.rhs.owner
        if not isinstance(factor, Const) or factor.value.value != 2:
            return True
        with rewriter.ip:
            rewriter.replace_op(self, Add(self.lhs, self.lhs))
        return False


class Neg(
    Calc.Operation,
    name="neg",
    traits=[ext.Pure, ext.Involution, ext.SameOperandsAndResultType],
    assembly_format="$x attr-dict `:` type($x)",
):
    x: ext.Operand
    out: ext.Result = ext.infer_result()


class Print(Calc.Operation, name="print", assembly_format="$x attr-dict `:` type($x)"):
    x: ext.Operand


class Func(Calc.Operation, name="func", traits=[ext.FunctionLike]):
    sym_name: str
    function_type: ir.FunctionType
    body: ext.Region

    def can_inline(self):
        return "opaque" not in self.attributes


class Return(
    Calc.Operation,
    name="return",
    traits=[ext.Pure, ext.ReturnLike, ext.HasParent(Func, "c.repeat")],
    assembly_format="attr-dict ($values^ `:` type($values))?",
):
    values: Sequence[ext.Operand]


class Call(
    Calc.Operation,
    name="call",
    traits=[ext.CallLike],
    assembly_format="$callee `(` $args `)` attr-dict `:` functional-type($args, $out)",
):
    callee: ir.FlatSymbolRefAttr
    args: Sequence[ext.Operand]
    out: ext.Result


class If(
    Calc.Operation,
    name="if",
    traits=[ext.Pure, ext.BranchLike],
    assembly_format="""
        $flag $yes (`(` $a^ `:` type($a) `)`)? `else` $no (`(` $b^ `:` type($b) `)`)? attr-dict
    """,
):
    flag: ext.Operand[ir.IntegerType[1]]
    a: Sequence[ext.Operand]
    b: Sequence[ext.Operand]
    yes: ext.Successor
    no: ext.Successor

    def successor_for(self, flag, a, b):
        return None if flag is None else self.successors[0 if flag.value else 1]


class Repeat(
    Calc.Operation,
    name="repeat",
    traits=[
        ext.LoopLike,
        ir.RecursiveMemoryEffectsTrait,
        ext.SingleBlockImplicitTerminator(Return),
    ],
    assembly_format="$body attr-dict",
):
    body: ext.Region


@pytest.fixture(autouse=True)
def loaded(context):
    Calc.load()


def after(pipeline, text):
    module = ir.Module.parse(text)
    PassManager.parse(f"builtin.module({pipeline})").run(module.operation)
    return [line.strip() for line in str(module).splitlines()[1:-1]]


def function(body, signature="(%x: i32) -> i32"):
    return f"c.func @f{signature} {{\n{body}\n}}"


def test_canonicalize_folds_rewrites_and_removes():
    body = """
        %one = c.const 1 : i32
        %minus = c.const -1 : i32
        %zero = c.add %one, %minus : i32
        %same = c.add %zero, %x : i32
        %two = c.add %one, %one : i32
        %negated = c.neg %same : i32
        %back = c.neg %negated : i32
        %doubled = c.mul %two, %back : i32
        %unused = c.mul %x, %x : i32
        c.print %two : i32
        c.return %doubled : i32"""
    assert after("canonicalize", function(body)) == [
        "c.func @f(%arg0: i32) -> i32 {",
        "%0 = c.const 2 : i32",
        "%1 = c.add %arg0, %arg0 : i32",
        "c.print %0 : i32",
        "c.return %1 : i32",
        "}",
    ]


def test_constants_mix_with_ariths():
    body = """
        %a = c.const 3 : i32
        %b = arith.muli %a, %a : i32
        %c = c.add %b, %a : i32
        c.return %c : i32"""
    assert after("canonicalize", function(body))[1:-1] == [
        "%0 = c.const 12 : i32",
        "c.return %0 : i32",
    ]


def test_cse_merges_only_what_is_pure():
    body = """
        %a = c.add %x, %y : i32
        %b = c.add %y, %x : i32
        c.print %a : i32
        c.print %b : i32
        c.return"""
    assert after("cse", function(body, "(%x: i32, %y: i32)"))[1:4] == [
        "%0 = c.add %arg0, %arg1 : i32",
        *["c.print %0 : i32"] * 2,
    ]


def test_sccp_follows_branches_and_calls():
    text = """
        c.func private @next(%n: i32) -> i32 {
          %one = c.const 1 : i32
          %sum = c.add %n, %one : i32
          c.return %sum : i32
        }
        c.func @f(%x: i32) -> i32 {
          %true = c.const true
          %five = c.const 5 : i32
          c.if %true ^join(%five : i32) else ^other
        ^other:
          cf.br ^join(%x : i32)
        ^join(%n: i32):
          %r = c.call @next(%n) : (i32) -> i32
          c.return %r : i32
        }"""
    module = ir.Module.parse(text)
    PassManager.parse("builtin.module(sccp)").run(module.operation)
    returned = module.body.operations[1].body.blocks[2].operations[-1].values[0].owner
    assert (type(returned), returned.value.value) == (Const, 6)


CALLS = """
    c.func private @double(%n: i32) -> i32 {
      %sum = c.add %n, %n : i32
      c.return %sum : i32
    }
    c.func private @pick(%flag: i1, %n: i32) -> i32 {
      c.if %flag ^yes else ^no
    ^yes:
      c.print %n : i32
      c.return %n : i32
    ^no:
      %zero = c.const 0 : i32
      c.return %zero : i32
    }
    c.func private @hidden(%n: i32) -> i32 attributes {opaque} {
      c.return %n : i32
    }
    c.func private @unused()
    func.func @f(%flag: i1, %x: i32) -> i32 {
      %a = c.call @double(%x) : (i32) -> i32
      %b = c.call @pick(%flag, %a) : (i1, i32) -> i32
      %c = c.call @hidden(%b) : (i32) -> i32
      return %c : i32
    }"""


def test_inline_and_symbol_dce():
    lines = after("inline,symbol-dce", CALLS)
    assert [line.split("@")[1].split("(")[0] for line in lines if "@" in line] == [
        "hidden",
        "f",
        "hidden",
    ]
    assert "%1 = c.add %arg1, %arg1 : i32" in lines
    assert "c.print %1 : i32" in lines


def test_symbol_dce_keeps_what_is_called():
    assert sum(line.startswith("c.func") for line in after("symbol-dce", CALLS)) == 3


def test_the_inliner_casts_with_the_dialects_op():
    class Own(ext.Dialect, name="own"):
        pass

    class Cast(Own.Operation, name="cast", traits=[ext.Pure, ext.CastLike]):
        x: ext.Operand[ir.ShapedType]
        out: ext.Result[ir.ShapedType]

    class LooseCall(Own.Operation, name="call", traits=[ext.CallLike]):
        callee: ir.FlatSymbolRefAttr
        args: Sequence[ext.Operand]

    Own.load()
    lines = after(
        "inline",
        """c.func private @show(%t: tensor<*xf32>) { c.print %t : tensor<*xf32> \n c.return }
        c.func @f(%t: tensor<2xf32>) {
          "own.call"(%t) {callee = @show} : (tensor<2xf32>) -> ()
          c.return
        }""",
    )
    assert lines[1:3] == [
        '%0 = "own.cast"(%arg0) : (tensor<2xf32>) -> tensor<*xf32>',
        "c.print %0 : tensor<*xf32>",
    ]


@pytest.mark.parametrize("loop", ["c.repeat", "affine.for %i = 0 to 4"])
def test_invariant_code_leaves_loops(loop):
    body = f"{loop} {{\n%a = c.mul %x, %x : i32\nc.print %a : i32\n}}\nc.return"
    lines = after("loop-invariant-code-motion", function(body, "(%x: i32)"))
    assert (lines[1], lines[3]) == ("%0 = c.mul %arg0, %arg0 : i32", "c.print %0 : i32")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("func.func @f() { c.return }", "expects parent op to be one of 'c.func, c.repeat'"),
        ("c.func @f() { c.return\n c.return }", "must be the last operation"),
        ("c.func private @f()\nc.func private @f()", "redefinition of symbol"),
        ("c.func @f()", "declaration cannot have public visibility"),
        ("%0 = c.call @none() : () -> i32", "@none does not name a function"),
        (
            "c.func private @f() -> i8\n%0 = c.call @f() : () -> i32",
            r"has the type '\(\) -> i32', but @f has",
        ),
        (
            function("c.if %x ^a(%x : i1) else ^a\n^a:\nc.return", "(%x: i1)"),
            "branch has 1 operands for successor #0",
        ),
        ("%0 = c.const 1 : i8\nc.func @f() { c.print %0 : i8\nc.return }", "outside the region"),
    ],
)
def test_traits_verify(text, message):
    with pytest.raises(ir.MLIRError, match=message):
        ir.Module.parse(text)


@pytest.mark.parametrize(
    ("trait", "message"),
    [
        (ext.ConstantLike, "one result"),
        (ext.FunctionLike, "function_type"),
        (ext.CallLike, "callee"),
        (ext.BranchLike, "successors"),
    ],
)
def test_a_trait_that_does_not_fit_is_refused(trait, message):
    class Own(ext.Dialect, name="own"):
        pass

    with pytest.raises(ValueError, match=f"own.bad: the trait {trait.__name__} needs .*{message}"):
        type("Bad", (Own.Operation,), {}, name="bad", traits=[trait])


def folding_to(answer, materialize=None):
    class Own(ext.Dialect, name="own"):
        if materialize:
            materialize_constant = staticmethod(materialize)

    class Folds(Own.Operation, name="folds"):
        x: ext.Operand
        out: ext.Result

        def fold(self, x):
            return answer(self)

    Own.load()
    return ir.Module.parse(
        function('%0 = "own.folds"(%x) : (i8) -> i32\nc.return %0 : i32', "(%x: i8) -> i32")
    )


def canonicalized(module):
    PassManager.parse("builtin.module(canonicalize)").run(module.operation)
    return str(module)


def test_a_dialect_without_constants_uses_ariths():
    assert "arith.constant 7 : i32" in canonicalized(folding_to(lambda op: 7))


def test_materialize_constant_ignores_the_callers_insertion_point():
    module = folding_to(lambda op: 7, lambda value, type_: Const(value))
    with ir.InsertionPoint(module.body):
        assert "c.const 7 : i32" in canonicalized(module)
    assert len(module.body.operations) == 1


@pytest.mark.parametrize(
    ("answer", "error", "message"),
    [
        (lambda op: op.x, ValueError, "is of type i8, but the result of own.folds is of type i32"),
        (lambda op: op.out, ValueError, "not a value that own.folds can see"),
        (lambda op: arith.constant(op.out.type, 1), ValueError, "needs canonicalize"),
        (lambda op: ir.Attribute.parse("1 : i8"), ValueError, "is 1 : i8, but"),
        (lambda op: [1, 2], ValueError, "has 1 results, but its fold.. returned 2"),
        (lambda op: object(), TypeError, "must be an Attribute"),
        (lambda op: False, TypeError, "is False, but .* None means no fold"),
        (lambda op: 1.5, TypeError, "is 1.5, but the result of own.folds is of type i32"),
        (lambda op: "7", TypeError, "is '7', but"),
        (lambda op: op.erase(), RuntimeError, "cannot be changed"),
        (lambda op: 1 / 0, ZeroDivisionError, "division"),
    ],
)
def test_a_bad_fold_raises_and_changes_nothing(answer, error, message):
    module = folding_to(answer)
    before = str(module)
    with pytest.raises(error, match=message):
        canonicalized(module)
    assert str(module) == before


def with_picks(choose, body):
    """Each own.pick folds to what `choose` finds in the function."""

    class Own(ext.Dialect, name="own"):
        pass

    class Pick(Own.Operation, name="pick"):
        out: ext.Result

        def fold(self):
            return choose(module.body.operations[0].body)

    class Apart(Own.Operation, name="apart", traits=[ir.IsIsolatedFromAboveTrait]):
        body: ext.Region

    class End(Own.Operation, name="end", traits=[ir.IsTerminatorTrait]):
        value: ext.Operand

    Own.load()
    body = body.replace("PICK", '%p = "own.pick"() : () -> i32')
    module = ir.Module.parse(f"func.func @f(%x: i32, %c: i1) -> i32 {{ {body} }}")
    return module


@pytest.mark.parametrize(
    ("body", "choose"),
    [
        (
            "PICK %later = arith.addi %p, %x : i32 return %later : i32",
            lambda body: body.blocks[0].operations[1].result,
        ),
        (
            """cf.cond_br %c, ^a, ^b
            ^a: %aside = arith.addi %x, %x : i32 return %aside : i32
            ^b: PICK return %p : i32""",
            lambda body: body.blocks[1].operations[0].result,
        ),
        (
            '"own.apart"() ({ PICK "own.end"(%p) : (i32) -> () }) : () -> () return %x : i32',
            lambda body: body.blocks[0].arguments[0],
        ),
    ],
    ids=["later", "in another branch", "beyond an isolated op"],
)
def test_a_fold_cannot_give_a_value_that_is_out_of_sight(body, choose):
    module = with_picks(choose, body)
    with pytest.raises(ValueError, match="not a value that own.pick can see"):
        canonicalized(module)
    assert module.operation.verify()


def test_a_fold_can_give_any_value_that_dominates():
    body = "cf.cond_br %c, ^a, ^b ^a: return %x : i32 ^b: PICK return %p : i32"
    assert "own.pick" not in canonicalized(with_picks(lambda f: f.blocks[0].arguments[0], body))


def test_an_op_that_uses_its_own_result_does_not_fold_to_it():
    module = ir.Module.parse("""
        %zero = c.const 0 : i32
        %0 = c.add %0, %zero : i32
        %1 = c.neg %1 : i32
        func.call @use(%0, %1) : (i32, i32) -> ()
        func.func private @use(i32, i32)""")
    before = str(module)
    assert canonicalized(module) == before


def test_a_bad_constant_is_refused():
    module = folding_to(lambda op: 7, lambda value, type_: Const(ir.Attribute.parse("1 : i8")))
    with pytest.raises(ValueError, match="a constant op with a result of type i32"):
        canonicalized(module)


def test_callbacks_on_many_threads(context):
    context.enable_multithreading(True)
    body = """
        %a = c.const {0} : i32
        %b = c.add %a, %a : i32
        %two = c.const 2 : i32
        %c = c.mul %b, %two : i32
        c.return %c : i32"""
    module = ir.Module.parse(
        "\n".join(f"c.func @f{n}() -> i32 {{ {body.format(n)} }}" for n in range(200))
    )
    PassManager.parse("builtin.module(c.func(canonicalize,cse))").run(module.operation)
    folded = [op.body.blocks[0].operations[0].value.value for op in module.body]
    assert folded == [4 * n for n in range(200)]


@pytest.mark.parametrize("other", [False, True], ids=["in no context", "in another"])
def test_methods_run_in_their_context(other):
    seen = {}

    class Where(ext.Dialect, name="where"):
        pass

    class Here(Where.Operation, name="here"):
        def verify_invariants(self):
            seen["verify"] = ir.Context.current
            return True

        def fold(self):
            seen["fold"] = ir.Context.current

        def canonicalize(self, rewriter):
            seen["canonicalize"] = ir.Context.current
            return True

    def run():
        with ir.Context() as context:
            Where.load()
            passes = PassManager.parse("builtin.module(func.func(canonicalize))")
        with ir.Context() if other else contextlib.nullcontext() as around:
            text = 'func.func @f%d() { "where.here"() : () -> () return }'
            passes.run(ir.Module.parse("".join(text % n for n in range(20)), context))
            assert ir.Context.current is around
        return context

    context = contextvars.Context().run(run)
    assert seen == dict.fromkeys(["verify", "fold", "canonicalize"], context)


def test_can_inline_cannot_erase_the_destination():
    class Meddling(ext.Dialect, name="meddling"):
        pass

    class Asked(Meddling.Operation, name="asked"):
        def can_inline(self):
            places[0].erase()

    with ir.Context():
        Meddling.load()
        source = ir.Module.parse("""
          func.func @f() {
            "meddling.asked"() : () -> ()
            cf.br ^end
          ^end:
            return
          }""")
        places = list(ir.Module.parse("func.func @g() { return }").body)
        start = ir.InsertionPoint.at_block_begin(places[0].body.blocks[0])
        with pytest.raises(RuntimeError, match="while the inliner is working"):
            source.body.operations[0].body.inline(ip=start)
        assert len(places.pop().body.blocks) == 1
