"""However patterns replace ops and change types, each op ends up using what it used before."""

import random

import pytest

from mlir import ir, rewrite

pytestmark = pytest.mark.usefixtures("loose_context")

CAST = "builtin.unrealized_conversion_cast"
LAST = '"u.last"() : () -> ()'
KINDS = ["t.direct", "t.stepwise", "t.by_uses", "t.second_try", "t.shy", "t.same", "u.stays"]


def program(dice, is_graph):
    """In a graph, ops also use later ones, which the driver has not converted yet."""
    kinds, lines = dice.choices(KINDS, k=dice.randrange(1, 12)), []
    for number, kind in enumerate(kinds):
        later = [n for n in range(number + 1, len(kinds)) if "t.same" not in (kind, kinds[n])]
        sources = ["%x", *(f"%v{n}" for n in [*range(number), *(later if is_graph else [])])]
        a, b = dice.choice(sources), dice.choice(sources)
        lines.append(f'%v{number} = "{kind}"({a}, {b}) {{n = {number}}} : (i32, i32) -> i32')
    body = "\n".join(lines)
    if is_graph:
        body = f'"u.graph"() ({{ {body} }}) : () -> ()'
    return f"func.func @f(%x: i32) {{ {body}\n {LAST}\n return }}"


def origin(value):
    """The number of the op that `value` comes from, through casts; None for the argument."""
    op = value.owner
    if isinstance(op, ir.Block):
        return None
    return origin(op.operands[0]) if op.name in (CAST, "t.same") else op.attributes["n"].value


def data_flow(module):
    return {
        op.attributes["n"].value: [origin(operand) for operand in op.operands]
        for op in ir.get_ops_of_type(module)
        if "n" in op.attributes and op.name != "t.same"
    }


def successor(name, op, adaptor, types, rewriter):
    assert all(types.is_legal(values) for values in adaptor.operands)
    operands = [value for values in adaptor.operands for value in values[:1]]
    results = types.convert_types(op.result.type)
    return ir.Operation.create(name, results, operands, dict(op.attributes), ip=rewriter.ip)


def replace(rewriter, op, values):
    rewriter.replace_op_with_multiple(op, [list(values)])


def direct(op, adaptor, types, rewriter):
    replace(rewriter, op, successor("u.new", op, adaptor, types, rewriter).results)


def stepwise(op, adaptor, types, rewriter):
    new = ir.Operation.create(
        "t.direct", op.results.types, op.operands, dict(op.attributes), ip=rewriter.ip
    )
    rewriter.replace_op(op, new)


def by_uses(op, adaptor, types, rewriter):
    new = op.clone(ip=rewriter.ip)
    op.result.replace_all_uses_with(new.result)
    op.erase()
    direct(new, adaptor, types, rewriter)


def shy(op, adaptor, types, rewriter):
    direct(op, adaptor, types, rewriter)
    return True


def same(op, adaptor, types, rewriter):
    replace(rewriter, op, adaptor.operands[0] if op.attributes["n"].value % 2 else op.operands[:1])


def doomed(op, adaptor, types, rewriter):
    replace(rewriter, op, successor("t.hopeless", op, adaptor, types, rewriter).results)


def cast(to, values):
    return ir.Operation.create(CAST, to if isinstance(to, list) else [to], values)


@pytest.mark.parametrize("parts", [["i32"], ["i64"], ["i8", "i16"]])
@pytest.mark.parametrize("is_graph", [False, True])
def test_data_flow_is_kept(parts, is_graph):
    i32, converted = ir.Type.parse("i32"), [ir.Type.parse(part) for part in parts]
    types = rewrite.TypeConverter()
    types.add_conversion(lambda t: converted if t == i32 else t)
    types.add_source_materialization(cast)
    types.add_target_materialization(cast)
    for seed in range(300):
        dice = random.Random(seed)
        module = ir.Module.parse(program(dice, is_graph))
        before, flow = str(module), data_flow(module)
        target, patterns = rewrite.ConversionTarget(), rewrite.RewritePatternSet()
        target.add_illegal_dialect("t")
        for name, pattern, benefit in [
            ("t.direct", direct, 1),
            ("t.stepwise", stepwise, 1),
            ("t.by_uses", by_uses, 1),
            ("t.second_try", doomed, 2),
            ("t.second_try", direct, 1),
            ("t.shy", shy, 2),
            ("t.shy", stepwise, 1),
            ("t.same", same, 1),
        ]:
            patterns.add_conversion(name, pattern, types, benefit, one_to_n=True)
        if dice.random() < 0.5:
            patterns.add_structural_conversions(types, target)
        config = rewrite.ConversionConfig()
        config.build_materializations = dice.random() < 0.5

        target.add_illegal_op("u.last")
        with pytest.raises(ir.MLIRError):
            rewrite.apply_partial_conversion(module, target, patterns.freeze(), config)
        assert str(module) == before, seed
        target.add_legal_op("u.last")
        rewrite.apply_partial_conversion(module, target, patterns.freeze(), config)
        assert module.operation.verify()
        assert data_flow(module) == flow, seed
        assert '"t.' not in str(module) and "__" not in str(module), seed
        assert all(any(r.uses for r in op.results) for op in module.find_all(CAST)), seed
