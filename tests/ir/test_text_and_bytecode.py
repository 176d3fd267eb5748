import io
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ir_support import SAMPLE, entry
from mlir import ir

pytestmark = pytest.mark.usefixtures("loose_context")

RICH = """
func.func @f() -> tensor<4xi32> {
  %0 = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi32> loc("named"("a.py":3:4))
  return %0 : tensor<4xi32>
}"""


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "%cst = arith.constant dense<[1, 2, 3, 4]>"),
        ({"large_elements_limit": 2}, "dense_resource<__elided__>"),
        ({"enable_debug_info": True}, 'loc("a.py":3:4)'),
        ({"enable_debug_info": True, "pretty_debug_info": True}, " a.py:3:4"),
        ({"enable_debug_info": True, "use_local_scope": True}, 'loc("named"("a.py":3:4))'),
        ({"print_generic_op_form": True}, '"arith.constant"()'),
        ({"use_name_loc_as_prefix": True}, "%named = "),
        ({"skip_regions": True}, "module {...}"),
    ],
)
def test_print_options(options, expected):
    op, file = ir.Module.parse(RICH).operation, io.StringIO()
    op.print(file=file, **options)
    assert expected in file.getvalue()
    assert op.get_asm(**options) == file.getvalue()
    assert op.get_asm(binary=True, **options) == file.getvalue().encode()


def test_print_goes_to_sys_stdout(capsys):
    module = ir.Module.parse(SAMPLE)
    module.operation.print()
    assert capsys.readouterr().out == str(module)
    assert str(entry(module)).startswith("^bb0(%arg0: i32, %arg1: i32):\n  %c41_i32")


@pytest.mark.parametrize("assume_verified", [False, True])
def test_invalid_ir_prints_in_generic_form(assume_verified):
    module = ir.Module.parse(SAMPLE)
    state, file = ir.AsmState(module.operation), io.StringIO()
    ir.Operation.create("arith.addi", ip=ir.InsertionPoint.at_block_begin(entry(module)))
    module.operation.print(state, file)
    assert '"func.func"' in file.getvalue()
    assert module.operation.get_asm(assume_verified=assume_verified) == file.getvalue()
    assert '"arith.muli"' in str(entry(module))
    assert '"arith.muli"' in str(entry(module).operations[3].result)


def test_every_edit_is_seen_by_the_next_verification():
    f32 = ir.Type.parse("f32")
    edits = [
        lambda block: block.arguments[0].set_type(f32),
        lambda block: block.add_argument(f32, ir.Location.unknown()),
        lambda block: block.create_after(),
        lambda block: block.operations[1].move_after(block.operations[2]),
        lambda block: block.operations[3].erase(),
        lambda block: block.operations[3].detach_from_parent(),
        lambda block: block.operations[0].attributes.__delitem__("value"),
        lambda block: block.operations[1].operands.__setitem__(0, block.operations[2]),
        lambda block: block.arguments[0].replace_all_uses_with(block.operations[2].result),
    ]
    for edit in edits:
        module = ir.Module.parse(SAMPLE)
        assert module.operation.verify()
        edit(entry(module))
        with pytest.raises(ir.MLIRError):
            module.operation.verify()


def bytecode(op, **options):
    file = io.BytesIO()
    op.write_bytecode(file, **options)
    return file.getvalue()


@pytest.mark.parametrize("version", [None, 1, 6])
def test_bytecode_round_trip(version, tmp_path):
    module = ir.Module.parse(RICH)
    data = bytecode(module.operation, desired_version=version)
    (tmp_path / "m.mlirbc").write_bytes(data)
    copies = ir.Module.parse(data), ir.Module.parseFile(tmp_path / "m.mlirbc")
    for copy in (*(copy.operation for copy in copies), ir.Operation.parse(data)):
        assert copy.get_asm(enable_debug_info=True) == module.operation.get_asm(
            enable_debug_info=True
        )


def test_bytecode_with_an_aligned_resource():
    module = ir.Module.parse("""
        "t.op"() {value = dense_resource<blob> : tensor<1xi32>} : () -> ()
        {-# dialect_resources: {builtin: {blob: "0x0001000007000000"}} #-}""")
    other = ir.Context()
    other.allow_unregistered_dialects = True
    assert str(ir.Module.parse(bytecode(module.operation), other)) == str(module)


def test_bytecode_of_ir_that_is_used_from_outside():
    module = ir.Module.parse("""
      %x = "t.source"() : () -> i32
      "t.sink"(%x, %x) : (i32, i32) -> ()""")
    source, sink = module.body
    alone = ir.Operation.parse(bytecode(source))
    assert (alone.name, str(alone.result.type)) == ("t.source", "i32")

    detached = sink.clone(ip=False)
    assert str(ir.Module.parse(bytecode(module.operation))) == str(module)
    assert str(pickle.loads(pickle.dumps(module))) == str(module)
    assert list(detached.operands) == [source.result] * 2


def test_bytecode_refusals():
    module = ir.Module.parse(SAMPLE)
    with pytest.raises(ValueError, match="bytecode version 99"):
        bytecode(module.operation, desired_version=99)
    with pytest.raises(ValueError, match="from outside the arith.addi"):
        bytecode(entry(module).operations[1])
    with pytest.raises(TypeError, match="file must be a path, or an object with a write method"):
        module.operation.write_bytecode(7)


@given(cut=st.integers(4, 200))
def test_truncated_bytecode_is_refused(cut):
    with ir.Context():
        data = bytecode(ir.Module.parse(SAMPLE).operation)
        with pytest.raises(ir.MLIRError):
            ir.Module.parse(data[: min(cut, len(data) - 1)])


def test_bytecode_that_lists_more_attributes_than_it_announces():
    data = bytearray(bytecode(ir.Module.parse(SAMPLE).operation))
    # After the producer's name, a section is a kind, a size and its bytes. Small n is 2n + 1.
    position = data.index(0, 5) + 1
    while data[position] != 3:
        position += 2 + data[position + 1] // 2
    data[position + 2] -= 2
    with pytest.raises(ir.MLIRError, match="table of attributes and types is damaged"):
        ir.Module.parse(bytes(data))


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_files_as_users_save_them(tmp_path, mark, newline):
    clean = '// café\n"t.op"() {note = "naïve"} : () -> ()\n' + SAMPLE
    path = tmp_path / "my földer" / "résumé 1.mlir"
    path.parent.mkdir()
    path.write_bytes((mark + clean).replace("\n", newline).encode())
    module = ir.Module.parseFile(str(path))
    assert str(module) == str(ir.Module.parse(clean)) == str(ir.Module.parse(path.read_bytes()))
    location = module.body.operations[1].location
    assert (location.filename, location.start_line) == (str(path), 4)


def test_type_and_attribute_in_white_space():
    assert ir.Type.parse("\r\n  i32\r\n") == ir.IntegerType.get_signless(32)
    assert ir.Attribute.parse(" unit ") == ir.UnitAttr.get()


def test_missing_file(tmp_path):
    with pytest.raises(ir.MLIRError, match=r"could not open input file .*nope: No such file"):
        ir.Module.parseFile(str(tmp_path / "nope"))


def test_operation_parse():
    assert ir.Operation.parse('"t.op"() : () -> ()', source_name="x").location.filename == "x"
    with pytest.raises(ir.MLIRError, match="single top-level operation, found: 2"):
        ir.Operation.parse('"t.op"() : () -> ()\n' * 2)
    with pytest.raises(ir.MLIRError, match="requires one result"):
        ir.Operation.parse('"arith.addi"() : () -> ()')


@pytest.mark.parametrize("as_path", [str, lambda path: path])
def test_writing_to_a_path(context, tmp_path, as_path):
    op, file = ir.Module.parse('module @"é" {}').operation, tmp_path / "é.mlir"
    for write in (
        lambda path: op.print(file=path),
        lambda path: op.print(file=path, binary=True),
        lambda path: op.print(ir.AsmState(op), path),
        op.write_bytecode,
    ):
        file.write_text("older and longer " * 100)
        write(as_path(file))
        assert str(ir.Module.parseFile(file)) == str(op)
    with pytest.raises(FileNotFoundError):
        op.write_bytecode(as_path(tmp_path / "absent" / "m"))


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["UTF-16-LE", "UTF-16-BE", "UTF-32-LE", "UTF-32-BE"])
def test_a_wide_encoding_is_named(context, tmp_path, mark, encoding):
    (tmp_path / "m").write_text(mark + "module {}", encoding)
    with pytest.raises(ir.MLIRError, match=f"encoded as {encoding[:6]}, and MLIR reads only UTF-8"):
        ir.Module.parseFile(tmp_path / "m")


def test_an_op_whose_custom_printer_crashes_is_in_generic_form(context):
    module = ir.Module.parse("""transform.sequence failures(propagate) {
      ^bb0(%root: !transform.any_op):
        %tiled = "transform.structured.tile_using_for"(%root)
          : (!transform.any_op) -> !transform.any_op }""")
    for op in module.operation, module.body.operations[0]:
        assert '"transform.structured.tile_using_for"(' in str(op)
