"""Damaged bytecode is refused for what it is, and whole bytecode is read as MLIR reads it."""

import contextlib
import random
import subprocess
import sys

import pytest

from compat import damage
from compat.reference import breaks_mlir_opt
from mlir import ir
from ods_support import BINDINGS, Supplies, ops_of

HUGE = 2**40
HAS_ATTRIBUTES, HAS_RESULTS, HAS_OPERANDS, HAS_SUCCESSORS = 1, 2, 4, 8
HAS_REGIONS, HAS_ORDERS = 16, 32


def numbers(*values):
    """Bytes stand for themselves."""

    def encode(value):
        size = max(1, -(-value.bit_length() // 7))
        return ((value << 1 | 1) << size - 1).to_bytes(size, "little")

    return b"".join(each if isinstance(each, bytes) else encode(each) for each in values)


def blob(data):
    return numbers(len(data), data)


def op(parts=0, *rest):
    return numbers(0, bytes([parts]), 0, *rest)


def holder(num_values, *ops):
    """An op with one block, in a region that is not isolated."""
    return op(HAS_REGIONS, 1 << 1, 1, num_values, len(ops) << 1, *ops)


def assemble(top=None, attribute=b"\x0f", type_=b"\x03", **replaced):
    """A file of version 6 whose one op name is `toy.op`.

    Its attributes are an unknown location, {toy = `attribute`}, "toy" and `attribute`, and its
    types are `type_` and i8.
    """
    strings = [each + b"\0" for each in (b"builtin", b"toy", b"op")]
    entries = [
        numbers(15),
        numbers(1, 1, 2, 3),
        numbers(2, 1),
        attribute,
        type_,
        numbers(0, 8 << 2),
    ]
    sizes = [len(entry) << 1 | 1 for entry in entries]
    sections = {
        "strings": (0, numbers(3, *map(len, reversed(strings)), *strings)),
        "dialects": (1, numbers(2, 0, 1 << 1, 1, 1, 1, 2 << 1)),
        "entries": (2, b"".join(entries)),
        "table": (3, numbers(4, 2, 0, 4, *sizes[:4], 0, 2, *sizes[4:])),
        "ops": (4, numbers(1 << 1, top or op(HAS_ATTRIBUTES, 1))),
        "properties": (8, numbers(0)),
    }
    parts = [bytes([id]) + blob(replaced.get(name, data)) for name, (id, data) in sections.items()]
    return b"ML\xefR" + numbers(6) + b"test\0" + b"".join(parts)


def with_type(type_):
    return assemble(attribute=numbers(6, 0), type_=type_)


def tensor_of_bytes(*shape):
    return numbers(13, len(shape), *(size << 1 for size in shape), 1)


def ordered_uses(*order):
    """A value with two uses, and pairs of indices for their order."""
    source = op(HAS_RESULTS | HAS_ORDERS, 1, 1, len(order) << 1 | 1, *order)
    return assemble(holder(1, source, op(HAS_OPERANDS, 2, 0, 0)))


def nested(depth):
    return op(HAS_REGIONS, 1 << 1, 1, 0, 1 << 1) * depth + op()


# What mlir-opt does not survive.
FATAL = {
    "an array in itself": (assemble(attribute=numbers(0, 1, 3)), "contains itself"),
    "a tuple in itself": (with_type(numbers(15, 1, 0)), "contains itself"),
    "a long array": (assemble(attribute=numbers(0, HUGE, 0)), "no attribute|ends too soon"),
    "a long shape": (with_type(numbers(13, HUGE, 2, 1)), "ends too soon"),
    "a long integer": (
        assemble(attribute=numbers(8, 0, HUGE, 1), type_=numbers(0, 128 << 2)),
        f"no room for {HUGE} words",
    ),
    "a float without bits": (assemble(attribute=numbers(9, 0), type_=numbers(5)), "ends too soon"),
    "many strings in a tensor": (
        assemble(attribute=numbers(19, 0, 0, 1), type_=tensor_of_bytes(HUGE)),
        "do not fit 'tensor<1099511627776xi8>'",
    ),
    "many strings": (assemble(strings=numbers(HUGE)), f"no room for {HUGE} strings"),
    "many dialects": (assemble(dialects=numbers(HUGE)), f"no room for {HUGE} dialects"),
    "many attributes": (assemble(table=numbers(HUGE, 0)), f"no room for {HUGE} attributes"),
    "many properties": (assemble(properties=numbers(HUGE)), f"no room for {HUGE} properties"),
    "many results": (assemble(op(HAS_RESULTS, HUGE)), f"no room for {HUGE} results"),
    "many operands": (assemble(op(HAS_OPERANDS, HUGE)), f"no room for {HUGE} operands"),
    "many regions": (assemble(op(HAS_REGIONS, HUGE << 1)), f"no room for {HUGE} regions"),
    "many blocks": (assemble(op(HAS_REGIONS, 1 << 1, HUGE, 0)), f"no room for {HUGE} blocks"),
    "many values": (assemble(holder(2**31)), f"no room for {2**31} values"),
    "a use that is not there": (ordered_uses(2**30, 0), "more uses than its value"),
    "deep regions": (assemble(nested(200_000)), "regions nest more than 512"),
}
# What it turns into IR that is wrong, or that points at freed memory.
SILENT = {
    "short dense data": (
        assemble(attribute=numbers(18, 0, blob(b"ab")), type_=tensor_of_bytes(3)),
        "do not fit 'tensor<3xi8>'",
    ),
    "a size that wraps round": (
        assemble(attribute=numbers(18, 0, blob(b"")), type_=tensor_of_bytes(2**32, 2**32)),
        "do not fit",
    ),
    "a short array": (assemble(attribute=numbers(17, 1, 9, blob(b"ab"))), "do not fit its size"),
    "an integer of f32": (
        assemble(attribute=numbers(8, 0), type_=numbers(5)),
        "an integer has the type 'f32'",
    ),
    "a key twice": (assemble(attribute=numbers(1, 2, 2, 0, 2, 0)), "same key twice"),
    "an empty vector": (with_type(numbers(19, 1, 0, 1)), "positive constant sizes"),
    "a third signedness": (with_type(numbers(0, 8 << 2 | 3)), "unknown signedness"),
    "a successor at the top": (assemble(op(HAS_SUCCESSORS, 1, 0)), "no block 0"),
}


def test_the_undamaged_files_are_read(loose_context):
    def first_op(data):
        return ir.Module.parse(data).body.operations[0]

    assert first_op(assemble()).attributes["toy"] == ir.UnitAttr.get()
    assert str(first_op(with_type(tensor_of_bytes(3))).attributes["toy"]) == "tensor<3xi8>"
    assert str(first_op(assemble(nested(3)))).count("toy.op") == 4
    for order, expected in [((), [1, 0]), ((0, 1, 1, 0), [0, 1])]:
        source = first_op(ordered_uses(*order)).regions[0].blocks[0].operations[0]
        assert [use.operand_number for use in source.result.uses] == expected


@pytest.mark.parametrize("name", FATAL | SILENT)
def test_damage_is_named(loose_context, name):
    data, message = (FATAL | SILENT)[name]
    with pytest.raises(ir.MLIRError, match=message):
        ir.Module.parse(data)


@pytest.mark.parametrize("name", FATAL)
def test_mlir_still_needs_the_check(name):
    assert breaks_mlir_opt(FATAL[name][0])


@pytest.mark.parametrize("version", range(7))
@pytest.mark.parametrize("path", damage.SAMPLES, ids=lambda path: path.stem)
def test_whole_files_are_read_as_mlir_reads_them(path, version):
    data = damage.sample_bytecode(path, version)
    command = ["mlir-opt-22", "--allow-unregistered-dialect", "--mlir-print-debuginfo"]
    expected = subprocess.run(command, input=data, capture_output=True, check=True).stdout.decode()
    module = ir.Module.parse(data, damage.loose_context())
    text = module.operation.get_asm(enable_debug_info=True)
    assert text.strip() == expected.strip()


@pytest.mark.parametrize("binding", BINDINGS, ids=lambda binding: binding.stem)
def test_the_ops_of_every_dialect_are_read(context, binding):
    """Each has random operands and attributes. Reading ends with verifying, which few survive."""
    binding.generated("enum")
    supplies, generator = Supplies(), random.Random(0)
    for row in ops_of(binding):
        cls = getattr(binding.generated(), row.class_name)
        with contextlib.suppress(ir.MLIRError, TypeError, ValueError):
            built = cls(**supplies.arguments(row, generator), ip=False)
            # Inference makes malformed types of some such operands.
            for result in built.operation.results:
                ir.Type.parse(str(result.type))
            supplies.ip.insert(built)

    def result_of(read):
        try:
            return str(read())
        except ir.MLIRError as error:
            return error.error_diagnostics[0].message

    data = damage.write(supplies.module)
    expected = result_of(lambda: supplies.module.operation.verify() and supplies.module)
    assert result_of(lambda: ir.Module.parse(data)) == expected


def test_use_list_orders_are_kept():
    data = damage.sample_bytecode(damage.SAMPLES[0])
    assert damage.write(ir.Module.parse(data, damage.loose_context())) == data
    assert data != damage.write(ir.Module.parse(damage.SAMPLES[0].read_text(), ir.Context()))


def test_a_wide_array_deep_inside_others_is_read_once(loose_context):
    """MLIR starts it again for each element, which would take hours."""
    strings = ",".join(f'"{index}"' for index in range(200_000))
    module = ir.Module.parse(f'"toy.op"() {{a = [[[[[[{strings}]]]]]]}} : () -> ()')
    (original,), (read,) = module.body, ir.Module.parse(damage.write(module)).body
    assert read.attributes["a"] == original.attributes["a"]


def test_an_attribute_that_was_left_out_gets_its_default(context):
    module = ir.Module.parse("func.func @f(%x: f32) { %y = math.fma %x, %x, %x : f32 return }")
    text = str(module)
    del module.body.operations[0].regions[0].blocks[0].operations[0].attributes["fastmath"]
    assert str(ir.Module.parse(damage.write(module))) == text


def test_an_error_that_mlir_passes_over_fails_the_read(loose_context):
    data = damage.write(ir.Module.parse("module attributes {t.a = !toy.text} {}"))
    with pytest.raises(ir.MLIRError, match="@ identifier expected"):
        ir.Module.parse(data.replace(b"toy.text", b"toy.tex@"))


def test_signed_indices_of_a_sparse_attribute(context):
    source = "module attributes {t.a = sparse<[[0], [1]], [5, 6]> : tensor<4xi8>} {}"
    data = damage.write(ir.Module.parse(source))
    with pytest.raises(ir.MLIRError, match="parts of a sparse attribute do not fit"):
        ir.Module.parse(data.replace(numbers(0, 64 << 2), numbers(0, 64 << 2 | 1)))


def test_a_gap_in_a_list_of_debug_information(context):
    source = "module attributes {t.a = #llvm.di_expression<[DW_OP_deref]>} {}"
    data = damage.write(ir.Module.parse(source))
    errors = set()
    for position in range(len(data)):
        try:
            str(ir.Module.parse(data[:position] + numbers(0) + data[position + 1 :]))
        except ir.MLIRError as error:
            errors.add(error.error_diagnostics[0].message)
    assert "malformed attribute or type: an element of a list is missing" in errors


def test_seeded_damage_crashes_nothing():
    command = [sys.executable, damage.__file__, "--changes", "3000", "--versions", "0", "3", "6"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert "CRASH" not in done.stdout
    assert done.stdout.count(" refused") == 3 * len(damage.SAMPLES)
