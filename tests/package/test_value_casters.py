"""Conveniences build the same IR when a user's caster has wrapped every value."""

from ir_support import run_python

PROGRAM = """
from mlir import ir
from mlir.dialects import affine, arith, func, gpu, linalg, memref, scf, tensor
from mlir.dialects.linalg import TV, D, S, TensorDef
from mlir.extras import types as T

class Symbolic(ir.Value):
    # A frontend's values build ops for these, so no builder may use them.
    def refuse(self, *arguments):
        raise AssertionError("a builder took a value for a Python object")
    __eq__ = __ne__ = __hash__ = __bool__ = __index__ = __len__ = __iter__ = __getitem__ = refuse

if wrapped:
    for cls in ir.IndexType, ir.IntegerType, ir.F32Type, ir.RankedTensorType, ir.MemRefType:
        ir.register_value_caster(cls.static_typeid)(Symbolic)

@linalg.linalg_structured_op
def twice(A=TensorDef(TV.T, S.N), B=TensorDef(TV.T, S.N, output=True)):
    B[D.n] = A[D.n] * A[D.n] + A[D.n] * A[D.n]

@linalg.linalg_structured_op
def add(A=TensorDef(TV.T), B=TensorDef(TV.T), C=TensorDef(TV.T, output=True)):
    C[None] = A[None] + B[None]

with ir.Context(), ir.Location.unknown(), ir.InsertionPoint((module := ir.Module.create()).body):
    @func.func(T.index(), T.f32(), T.bool(), T.memref(8, T.f32()))
    def f(i, x, flag, buffer):
        two = arith.constant(T.index(), 2)
        assert isinstance(two, Symbolic) == wrapped
        assert memref._is_constant_int_like(two) and not memref._is_static_int_like(i)
        memref.subview(buffer, [two], [two], [two])
        memref.subview(buffer, [i], [4], [1])
        for _, carried, result in scf.for_(two, i, two, x):
            scf.yield_([carried])
        for _, carried in affine.for_(two, 4, iter_args=[x]):
            affine.yield_([carried])
        with ir.InsertionPoint(scf.IfOp(flag).then_block):
            scf.yield_([])
        scf.ForallOp([0], [i], [two]).terminator()
        gpu.launch([two, 1, 1], [i, i, 1])(lambda *ids: None)
        row = linalg.fill(x, outs=tensor.empty([i], T.f32()))
        row = add(twice(row, outs=row), linalg.exp(row, outs=[row]), outs=[row])
        linalg.pack(tensor.empty([8], T.f32()), tensor.empty([i, i], T.f32()), [0], [two])

        @tensor.generate(row.type, [i])
        def filled(position: T.index()):
            return result

        return filled

    @func.func(T.index(), T.f32(), T.bool(), T.memref(8, T.f32()))
    def g(*arguments):
        return f(*arguments)

    module.operation.verify()
    print(module)
"""


def test_a_caster_changes_nothing():
    plain = run_python("wrapped = False" + PROGRAM)
    assert "[2] [2] [2]" in plain
    assert "linalg.add" in plain
    assert run_python("wrapped = True" + PROGRAM) == plain
