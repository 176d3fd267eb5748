import pytest

from mlir import ir
from mlir.dialects import pdl


def one_line(op):
    assert op.verify()
    return " ".join(str(op).split())


def test_pattern_from_op_classes(top):
    pattern = pdl.PatternOp(2, "forward")
    with ir.InsertionPoint(pattern.body):
        type = pdl.TypeOp(top.n.type)
        operand = pdl.OperandOp(type)
        root = pdl.OperationOp("a.b", [operand], {"key": pdl.AttributeOp(type)}, [type])
        rewrite = pdl.RewriteOp(root)
        with ir.InsertionPoint(rewrite.add_body()):
            new = pdl.OperationOp("a.c", operand, types=type)
            pdl.ReplaceOp(root, with_values=[pdl.ResultOp(new, 0)])
    assert one_line(pattern) == (
        "pdl.pattern @forward : benefit(2) { %0 = type : i32 %1 = operand : %0 %2 = attribute : %0 "
        '%3 = operation "a.b"(%1 : !pdl.value) {"key" = %2} -> (%0 : !pdl.type) rewrite %3 { '
        '%4 = operation "a.c"(%1 : !pdl.value) -> (%0 : !pdl.type) %5 = result 0 of %4 '
        "replace %3 with(%5 : !pdl.value) } }"
    )


def test_pattern_from_decorators(top):
    @pdl.pattern(benefit=1, sym_name="drop")
    def drop():
        root = pdl.OperationOp(args=pdl.OperandsOp(pdl.TypesOp()))

        @pdl.rewrite(root)
        def _():
            pdl.EraseOp(root)

    assert one_line(drop) == (
        "pdl.pattern @drop : benefit(1) { %0 = types %1 = operands : %0 "
        "%2 = operation(%1 : !pdl.range<value>) rewrite %2 { erase %2 } }"
    )


def test_types_are_constrained_only_when_given(body):
    assert pdl.TypesOp().constantTypes is None
    assert str(pdl.TypesOp([]).constantTypes) == "[]"
    assert (
        str(pdl.TypesOp([body.n.type, ir.TypeAttr.get(body.x.type)]).constantTypes) == "[i32, f32]"
    )


def test_range_type(context):
    type = pdl.RangeType.get(pdl.ValueType.get())
    assert (str(type), type.element_type) == ("!pdl.range<value>", pdl.ValueType.get())
    assert pdl.PDLType(type) == type
    for element in type, ir.F32Type.get():
        with pytest.raises(ir.MLIRError, match="expected element of"):
            pdl.RangeType.get(element)
