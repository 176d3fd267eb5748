"""pickle and copy."""

import copy
import gc
import pickle
from pathlib import Path

import numpy as np
import pytest

from ir_support import SAMPLE, entry, stale
from mlir import _pickling, ir
from passes.test_examples import example
from safety.call_everything import ATTRIBUTES, TYPES

RESOURCE = """
func.func private @f() attributes {t.data = dense_resource<blob> : tensor<2xi8>} loc("f.py":3:4)
{-# dialect_resources: { builtin: { blob: "0x010000000708" } } #-}"""


def round_trip(value):
    return pickle.loads(pickle.dumps(value))


def full_text(module):
    return module.operation.get_asm(enable_debug_info=True)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
@pytest.mark.parametrize("source", [SAMPLE, RESOURCE, ""])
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


def test_a_later_format_and_damaged_bytecode_are_refused(context):
    restore, (version, kind, bytecode, _) = ir.Module.parse(SAMPLE).__reduce__()
    with pytest.raises(ValueError, match="needs a later release"):
        restore(version + 1, kind, bytecode, context)
    with pytest.raises(ir.MLIRError):
        restore(version, kind, bytecode[:-9], context)


@pytest.mark.parametrize("version", range(1, _pickling.FORMAT + 1))
def test_stored_pickles_still_open(version):
    """Each file holds pairs of an object and its text. Add one for a new format; never redo one."""
    pairs = pickle.loads(Path(__file__).with_name(f"format_{version}.pickle").read_bytes())
    (module, text), *others = pairs
    assert full_text(module) == text
    assert len(others) >= 5
    for value, text in others:
        assert (str(value), value.context) == (text, module.context)


def test_process_pool_example():
    done = example("process_pool")
    assert done.stdout.splitlines() == [f"3 ** {n} = {3**n}" for n in range(2, 10)], done.stderr
