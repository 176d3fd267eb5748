"""IR whose ops carry names, as in `arith.addi ... {n = "sum"}`."""

from types import SimpleNamespace

from mlir import ir


def parse(text):
    """The module, with each named op as an attribute, and the first op and its blocks."""
    module = ir.Module.parse(text)
    named = {}

    def note(op):
        if "n" in op.attributes:
            named[op.attributes["n"].value] = op
        return ir.WalkResult.ADVANCE

    module.operation.walk(note)
    first = module.body.operations[0]
    blocks = list(first.regions[0].blocks) if first.regions else []
    return SimpleNamespace(module=module, f=first, blocks=blocks, **named)


def names(ops):
    return " ".join(op.attributes["n"].value if "n" in op.attributes else op.name for op in ops)


def chain(length):
    """A function in which each op uses the one before."""
    ops = "\n".join(f"%v{i + 1} = arith.addi %v{i}, %v{i} : i32" for i in range(length))
    return parse(f"func.func @f(%v0: i32) -> i32 {{ {ops}\n return %v{length} : i32 }}")


DIAMOND = """
func.func @f(%c: i1, %a: i32, %b: i32) -> i32 {
  %top = arith.addi %a, %b {n = "top"} : i32
  cf.cond_br %c, ^left, ^right {n = "fork"}
^left:
  %left = arith.muli %top, %a {n = "left"} : i32
  cf.br ^join(%left : i32) {n = "jump"}
^right:
  %right = arith.muli %top, %top {n = "right"} : i32
  cf.br ^join(%right : i32)
^join(%x: i32):
  %bottom = arith.subi %x, %b {n = "bottom"} : i32
  return {n = "end"} %bottom : i32
^never:
  cf.br ^join(%b : i32)
}
func.func @other(%a: i32) attributes {n = "other"} {
  return {n = "elsewhere"}
}"""

LOOP = """
func.func @f(%n: index, %x: i32, %c: i1) -> i32 {
  %zero = arith.constant {n = "zero"} 0 : index
  %one = arith.constant {n = "one"} 1 : index
  %scale = arith.addi %x, %x {n = "scale"} : i32
  %late = arith.muli %x, %x {n = "late"} : i32
  %sum = scf.for %i = %zero to %n step %one iter_args(%acc = %x) -> i32 {
    %term = arith.muli %acc, %scale {n = "term"} : i32
    %next = arith.addi %term, %term {n = "next"} : i32
    scf.yield {n = "again"} %next : i32
  } {n = "loop"}
  %pick = scf.if %c -> i32 {
    %then = arith.addi %sum, %late {n = "then"} : i32
    scf.yield {n = "yes"} %then : i32
  } else {
    scf.yield {n = "no"} %sum : i32
  } {n = "pick"}
  return {n = "end"} %pick : i32
}"""
