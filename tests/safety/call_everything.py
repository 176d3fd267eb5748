"""The program that test_every_callable.py runs: ``call_everything.py SHARD SHARDS``.

Each argument is usually an object of the annotated class, which may be live, stale, foreign or
uninitialized, and otherwise anything at all. The file `last_call` says what was running at a crash.
"""

import contextlib
import enum
import io
import mmap
import random
import re
import sys
import types
from collections import defaultdict
from pathlib import Path

import numpy as np

from mlir import analysis, ir
from mlir._mlir_libs import _mlir
from mlir.passmanager import PassManager, describe_pass
from mlir.rewrite import (
    ConversionConfig,
    ConversionTarget,
    GreedyRewriteConfig,
    RewritePatternSet,
    TypeConverter,
)

TRIES = 60
SOURCE = """
func.func @f(%a: i32, %t: tensor<2xf32>) -> i32 {
  %c = arith.constant 41 : i32
  %s = arith.addi %a, %c : i32
  %r:2 = "t.op"(%s) ({ ^bb0(%x: i1): "t.end"() : () -> () }) {a = 1} : (i32) -> (i32, f32)
  %l = linalg.fill ins(%r#1 : f32) outs(%t : tensor<2xf32>) -> tensor<2xf32>
  cf.br ^next(%s : i32)
^next(%n: i32):
  return %n : i32
}"""
TYPES = """i1; i32; ui64; i0; index; f32; bf16; f8E5M2; none; complex<f32>; tuple<i1>; (i1) -> ();
    tensor<2x?xf32>; tensor<2xi32>; tensor<0xi1>; tensor<*xf32>; memref<2xf32, strided<[2]>>;
    memref<*xf32>; vector<[2]xi32>; !t.x; !llvm.ptr; !llvm.struct<"s", (i1)>; !llvm.struct<(i1)>;
    !pdl.range<type>; !pdl.value; !gpu.async.token; !transform.op<"t.x">; !transform.param<i32>;
    !quant.uniform<i8:f32, 1.0>; !quant.uniform<i8:f32:0, {1.0}>; !quant.any<i8:f32>;
    !quant.calibrated<f32<0.0:1.0>>"""
ATTRIBUTES = """1; 1 : i128; true; 1.0; "s"; unit; i32; @a; @a::@b; []; [1, "s"]; {a = 1}; #t.x;
    array<i1: true>; array<i8>; array<i16: 1>; array<i32: 1>; array<i64: 1>; array<f32: 1.0>;
    array<f64: 1.0>; dense<1> : tensor<2xi32>; dense<[1.0, 2.0]> : tensor<2xf32>; strided<[1]>;
    dense<> : tensor<0xi1>; dense<"s"> : tensor<1x!t.s>; dense_resource<r> : tensor<2xi8>;
    affine_map<(i, j)[s] -> (j + s, i)>; affine_map<() -> ()>; affine_set<(i) : (i >= 0)>;
    loc("a":1:2); #gpu.object<#nvvm.target, "">;
    #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>"""
PLAIN = [
    *(None, True, 0, 1, 2, -1, 7, 1 << 31, -(1 << 63), 1 << 64, 0.5, float("nan"), ..., object()),
    *("", "f", "t.op", "arith.addi", "i32", "\0", "\ud800", "é", "any(cse)", SOURCE, b"", b"\xff"),
    *((), {}, {1: 2}, slice(None, None, -1), int, lambda *_: None, lambda *_: 1 / 0),
    *(np.arange(4, dtype=np.int32), np.zeros((0, 2)), np.array(True), np.array(["s"])),
]
INTERFACES = ir.BranchOpInterface, ir.DestinationStyleOpInterface
# These would change the process for all later calls, or take any pointer on trust.
SKIPPED = re.compile(r"register_|_Globals|AttrBuilder\.insert|__enter__|_clear_|_set_invalid")


def objects_of(context, erase=False):
    """One or more objects of nearly every class."""
    context.allow_unregistered_dialects = True
    module = ir.Module.parse(SOURCE, context)
    function = module.body.operations[0]
    block = function.entry_block
    found = [module, module.operation, function, iter(block), iter(block.region)]
    found += [ir.SymbolTable(module.operation), ir.AsmState(function), block.region.blocks]
    found += [cls(module) for cls in vars(analysis).values() if hasattr(cls, "operation")]
    found += [analysis.IntegerRangeAnalysis(module).range(block.arguments[0])]
    for part in block.region:
        found += [part, part.region, part.operations, part.successors, part.predecessors]
        found += [part.arguments, *part.arguments, ir.InsertionPoint(part)]
    for op in block:
        found += [cls(op) for cls in INTERFACES if cls.is_implemented_by(op)]
        found += [ir.OpAdaptor(op.operands, op)]
        found += [op, op.operation, op.operands, op.results, op.regions, op.successors]
        found += [op.attributes, *op.results, *op.regions, ir.InsertionPoint(op)]
    found += [block.arguments[0].uses, *block.arguments[0].uses, block.operations[0].clone(False)]
    if erase:
        module.operation.erase()
    return found


def constants_of(context):
    with context:
        found = [context, context.dialects, ir.Location.unknown(), ir.Location.name("n")]
        found += [ir.Type.parse(text) for text in TYPES.split(";")]
        found += [ir.Attribute.parse(text) for text in ATTRIBUTES.split(";")]
        affine_map = ir.Attribute.parse(
            "affine_map<(i)[s] -> (i + s, i * 2, i mod 2, 3, i, s)>"
        ).value
        constraints = ir.IntegerSet.get(1, 1, [affine_map.results[0]], [False]).constraints
        found += [affine_map, affine_map.results, *affine_map.results, constraints, constraints[0]]
        found += [ir.IntegerSet.get_empty(1, 1), ir.UnitAttr.get().get_named("n")]
        found += [PassManager(), RewritePatternSet(), RewritePatternSet().freeze()]
        found += [ConversionTarget(), TypeConverter(), ConversionConfig()]
        found += [describe_pass("inline"), *describe_pass("inline").options.values()]
    return [*found, GreedyRewriteConfig(), ir.DialectRegistry(), ir.ThreadPool()]


def functions_in(member):
    """(function, whether it takes `self`) for each way to call a member of a class or module."""
    if isinstance(member, property):
        return [(function, True) for function in (member.fget, member.fset) if function]
    if isinstance(member, types.GetSetDescriptorType):
        return [(member.__get__, True)]
    if isinstance(member, type) or not callable(member):
        return []
    return [(member, hasattr(type(member), "__get__") and not hasattr(member, "__self__"))]


def members(scope, path):
    """Every function below a module as (name, class of `self` or None, function, signatures)."""
    for name, member in list(vars(scope).items()):
        is_ours = isinstance(member, type) and member.__module__.startswith(_mlir.__name__)
        if (is_ours or isinstance(member, types.ModuleType)) and not name.startswith("__"):
            yield from members(member, f"{path}.{name}")
        if isinstance(member, classmethod):
            member = getattr(scope, name)
        for function, takes_self in functions_in(member):
            # A fast path stands in front of the function that has the signatures.
            described = (function, getattr(function, "__self__", None))
            entries = [getattr(each, "__nb_signature__", ()) for each in described]
            signatures = [entry[0] for group in entries if type(group) is tuple for entry in group]
            owner = scope if takes_self and isinstance(scope, type) else None
            yield f"{path}.{name}", owner, function, signatures


def parameters_of(signature):
    """(keyword or None, annotation, whether it is optional) for each parameter."""
    inside, depth, pieces = signature[signature.index("(") + 1 : signature.rindex(") ->")], 0, [""]
    for character in inside:
        depth += (character in "[(") - (character in "])")
        if character == "," and not depth:
            pieces.append("")
        else:
            pieces[-1] += character
    by_keyword = False
    for piece in map(str.strip, pieces):
        name, _, annotation = piece.partition(":")
        if name not in ("", "self", "cls", "/", "*"):
            yield name if by_keyword else None, annotation, "=" in annotation
        by_keyword |= name.startswith("*")


class Arguments:
    def __init__(self, classes):
        self.random = random.Random(0)
        self.contexts = ir.Context(), ir.Context()
        self.lasting = PLAIN + objects_of(self.contexts[0], erase=True)
        for cls in classes:
            with contextlib.suppress(TypeError):
                self.lasting.append(cls.__new__(cls))
        self.refresh()

    def refresh(self):
        """Live objects come twice, so that more calls are valid."""
        ours, theirs = ([*objects_of(each), *constants_of(each)] for each in self.contexts)
        self.all = [*self.lasting, *ours, *ours, *theirs, io.BytesIO(), io.StringIO()]
        self.by_class = defaultdict(list)
        for item in self.all:
            for cls in type(item).__mro__:
                self.by_class[cls.__name__].append(item)

    def pick(self, annotation):
        words = re.findall(r"\w+", annotation.replace("Callable", "function").partition("=")[0])
        fitting = [item for word in words for item in self.by_class.get(word, [])]
        if not fitting or self.random.random() < 0.1:
            fitting = self.all
        if re.search(r"Sequence|Iterable|list", annotation) or self.random.random() < 0.03:
            return self.random.choices(fitting, k=self.random.randrange(4))
        return self.random.choice(fitting)

    def for_call(self, owner, signatures):
        positional, keywords = [self.pick(owner.__name__)] if owner else [], {}
        if not signatures:
            return positional + [self.pick("int str") for _ in range(self.random.randrange(3))], {}
        for keyword, annotation, optional in parameters_of(self.random.choice(signatures)):
            if optional and self.random.random() < 0.4:
                break
            if keyword:
                keywords[keyword] = self.pick(annotation)
            else:
                positional.append(self.pick(annotation))
        return positional, keywords


def is_enum(cls):
    return cls is not None and issubclass(cls, enum.Enum)


def main(shard, shards):
    everything = [entry for entry in members(_mlir, "_mlir") if not is_enum(entry[1])]
    arguments = Arguments({owner: None for _, owner, _, _ in everything if owner})
    chosen = [entry for entry in everything[shard::shards] if not SKIPPED.search(entry[0])]
    Path("last_call").write_bytes(b"\n" * 1000)
    with open("last_call", "r+b") as file:
        last_call = mmap.mmap(file.fileno(), 0)
    accepted = 0
    with contextlib.redirect_stdout(io.StringIO()):
        for name, owner, function, signatures in chosen:
            arguments.random.seed(name + "".join(sys.argv[3:]))
            arguments.refresh()
            if ir.Context.current is None:
                arguments.contexts[0].__enter__()
            for _ in range(TRIES):
                positional, keywords = arguments.for_call(owner, signatures)
                kinds = [type(item).__name__ for item in (*positional, *keywords.values())]
                last_call[:1000] = f"{name} {kinds}\n".encode().ljust(1000)[:1000]
                try:
                    result = function(*positional, **keywords)
                    accepted += 1
                    str(result)
                except SystemError:
                    raise
                except Exception:
                    pass
            for item in arguments.by_class["Module"]:
                with contextlib.suppress(RuntimeError):
                    str(item)
    Path("counts").write_text(f"{len(chosen)} {len(chosen) * TRIES} {accepted}")


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
