"""The generated modules, mlir-tblgen's versions of them, and arguments for any op."""

import ast
import functools
import importlib
import subprocess
import types
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from mlir import _mlir_libs, ir
from mlir.dialects._ods_common import _cext

LIBS = Path(_mlir_libs.__file__).parent
INCLUDE = LIBS / "include"
PYGEN = LIBS / "mlir-pygen"


class Binding(NamedTuple):
    """A row of dialects.txt."""

    path: str
    stem: str
    sources: list[str]

    @property
    def public_name(self):
        return "mlir.dialects." + self.path.removesuffix("/__init__").replace("/", ".")

    @property
    def namespace(self):
        return "transform" if self.path.startswith("transform/") else self.stem

    def generated(self, kind="ops"):
        return importlib.import_module(f"mlir.dialects._{self.stem}_{kind}_gen")


def _read_bindings():
    table = Path(__file__).parents[1] / "tools/pygen/dialects.txt"
    rows = [line.split() for line in table.read_text().splitlines() if line[:1].isalpha()]
    return [Binding(path, stem, sources) for path, stem, *sources in rows]


BINDINGS = _read_bindings()


class Member(NamedTuple):
    kind: str
    arity: str
    name: str
    parameter: str
    function_parameter: str
    hint: str
    detail: str
    type_kinds: str


class Op(NamedTuple):
    name: str
    class_name: str
    function_name: str
    inference: str
    operand_segments: bool
    result_segments: bool
    members: list[Member]
    doc: str


def table_arguments(module):
    """What a generated module passes to `define_ops` or `define_enums` after the version."""
    call = ast.parse(Path(module.__file__).read_text()).body[-1].value
    return [ast.literal_eval(argument) for argument in call.args[2:]]


@functools.cache
def _ops_in(module):
    [rows] = table_arguments(module)
    return [Op(*row[:6], [Member(*member) for member in row[6]], row[7]) for row in rows]


def ops_of(binding):
    return _ops_in(binding.generated())


def builder_of(namespace, kind):
    kinds = [each for each in (f"{namespace}.{kind}", kind) if ir.AttrBuilder.contains(each)]
    return ir.AttrBuilder.get(kinds[0]) if kinds else None


def tblgen(source, *options):
    command = ["mlir-tblgen-22", f"-I{INCLUDE}", f"-I{source.parent}", source, *options]
    return subprocess.run(command, capture_output=True, text=True)


@functools.cache
def _reference(sources, options):
    """Runs what mlir-tblgen prints, without registering anything."""
    module = types.ModuleType("reference")
    module.__file__, module.__package__ = "reference.py", "mlir.dialects"
    with (
        mock.patch.object(_cext, "register_dialect", lambda cls: cls),
        mock.patch.object(_cext, "register_operation", lambda _: lambda cls: cls),
        mock.patch.object(ir, "register_attribute_builder", lambda _: lambda builder: builder),
    ):
        for source in sources:
            done = tblgen(INCLUDE / "mlir" / source, *options)
            if done.returncode:
                return None
            exec(done.stdout, vars(module))
    return module


def reference_ops(binding):
    options = ("-gen-python-op-bindings", f"-bind-dialect={binding.namespace}")
    sources = [source for source in binding.sources if not source.endswith("Enums.td")]
    return _reference(tuple(sources), options)


def reference_enums(binding):
    """None for a dialect whose enums mlir-tblgen cannot bind."""
    return _reference(tuple(binding.sources), ("-gen-python-enum-bindings",))


_TYPE_TEXT = """
    i1 i8 i32 i64 ui8 index f16 f32 f64 none complex<f32> tuple<i32> (i32)->i32
    vector<f32> vector<4xi1> vector<4xi32> vector<4xf32> vector<2x4xf32> vector<[4]xf32>
    tensor<f32> tensor<4xi1> tensor<4xindex> tensor<?x4xf32> tensor<1x4x4x4xf32> tensor<*xf32>
    memref<f32> memref<4xi32> memref<?x4xf32> memref<4x4xf32,strided<[8,1]>> memref<*xf32>
    memref<4xf32,affine_map<(d)->(d*2)>> !llvm.ptr !llvm.struct<(i32,f32)>
    !async.token !async.value<f32> !gpu.async.token !shape.shape !shape.size !pdl.operation
    !pdl.value !transform.any_op !transform.param<i64> !spirv.ptr<f32,Function> !smt.bool
    !smt.bv<8> !smt.int !emitc.lvalue<i32> !tosa.shape<2> !ptr.ptr<#ptr.generic_space>
    !gpu.mma_matrix<16x16xf16,"AOp">
    !spirv.sampled_image<!spirv.image<f32,Dim2D,NoDepth,NonArrayed,SingleSampled,NoSampler,Unknown>>
    tensor<4x4xf32,#sparse_tensor.encoding<{map=(i,j)->(i:dense,j:compressed)}>>
"""
TYPES = _TYPE_TEXT.split()

ATTRIBUTES = {
    "AffineMapAttr": ["affine_map<(d)->(d)>", "affine_map<()->()>", "affine_map<(a,b)[s]->(b,s)>"],
    "ArrayAttr": ["[]", "[0, 1]", '["a"]', "[affine_map<(d)->(d)>]", "[[0], [1, 7]]", "[@f]"],
    "BoolAttr": ["true", "false"],
    "DenseBoolArrayAttr": ["array<i1>", "array<i1: true, false>"],
    "DenseI16ArrayAttr": ["array<i16: 1>"],
    "DenseI32ArrayAttr": ["array<i32>", "array<i32: 1>", "array<i32: 5, -1, 0>"],
    "DenseI64ArrayAttr": [
        "array<i64>",
        "array<i64: 0>",
        "array<i64: 1, 1>",
        "array<i64: -1, 9, 0>",
    ],
    "DenseIntElementsAttr": ["dense<1> : tensor<2xi64>", "dense<[0, 3]> : vector<2xi32>"],
    "DictAttr": ["{}", "{a = 1}"],
    "FlatSymbolRefAttr": ["@f"],
    "FloatAttr": ["1.5 : f32"],
    "IntegerAttr": ["0 : i32", "1 : i64", "2 : index", "-1 : i32", "1000000 : i64"],
    "IntegerSetAttr": ["affine_set<(d) : (d >= 0)>"],
    "StringAttr": ['"a"', '""'],
    "SymbolRefAttr": ["@f", "@m::@f"],
    "TypeAttr": ["i32", "(i32) -> i32", "memref<4xf32>", "!llvm.func<void ()>"],
}


class Supplies:
    """Values, types, attributes and blocks of many kinds in the current context."""

    def __init__(self):
        self.types = [ir.Type.parse(text) for text in TYPES]
        self.attributes = {
            hint: [ir.Attribute.parse(text) for text in texts] for hint, texts in ATTRIBUTES.items()
        }
        self.any_attributes = [each for group in self.attributes.values() for each in group]
        signature = ", ".join(f"%a{i}: {text}" for i, text in enumerate(TYPES))
        self.module = ir.Module.parse(f"func.func @f({signature}) {{ return\n ^next: return }}")
        self.entry, self.successor = self.module.body.operations[0].regions[0].blocks
        self.values = list(self.entry.arguments)
        self.ip = ir.InsertionPoint.at_block_begin(self.entry)

    def _fitting(self, member, random, usual):
        if member.kind == "successor":
            return self.successor
        candidates = self.values if member.kind == "operand" else self.types
        hinted = [
            each
            for each, type in zip(candidates, self.types, strict=True)
            if member.hint and isinstance(type, getattr(ir, member.hint))
        ]
        return random.choice(hinted) if hinted else candidates[usual]

    def _attribute(self, op, member, random):
        if member.arity == "unit":
            return random.random() < 0.5
        builder = builder_of(op.name.partition(".")[0], member.detail)
        if enum := getattr(builder, "_enum", None):
            return random.choice(list(enum.__members__.values()))
        return random.choice(self.attributes.get(member.hint, self.any_attributes))

    def arguments(self, op, random, mixed=False):
        """Keyword arguments for the class of `op`. With `mixed`, its types are unrelated."""
        size, usual = random.randrange(3), random.randrange(len(TYPES))
        arguments = {}
        for member in op.members:
            segmented = op.operand_segments if member.kind == "operand" else op.result_segments
            if segmented or mixed:
                size = random.randrange(3)
            if mixed:
                usual = random.randrange(len(TYPES))
                member = member._replace(hint="") if member.kind == "operand" else member
            if member.kind == "result" and op.inference != "none":
                continue
            if member.kind == "region":
                if member.arity == "many":
                    arguments[member.parameter] = size
            elif member.kind == "property":
                arguments[member.parameter] = None
            elif member.kind == "attribute":
                if member.arity == "one" or random.random() < 0.3:
                    arguments[member.parameter] = self._attribute(op, member, random)
            else:
                items = [self._fitting(member, random, usual) for _ in range(size)]
                if member.arity == "one":
                    arguments[member.parameter] = self._fitting(member, random, usual)
                elif member.arity == "optional":
                    arguments[member.parameter] = items[0] if items else None
                else:
                    arguments[member.parameter] = items
        return arguments
