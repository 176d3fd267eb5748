import pytest

from mlir import ir
from mlir.dialects import irdl


def load(text):
    irdl.load_dialects(ir.Module.parse(text))


def test_defined_dialect_verifies_its_ops(context):
    module = ir.Module.create()
    with ir.InsertionPoint(module.body), ir.InsertionPoint(irdl.dialect("toy").body):
        assert len(irdl.type_("token").body.operations) == 0
        assert len(irdl.attribute("flag").body.operations) == 0
        with ir.InsertionPoint(irdl.operation_("make").body):
            f32 = irdl.is_(ir.TypeAttr.get(ir.F32Type.get()))
            irdl.results_([f32], ["value"], [irdl.Variadicity.single])
    irdl.load_dialects(module)
    del module, f32

    assert ir.Module.parse(
        '"toy.make"() {a = #toy.flag, b = !toy.token} : () -> f32'
    ).operation.verify()
    with pytest.raises(ir.MLIRError, match="expected 'f32'"):
        ir.Module.parse('"toy.make"() : () -> i32')


def test_dialect_can_be_extended(context):
    load("irdl.dialect @toy { irdl.operation @a {} }")
    load("irdl.dialect @toy { irdl.operation @b {} }")
    assert context.is_registered_operation("toy.a")
    assert context.is_registered_operation("toy.b")


@pytest.mark.parametrize("kind", ["operation", "type", "attribute"])
def test_second_definition_is_refused(context, kind):
    text = f"irdl.dialect @toy {{ irdl.{kind} @a {{}} }}"
    load(text)
    with pytest.raises(ValueError, match=r"'toy\.a' is already defined"):
        load(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("irdl.dialect @arith { irdl.operation @a {} }", "already a dialect 'arith'"),
        ('irdl.dialect @toy { irdl.operation @a { %0 = irdl.c_pred "true" } }', "c_pred"),
    ],
)
def test_unloadable_definition_is_refused(context, text, message):
    with pytest.raises(ValueError, match=message):
        load(text)


def test_unknown_base_type_is_named(context):
    with pytest.raises(RuntimeError, match=r"no\.such"):
        load('irdl.dialect @toy { irdl.operation @a { %0 = irdl.base "!no.such" } }')


def test_variadicity_stays_text(body):
    with pytest.raises(ValueError, match="variadicity"):
        irdl.operands_([], [], ["single, optional"])


def test_older_op_of_a_defined_name_stays_usable(loose_context):
    older = ir.Operation.create("toy.a")
    load("irdl.dialect @toy { irdl.operation @a {} }")
    # New names would take the place of a freed one.
    for i in range(50):
        ir.Operation.create(f"other.op{i}")
    assert older.name == "toy.a"
    assert ir.Operation.create("toy.a").verify()


@pytest.mark.parametrize(
    "constraint",
    [
        'irdl.base "!builtin.float"',
        'irdl.base "#no.such"',
        'irdl.base "!toy.num"',
        'irdl.c_pred "true"',
    ],
)
def test_a_failed_load_changes_nothing(loose_context, constraint):
    good = "irdl.type @num irdl.operation @a {}"
    with pytest.raises((RuntimeError, ValueError)):
        load(f"irdl.dialect @toy {{ {good} irdl.operation @b {{ %0 = {constraint} }} }}")
    assert isinstance(ir.Type.parse("!toy.num"), ir.OpaqueType)
    assert not loose_context.is_registered_operation("toy.a")
    load(f"irdl.dialect @toy {{ {good} }}")
    assert loose_context.is_registered_operation("toy.a")


def test_what_verified_is_checked_again_after_a_load(loose_context):
    module = ir.Module.parse('"toy.unknown"() : () -> ()')
    definitions = ir.Module.parse("irdl.dialect @toy { irdl.operation @a {} }")
    module.operation.verify()
    irdl.load_dialects(definitions)
    with pytest.raises(ir.MLIRError, match="toy.unknown"):
        module.operation.verify()
