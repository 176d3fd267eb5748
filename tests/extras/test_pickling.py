"""pickle and copy."""

import contextlib
import copy
import gc
import io
import pickle
from pathlib import Path

import numpy as np
import pytest

from compat import damage
from ir_support import SAMPLE, entry, stale
from mlir import _pickling, ir
from mlir._mlir_libs import _mlir
from mlir.dialects import arith, llvm, scf
from mlir.dialects.transform import interpreter
from mlir.passmanager import PassManager
from passes.test_examples import example
from safety.call_everything import ATTRIBUTES, TYPES, constants_of, objects_of

RESOURCE = """
func.func private @f() attributes {t.data = dense_resource<blob> : tensor<2xi8>} loc("f.py":3:4)
{-# dialect_resources: { builtin: { blob: "0x010000000708" } } #-}"""
# Each shared part is used in several ways, also inside attributes that are stored as text.
SHARED = """
#domain = #llvm.alias_scope_domain<id = distinct[0]<>>
#first = #llvm.alias_scope<id = distinct[1]<distinct[2]<"inner">>, domain = #domain>
#second = #llvm.alias_scope<id = distinct[3]<>, domain = #domain>
!node = !llvm.struct<"node", packed (i32, struct<"leaf", (f32)>, struct<"hidden", opaque>)>
module attributes {t.first = #first, t.second = #second, t.inner = distinct[2]<"inner">,
    t.data = dense_resource<r> : tensor<1xi32>, t.bytes = dense_resource<r> : tensor<4xi8>,
    t.absent = dense_resource<absent> : tensor<1xi32>, t.node = !node,
    t.loop = !llvm.struct<"loop", (array<0 x struct<"loop">>)>,
    t.object = #gpu.object<#nvvm.target,
      properties = {a = dense_resource<r> : tensor<2xi16>}, "">} {
  llvm.func @f(%node: !node loc(fused<#first>["a"])) -> !node {
    %0 = arith.constant dense_resource<r> : tensor<1xi32> loc(fused<#second>["b"])
    llvm.return %node : !node
  }
}
{-# dialect_resources: {builtin: {r: "0x0400000001020304"}} #-}"""
PROTOCOLS = range(pickle.HIGHEST_PROTOCOL + 1)


def round_trip(value, protocol=None):
    return pickle.loads(pickle.dumps(value, protocol))


def attributes_of(module):
    return {name: module.operation.attributes[name] for name in module.operation.attributes}


def full_text(module):
    return module.operation.get_asm(enable_debug_info=True)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("source", [SAMPLE, RESOURCE, SHARED, ""], ids=len)
def test_a_module_keeps_its_locations_and_resources(source, protocol):
    module = ir.Module.parse(source, ir.Context())
    loaded = pickle.loads(pickle.dumps(module, protocol))
    assert loaded.context is not module.context
    assert full_text(loaded) == full_text(module)


def test_uniqued_objects_come_back_equal_in_the_current_context(loose_context):
    values = [ir.Type.parse(text) for text in TYPES.split(";")]
    values += [ir.Attribute.parse(text) for text in ATTRIBUTES.split(";") if "resource" not in text]
    values += [
        ir.Location.callsite(ir.Location.file("é.py", 1, 2, 3, 4), [ir.Location.name("n")]),
        ir.AffineMap.get_permutation([1, 0]),
        ir.IntegerSet.get_empty(1, 1),
        ir.StringAttr.get(b"\xff\0"),
        ir.FloatAttr.get_f64(float("nan")),
        ir.DenseElementsAttr.get(np.arange(1000) % 3 == 0),
    ]
    for value in values:
        loaded = round_trip(value)
        assert loaded == value
        assert isinstance(loaded, type(value))
        assert copy.copy(value) is copy.deepcopy(value) is value


def test_a_resource_attribute_carries_its_data():
    with ir.Context(), ir.Location.unknown():
        type_ = ir.Type.parse("tensor<2xi8>")
        data = pickle.dumps(ir.DenseResourceElementsAttr.get_from_buffer(b"\7\10", "blob", type_))
    attribute = pickle.loads(data)
    gc.collect()
    module = ir.Module.parse("", attribute.context)
    module.operation.attributes["t.data"] = attribute
    assert '0708"' in str(module)


def test_objects_that_shared_a_context_share_one_again():
    first, second = ir.Context(), ir.Context()
    first.allow_unregistered_dialects = True
    module, type_, stranger = round_trip(
        [ir.Module.parse(SAMPLE, first), ir.Type.parse("i32", first), ir.Type.parse("i32", second)]
    )
    assert entry(module).arguments[0].type == type_ != stranger
    assert type_.context.allow_unregistered_dialects
    assert not stranger.context.allow_unregistered_dialects


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("module_first", [True, False])
@pytest.mark.parametrize("into_source", [True, False])
def test_parts_pickled_together_fit_together(protocol, module_first, into_source):
    original = ir.Module.parse(SHARED, ir.Context())
    order = 1 if module_first else -1
    with original.context if into_source else contextlib.nullcontext():
        module, parts = round_trip([original, attributes_of(original)][::order], protocol)[::order]
    assert parts == attributes_of(module)
    assert str(module).count("0x0400000001020304") == 1
    assert str(module).count("#llvm.alias_scope_domain<") == 1


def test_separate_pickles_share_no_identity(context):
    distinct = ir.Attribute.parse("distinct[0]<1>")
    assert len({distinct, round_trip(distinct), round_trip(distinct)}) == 3


@pytest.mark.parametrize("alignment", [1, 8192, 1 << 21])
def test_a_resource_of_any_alignment(context, alignment):
    type_ = ir.Type.parse("tensor<2xi8>")
    resource = ir.DenseResourceElementsAttr.get_from_buffer(b"\7\10", "r", type_, alignment)
    module = ir.Module.parse("")
    module.operation.attributes["t.data"] = resource
    data, bytecode = pickle.dumps(module), damage.write(module)
    assert len(data) < 1000
    with ir.Context():
        assert str(pickle.loads(data)) == str(module)
    assert str(_pickling.restore(1, "module", bytecode, ir.Context())) == str(module)


def test_a_struct_whose_name_is_taken_is_renamed(context):
    data = pickle.dumps(ir.Module.parse(SHARED, ir.Context()))
    taken = [ir.Type.parse(f'!llvm.struct<"{name}", (i1)>') for name in ("leaf", "hidden")]
    first, second = (attributes_of(pickle.loads(data))["t.node"].value for _ in range(2))
    assert first == second
    assert str(first) == (
        '!llvm.struct<"node", packed (i32, struct<"leaf.1", (f32)>, struct<"hidden.1", opaque>)>'
    )
    assert [each.body for each in taken] == [[ir.Type.parse("i1")]] * 2


def test_a_struct_without_a_body_can_still_get_one():
    struct = round_trip(llvm.StructType.get_identified("later", context=ir.Context()))
    struct.set_body([ir.Type.parse("i1", struct.context)])
    assert str(struct) == '!llvm.struct<"later", (i1)>'


@pytest.mark.parametrize(
    "source",
    [
        '"toy.op"() <{id = distinct[0]<>}> {same = distinct[0]<>} : () -> ()',
        "module attributes {t.a = #toy.a} {}",
        'module attributes {t.a = dense<"x"> : tensor<!toy.text>} {}',
    ],
)
def test_unregistered_dialects_load_into_a_context_that_had_none(context, source):
    module = ir.Module.parse(source, damage.loose_context())
    round_trip(ir.Module.parse(SAMPLE, module.context))
    assert not context.allow_unregistered_dialects
    loaded = round_trip(module)
    assert (str(loaded), loaded.context) == (str(module), context)
    assert context.allow_unregistered_dialects


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_every_object_loads_or_is_refused_at_once(context, protocol):
    objects = [*objects_of(context), *constants_of(context), interpreter.TransformOptions()]
    objects += [context.dialects.arith, ir.WalkOrder.PRE_ORDER, arith.CmpIPredicate.slt]
    objects += [arith.ConstantOp, arith.addi, scf.for_, ir.MLIRError("failed")]
    for item in list(objects):
        with contextlib.suppress(TypeError):
            objects.append(iter(item))
    refused = set()
    for item in objects:
        try:
            data = pickle.dumps(item, protocol)
        except TypeError as error:
            assert "cannot pickle" in str(error)
            refused.add(type(item))
        else:
            assert isinstance(pickle.loads(data), type(item))
    assert {ir.Region, ir.Block, ir.OpOperandList, ir.OpResult, type(context)} <= refused


def test_no_native_class_passes_for_one_without_state():
    """Protocols 0 and 1 would pickle an object with neither a constructor nor a __reduce__."""
    for cls in object.__subclasses__():
        if str(cls.__module__).startswith(_mlir.__name__):
            assert "__new__" in vars(cls) or "__reduce__" in vars(cls), cls


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_is_independent_even_of_invalid_ir(context, duplicate):
    module = ir.Module.parse(SAMPLE)
    entry(module).operations[-1].erase()
    text, other = full_text(module), duplicate(module)
    module.operation.erase()
    assert (type(other), other.context, full_text(other)) == (ir.Module, context, text)
    for attempt in (duplicate, pickle.dumps):
        with stale():
            attempt(module)


def test_what_could_not_be_loaded_is_not_pickled(context):
    module = ir.Module.parse(SAMPLE)
    with pytest.raises(TypeError, match="cannot pickle"):
        pickle.dumps(entry(module).operations[0])
    entry(module).operations[-1].erase()
    with pytest.raises(ir.MLIRError, match="terminator"):
        pickle.dumps(module)
    context.allow_unregistered_dialects = True
    with pytest.raises(ir.MLIRError, match="cannot read back"):
        pickle.dumps(ir.OpaqueType.get("llvm", "no such type"))


def test_a_later_format_and_damaged_bytecode_are_refused(context):
    restore, (version, kind, contents, _) = ir.Module.parse(SAMPLE).__reduce__()
    with pytest.raises(ValueError, match="needs a later release"):
        restore(version + 1, kind, contents, context)
    with pytest.raises(ir.MLIRError):
        restore(version, kind, (contents[0][:-9], *contents[1:]), context)
    bytecode, _, *rest = ir.Module.parse(RESOURCE).__reduce__()[1][2]
    with pytest.raises(ir.MLIRError, match="a shared part that it does not have"):
        restore(version, kind, (bytecode, [ir.UnitAttr.get()], *rest), context)


@pytest.mark.parametrize("version", range(1, _pickling.FORMAT + 1))
def test_stored_pickles_still_open(version):
    """Each file holds pairs of an object and its text. Add one for a new format; never redo one."""
    pairs = pickle.loads(Path(__file__).with_name(f"format_{version}.pickle").read_bytes())
    (module, text), *others = pairs
    assert full_text(module) == text
    assert len(others) >= 5
    for value, text in others:
        assert (str(value), value.context) == (text, module.context)


def test_an_error_keeps_its_pass_and_its_notes(context):
    passes = PassManager()
    passes.add(lambda op, pass_: pass_.signal_pass_failure(), "refuse", "refuse")
    with pytest.raises(ir.MLIRError) as caught:
        passes.run(ir.Module.create())
    caught.value.add_note("in worker 3")
    loaded = round_trip(caught.value)
    assert (loaded.failed_pass, loaded.__notes__) == ("refuse", ["in worker 3"])
    assert str(loaded) == str(caught.value)


def test_process_pool_example():
    done = example("process_pool")
    assert done.stdout.splitlines() == [f"3 ** {n} = {3**n}" for n in range(2, 10)], done.stderr


def test_parts_inside_a_data_layout_entry(context):
    module = ir.Module.parse("""module attributes {t.id = distinct[0]<>,
      t.map = #dlti.map<"data" = dense_resource<r> : tensor<2xi8>,
        !llvm.struct<"key", (i8)> = distinct[0]<>>} {}
    {-# dialect_resources: {builtin: {r: "0x010000000708"}} #-}""")
    stored = pickle.dumps(module)
    with ir.Context():
        assert str(pickle.loads(stored)) == str(module)
    assert "0x010000000708" in str(module)


def test_the_split_file_of_a_compile_unit(context):
    module = ir.Module.parse("""module attributes {t.id = distinct[0]<>,
      t.unit = #llvm.di_compile_unit<id = distinct[0]<>, sourceLanguage = DW_LANG_C,
        file = <"a.c" in "b">, isOptimized = true, emissionKind = Full,
        splitDebugFilename = "a.dwo">} {}""")
    assert '"a.dwo"' in str(module)
    assert str(round_trip(module)) == str(module)
    # Once this fails, the placeholder is needed only to read older pickles.
    bytecode = io.BytesIO()
    module.operation.write_bytecode(bytecode)
    assert b"a.dwo" not in bytecode.getvalue()
