import pytest

from mlir import ir
from mlir.dialects import scf, transform
from mlir.dialects.transform import extras, structured

pytestmark = pytest.mark.usefixtures("context")


def script_text(script):
    module = ir.Module.parse("module attributes {transform.with_named_sequence} {}")
    extras.insert_transform_script(module.body, script)
    module.operation.verify()
    return str(module)


@pytest.mark.parametrize(
    ("ops", "expected"),
    [
        ("scf.for", '-> !transform.op<"scf.for">'),
        (scf.ForOp, '-> !transform.op<"scf.for">'),
        ([scf.ForOp, "scf.if"], 'ops{["scf.for", "scf.if"]}'),
        ("LinalgOp", "interface{LinalgOp}"),
        (structured.MatchInterfaceEnum.TilingInterface, "interface{TilingInterface}"),
    ],
)
def test_match_ops(ops, expected):
    assert expected in script_text(lambda root: root.match_ops(ops))


def test_handles_chain_and_know_their_relatives():
    def script(root):
        loops = root.match_ops("scf.for")
        value = loops.get_result([1])
        assert isinstance(value, extras.ValueHandle)
        assert (value.parent, loops.children, root.parent) == (loops, [value], None)
        value.get_defining_op().print("loop")

    text = script_text(script)
    assert "transform.get_result %0[1]" in text
    assert 'transform.print %2 {name = "loop"}' in text


def test_values_come_back_as_handles():
    def script(root):
        assert isinstance(transform.cast(transform.any_op_t(), root), extras.OpHandle)
        assert isinstance(extras.constant_param(3).owner.result, extras.ParamHandle)
        extras.constant_param(ir.StringAttr.get("text"))

    text = script_text(script)
    assert "3 : i64 -> !transform.param<i64>" in text
    assert '"text" -> !transform.any_param' in text


def test_a_script_that_fails_leaves_nothing():
    module = ir.Module.create()
    with pytest.raises(ZeroDivisionError):
        extras.insert_transform_script(module.body, lambda root: root.print() and 1 / 0)
    assert len(module.body.operations) == 0


def test_decorators():
    module = ir.Module.parse("module attributes {transform.with_named_sequence} {}")
    handle = transform.any_op_t()
    with ir.InsertionPoint(module.body):

        @extras.named_sequence("main", [handle], [])
        def main(root):
            @extras.sequence([], transform.FailurePropagationMode.Suppress, [], root=root)
            def inner(target: handle):
                @extras.apply_patterns(target)
                def patterns():
                    transform.apply_patterns_canonicalization()

    module.operation.verify()
    assert "failures(suppress)" in str(module)
    assert "transform.apply_patterns.canonicalization" in str(module)
