import pytest

from ir_support import SAMPLE, entry, i32, run_python
from mlir import ir

pytestmark = pytest.mark.usefixtures("loose_context")


@pytest.fixture
def block(loose_context):
    return entry(ir.Module.parse(SAMPLE))


def test_every_route_gives_the_kind(block):
    product = block.operations[2]
    results = [product.operands[0], product.lhs, product.result, product.results[0]]
    arguments = [product.operands[1], product.rhs, block.arguments[0]]
    for values, kind in ((results, ir.OpResult), (arguments, ir.BlockArgument)):
        assert {type(value) for value in values} == {kind}
        assert type(ir.Value(values[0]).maybe_downcast()) is kind


def test_casts(block):
    result, argument = block.operations[1].result, block.arguments[1]
    assert ir.OpResult(ir.Value(result)) == result != argument
    assert hash(ir.Value(argument)) == hash(argument)
    with pytest.raises(ValueError, match="Cannot cast value to OpResult"):
        ir.OpResult(argument)
    with pytest.raises(ValueError, match="Cannot cast value to BlockArgument"):
        ir.BlockArgument(result)
    assert ir.Value[ir.Type].__origin__ is ir.Value


def test_parts(block):
    result, argument = block.operations[1].result, block.arguments[1]
    assert (result.owner, result.result_number, result.type) == (block.operations[1], 0, i32())
    assert (argument.owner, argument.arg_number) == (block, 1)
    assert (ir.Value(result).owner, ir.Value(argument).owner) == (result.owner, block)
    assert str(result) == "OpResult(%0 = arith.addi %arg0, %arg1 : i32)"
    assert str(argument) == "BlockArgument(<block argument> of type 'i32' at index: 1)"
    argument.set_type(ir.Type.parse("f32"))
    argument.set_location(ir.Location.name("b"))
    assert (str(argument.type), argument.location) == ("f32", ir.Location.name("b"))


def test_names(block):
    state = ir.AsmState(block.owner)
    values = [block.arguments[0], block.operations[0].result, block.operations[2].result]
    assert [value.get_name() for value in values] == ["%arg0", "%c41_i32", "%1"]
    assert [value.get_name(state) for value in values] == ["%arg0", "%c41_i32", "%1"]
    block.operations[2].location = ir.Location.name("product")
    assert values[2].get_name(use_name_loc_as_prefix=True) == "%product"


def users(value):
    return sorted((use.owner.name, use.operand_number) for use in value.uses)


def test_replacing_uses(block):
    a, b = block.arguments
    _, add, multiply, _ = block
    assert users(b) == [("arith.addi", 1), ("arith.muli", 1)]
    b.replace_all_uses_except(a, add.operation)
    assert users(b) == [("arith.addi", 1)]
    a.replace_all_uses_except(b, [multiply])
    assert users(a) == [("arith.muli", 1)]
    add.operation.replace_uses_of_with(b, a)
    assert users(b) == []
    a.replace_all_uses_with(b)
    assert users(b) == [("arith.addi", 0), ("arith.addi", 1), ("arith.muli", 1)]


def test_uses_may_change_while_they_are_iterated(block):
    a, b = block.arguments
    for use in b.uses:
        use.owner.operands[use.operand_number] = a
    assert (users(b), len(users(a))) == ([], 3)

    seen = []
    for use in a.uses:
        seen.append(use)
        a.replace_all_uses_with(b)
    assert len(seen) == 1


def test_casters():
    output = run_python("""
        from mlir import ir

        class Meta(type(ir.Value)):
            pass

        class Number(ir.Value, metaclass=Meta):
            def __init__(self, value):
                super().__init__(value)
                self.kind = type(value).__name__

        class Wide(ir.IntegerType):
            pass

        ir.register_value_caster(ir.IntegerType.static_typeid)(Number)
        for register in (ir.register_value_caster, ir.register_type_caster):
            try:
                register(ir.IntegerType.static_typeid)(Number)
            except RuntimeError:
                print("refused")
        ir.register_type_caster(ir.IntegerType.static_typeid, replace=True)(Wide)

        with ir.Context():
            module = ir.Module.parse(
                "func.func @f(%a: i32) { %b = arith.addi %a, %a : i32 return }")
            add = module.body.operations[0].entry_block.operations[0]
            values = add.result, add.lhs, add.operands[1], ir.Value(add.result).maybe_downcast()
            print(*(value.kind for value in values), type(add.result.type).__name__)
    """)
    assert output == "refused\nrefused\nOpResult BlockArgument BlockArgument OpResult Wide\n"
