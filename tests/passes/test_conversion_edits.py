"""Ordinary edits inside a conversion pattern are either undone with it, or refused."""

import contextlib
import random

import pytest

from mlir import ir, rewrite
from mlir.dialects import arith, cf, func, linalg, scf
from mlir.passmanager import PassManager

pytestmark = pytest.mark.usefixtures("loose_context")

SOURCE = """
func.func private @g(%x: i32, %c: i1) -> i32 {
  cf.cond_br %c, ^a, ^b
^a:
  return %x : i32
^b:
  %y = arith.muli %x, %x : i32
  return %y : i32
}
func.func @f(%x: i32, %c: i1, %n: index, %m: memref<2xi32>) -> i32 {
  %zero = arith.constant 0 : i32
  %same = arith.addi %x, %zero : i32
  %r = "t.op"(%same) ({
  ^bb0(%a: i32):
    %s = arith.subi %a, %x : i32
    "u.yield"(%s) : (i32) -> ()
  }) : (i32) -> i32
  %called = call @g(%r, %c) : (i32, i1) -> i32
  cf.br ^end(%called : i32)
^dead:
  return %zero : i32
^end(%e: i32):
  return %e : i32
}"""


class Scene:
    def __init__(self):
        self.module = ir.Module.parse(SOURCE)
        self.f = self.module.body.operations[1]
        self.entry, self.dead, self.end = self.f.body
        self.zero, self.same, self.op, self.call, self.branch = self.entry
        self.body = self.op.regions[0].blocks[0]
        self.x, self.c, self.n, self.m = self.f.arguments
        self.types = rewrite.TypeConverter()
        self.types.add_conversion(lambda t: t)

    def convert(self, edit, finish=True):
        def pattern(op, adaptor, types, rewriter):
            self.rewriter = rewriter
            with rewriter.ip:
                edit(self)
            if finish:
                op.attributes["done"] = ir.UnitAttr.get()

        patterns, target = rewrite.RewritePatternSet(), rewrite.ConversionTarget()
        patterns.add_conversion("t.op", pattern, self.types)
        target.add_dynamically_legal_op("t.op", lambda op: "done" in op.attributes)
        config = rewrite.ConversionConfig()
        config.folding_mode = rewrite.DialectConversionFoldingMode.NEVER
        rewrite.apply_partial_conversion(self.module, target, patterns.freeze(), config)

    def state(self):
        return self.module.operation.get_asm(enable_debug_info=True), ir.get_ops_of_type(
            self.module
        )


def loop(s):
    for i in scf.for_(s.n, s.n, s.n):
        arith.addi(i, i)
        scf.yield_([])


def split_and_branch(s):
    tail = s.entry.split_before(s.call)
    cf.br([], tail, ip=ir.InsertionPoint(s.entry))


def merge(s):
    s.branch.erase()
    s.end.merge_into(s.entry, [s.call.result])


def new_terminator(s):
    s.branch.erase()
    func.return_([s.x], ip=ir.InsertionPoint(s.entry))


def steal_region(s):
    new = ir.Operation.create("u.holder", regions=1)
    s.op.regions[0].move_to(new.regions[0])


def new_block(s):
    block = s.end.create_after()
    argument = block.add_argument(s.n.type, ir.Location.unknown())
    argument.set_type(s.x.type)
    func.return_([argument], ip=ir.InsertionPoint(block))


def redirect_and_erase(s):
    s.same.result.replace_all_uses_with(s.x)
    s.same.erase()


def build_detached(s):
    ir.InsertionPoint.current.insert(arith.MulIOp(s.x, s.x, ip=False))


EDITS = {
    "nested builders": loop,
    "a linalg body": lambda s: linalg.fill(s.x, outs=[s.m]),
    "an attribute": lambda s: s.f.attributes.update({"a": ir.UnitAttr.get()}),
    "a property": lambda s: setattr(s.zero, "value", ir.IntegerAttr.get(s.x.type, 5)),
    "a location": lambda s: setattr(s.same, "location", ir.Location.name("n")),
    "an operand": lambda s: s.call.operands.__setitem__(0, s.x),
    "a successor": lambda s: s.branch.successors.__setitem__(0, s.end.clone()),
    "some uses": lambda s: s.x.replace_uses_with_if(s.zero, lambda use: use.owner == s.same),
    "a move": lambda s: s.same.move_before(s.op) or s.op.move_after(s.same) or loop(s),
    "a move into a region": lambda s: s.zero.clone().move_before(s.body.operations[0]),
    "a clone": lambda s: s.module.body.operations[0].regions[0].inline([s.x, s.c]),
    "an inlined call": lambda s: ir.CallOpInterface(s.call).inline(),
    "an inlined region": lambda s: s.op.regions[0].inline([s.x]),
    "a fold": lambda s: s.same.try_fold(),
    "an erased block": lambda s: s.dead.erase(),
    "a moved block": lambda s: s.end.move_to(s.dead),
    "a split": split_and_branch,
    "a merge": merge,
    "a new terminator": new_terminator,
    "a stolen region": steal_region,
    "a new block": new_block,
    "an erased op": redirect_and_erase,
    "a detached op": build_detached,
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_is_undone_or_has_its_ordinary_effect(name):
    scene = Scene()
    before = scene.state()
    with pytest.raises(ZeroDivisionError):
        scene.convert(lambda s: (EDITS[name](s), 1 / 0))
    assert scene.state() == before
    with pytest.raises(ir.MLIRError, match="failed to legalize operation 't.op'"):
        scene.convert(EDITS[name], finish=False)
    assert scene.state() == before
    assert len(scene.entry.operations) == 5

    plain = Scene()
    with ir.InsertionPoint(plain.op):
        EDITS[name](plain)
    plain.op.attributes["done"] = ir.UnitAttr.get()
    scene.convert(EDITS[name])
    assert scene.module.operation.verify()
    assert scene.state()[0] == plain.state()[0] != before[0]


def other_op():
    return ir.Module.parse('"u.op"() ({ ^bb0: }) : () -> ()').body.operations[0]


REFUSED = [
    (lambda s: s.same.detach_from_parent(), "cannot be detached"),
    (lambda s: s.same.move_before(other_op()), "cannot move to other IR"),
    (lambda s: other_op().move_before(s.same), "cannot come from other IR"),
    (lambda s: s.dead.append_to(other_op().regions[0]), "a block cannot move"),
    (lambda s: s.same.result.set_type(s.c.type), "type of a result cannot be set"),
    (lambda s: s.x.set_type(s.c.type), "apply_signature_conversion"),
    (lambda s: s.x.set_location(ir.Location.name("n")), "location of an argument"),
    (lambda s: s.end.add_argument(s.c.type, s.op.location), "argument cannot be added"),
    (lambda s: s.entry.erase_argument(3), "argument cannot be erased"),
    (lambda s: PassManager.parse("any(cse)").run(s.f), "passes and patterns cannot run"),
    (lambda s: ir.SymbolTable.replace_all_symbol_uses("g", "h", s.f), "symbol cannot be renamed"),
    (lambda s: s.module.merge(ir.Module.create()), "cannot be merged"),
    (lambda s: s.module.operation.erase(), "only the inside"),
    (lambda s: (s.same.erase(), s.same.erase()), "already been erased"),
    (lambda s: (s.same.erase(), setattr(s.same, "location", s.op.location)), "has erased"),
    (lambda s: (s.op.erase(), s.body.append(s.zero)), "has erased"),
    (lambda s: (s.op.erase(), s.body.operations[0].move_before(s.zero)), "has erased"),
    (lambda s: (s.dead.erase(), s.dead.operations[0].erase()), "has erased"),
    (lambda s: (s.dead.erase(), s.dead.append_to(other_op().regions[0])), "has erased"),
]


@pytest.mark.parametrize(("edit", "message"), REFUSED)
def test_what_cannot_be_undone_is_refused(edit, message):
    scene = Scene()
    before = scene.state()
    with pytest.raises(RuntimeError, match=message):
        scene.convert(edit)
    assert scene.state() == before


def test_replacements_cannot_go_round():
    def circle(s):
        s.rewriter.replace_op(s.same, s.zero)
        s.rewriter.replace_op(s.zero, s.same)

    with pytest.raises(ValueError, match="part of what it replaces"):
        Scene().convert(circle)


def test_making_another_op_illegal_fails():
    scene = Scene()
    other = scene.op.clone(ip=ir.InsertionPoint(scene.op))
    other.attributes["done"] = ir.UnitAttr.get()
    with pytest.raises(ir.MLIRError, match="made illegal"):
        scene.convert(lambda s: other.attributes.pop("done"))


def random_edit(scene, pick, ops, blocks):
    """Any call with any arguments, whether they are dead, erased, or make no sense there."""
    op, other, block, rewriter = pick(ops), pick(ops), pick(blocks), scene.rewriter

    def value():
        return pick([*pick(ops).results, *pick(ops).operands, *pick(blocks).arguments, scene.x])

    def values(count):
        return [value() for _ in range(count)]

    def make():
        ip = pick([ir.InsertionPoint(op), ir.InsertionPoint(block), False])
        return ir.Operation.create("u.new", [value().type], values(2), regions=1, ip=ip)

    result = pick(
        [
            make,
            make,
            op.erase,
            block.erase,
            block.clone,
            op.try_fold,
            lambda: str(op) + str(block) + str(value()),
            lambda: op.verify(),
            lambda: [use.owner for use in value().uses],
            lambda: op.clone(ip=ir.InsertionPoint(other), mapping={value(): value()}),
            lambda: op.move_before(other),
            lambda: block.append(op),
            lambda: block.create_after(value().type),
            lambda: op.regions[0].blocks.append(value().type),
            lambda: block.move_to(pick([pick(blocks), *op.regions])),
            lambda: op.operation.block.split_before(op),
            lambda: block.merge_into(pick(blocks), values(len(block.arguments))),
            lambda: op.operands.__setitem__(0, value()),
            lambda: op.successors.__setitem__(0, block),
            lambda: value().replace_all_uses_with(value()),
            lambda: value().set_type(value().type),
            lambda: rewriter.replace_op(op, values(len(op.results))),
            lambda: rewriter.replace_op_with_multiple(op, [values(2) for _ in op.results]),
            lambda: rewriter.replace_op(op, op.clone(ip=ir.InsertionPoint(other))),
            lambda: rewriter.replace_op(op, make()),
            lambda: rewriter.get_remapped_value(value()).owner,
            lambda: rewriter.apply_signature_conversion(
                block, [pick([[], value(), value().type]) for _ in block.arguments]
            ),
        ]
    )()
    if isinstance(result, ir._OperationBase):
        ops.append(result)
    if isinstance(result, ir.Block):
        blocks.append(result)


@pytest.mark.parametrize("seeds", [range(start, start + 250) for start in range(0, 1000, 250)])
def test_random_edits_never_corrupt_the_driver(seeds):
    outcomes = set()
    for seed in seeds:
        scene, dice = Scene(), random.Random(seed)
        before = scene.state()

        def edits(s, dice=dice):
            ops, blocks = ir.get_ops_of_type(s.f), [*s.f.body, s.body]
            for _ in range(dice.randrange(1, 20)):
                with contextlib.suppress(ValueError, RuntimeError, IndexError, ir.MLIRError):
                    random_edit(s, dice.choice, ops, blocks)
            if dice.random() < 0.3:
                raise KeyError

        try:
            scene.convert(edits)
        except (KeyError, ValueError, RuntimeError, ir.MLIRError) as error:
            outcomes.add(type(error))
            assert "crashed" not in str(error), seed
            assert scene.state() == before, seed
        else:
            outcomes.add(None)
            text = scene.module.operation.get_asm(print_generic_op_form=True)
            assert "<<NULL" not in text and "__kind__" not in text, seed
    assert {None, KeyError, ir.MLIRError} <= outcomes


def test_a_copy_made_during_a_conversion_keeps_its_operands():
    """At that time, the function's ops still use the arguments of a block that is in no op."""
    module = ir.Module.parse("""
      func.func @f(%x: i32) {
        "t.op"(%x) : (i32) -> ()
        return
      }""")
    copies = []

    def pattern(op, adaptor, types, rewriter):
        copies.append(op.parent.parent.clone(ip=False))
        op.erase()

    types = rewrite.TypeConverter()
    types.add_conversion(lambda _: ir.IndexType.get())
    patterns, target = rewrite.RewritePatternSet(), rewrite.ConversionTarget()
    patterns.add_conversion("t.op", pattern, types)
    patterns.add_structural_conversions(types, target)
    with pytest.raises(ir.MLIRError, match="live user"):
        rewrite.apply_partial_conversion(module, target, patterns.freeze())
    del module
    (used,) = copies[0].find_all("t.op")[0].operands
    assert (used.owner.name, str(used.type)) == ("builtin.unrealized_conversion_cast", "i32")
