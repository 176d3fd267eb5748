import itertools

import pytest

from mlir import ir
from mlir.dialects import llvm

Struct = llvm.StructType


def described(struct):
    return struct.name, struct.body, struct.packed, struct.opaque


def test_kinds_of_struct(context):
    i32, f32 = ir.Type.parse("i32"), ir.Type.parse("f32")
    assert described(Struct.get_literal([i32])) == (None, [i32], False, False)
    assert described(Struct.get_literal([])) == (None, [], False, False)
    assert described(Struct.get_opaque("o")) == ("o", None, False, True)

    named = Struct.get_identified("s")
    assert named.opaque
    named.set_body([i32], packed=True)
    named.set_body([i32], packed=True)
    assert described(named) == ("s", [i32], True, False)
    assert described(Struct.new_identified("s", [f32])) == ("s.1", [f32], False, False)


def test_bad_bodies_are_refused(context):
    i32, void = ir.Type.parse("i32"), ir.Type.parse("!llvm.void")
    for message, call in [
        ("already set", lambda: Struct.new_identified("s", [i32]).set_body([])),
        ("already set", lambda: Struct.get_opaque("o").set_body([i32])),
        ("literal", lambda: Struct.get_literal([i32]).set_body([i32])),
        ("llvm.void", lambda: Struct.get_literal([void])),
        ("llvm.void", lambda: Struct.get_literal_unchecked([void])),
        ("llvm.void", lambda: Struct.new_identified("t", [void])),
        ("llvm.void", lambda: Struct.get_identified("u").set_body([void])),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_constant_takes_its_attributes_type(body):
    llvm.mlir_constant(ir.Attribute.parse("3 : i16"))
    assert body.text() == "%0 = llvm.mlir.constant(3 : i16) : i16"
    with pytest.raises(TypeError, match="Attribute"):
        llvm.mlir_constant(3)


def test_translation_leaves_the_module_as_it_was(context):
    # LLVM IR cannot say this branch, so translation adds a block.
    module = ir.Module.parse("""
        llvm.func @pick(%c: i1, %a: i32, %b: i32) -> i32 {
          llvm.cond_br %c, ^end(%a : i32), ^end(%b : i32)
        ^end(%r: i32):
          llvm.return %r : i32
        }""")
    before = str(module)
    text = llvm.translate_module_to_llvmir(module.operation)
    assert "define i32 @pick(i1 %0, i32 %1, i32 %2)" in text
    assert "phi i32" in text
    assert str(module) == before


def test_failed_translation_raises(body):
    with pytest.raises(ValueError, match=r"func\.func"):
        llvm.translate_module_to_llvmir(body.module)
    with pytest.raises(ValueError, match="must be a module"):
        llvm.translate_module_to_llvmir(body.pair)
    llvm.ReturnOp()
    with pytest.raises(ir.MLIRError):
        llvm.translate_module_to_llvmir(body.module)


def test_what_only_llvm_finds_invalid_is_named_in_the_error(context, capfd):
    module = ir.Module.parse("""
      llvm.func @f() attributes {passthrough = ["noinline", "alwaysinline"]} { llvm.return }""")
    with pytest.raises(ValueError, match="'noinline and alwaysinline' are incompatible"):
        llvm.translate_module_to_llvmir(module)
    assert capfd.readouterr().err == ""


def test_struct_cannot_contain_itself(context):
    first, second = Struct.get_identified("first"), Struct.get_identified("second")
    first.set_body([second])
    with pytest.raises(ValueError, match="itself"):
        second.set_body([Struct.get_literal([first])])
    second.set_body([llvm.PointerType.get()])
    assert str(first) == '!llvm.struct<"first", (struct<"second", (ptr)>)>'


def test_bodies_set_from_the_outside_in_meet_the_nesting_limit(context):
    chain = [Struct.get_identified(f"s{i}") for i in range(2000)]
    with pytest.raises(ValueError, match="levels deep"):
        for outer, inner in itertools.pairwise(chain):
            outer.set_body([inner])
    assert str(chain[0]).count("struct<") > 500


def test_array_type(context):
    f32 = ir.F32Type.get()
    array = llvm.ArrayType.get(f32, 2**40)
    assert (array.element_type, array.num_elements) == (f32, 2**40)
    assert isinstance(ir.Type.parse("!llvm.array<2 x f32>"), llvm.ArrayType)
    with pytest.raises(ir.MLIRError, match="invalid array element type"):
        llvm.ArrayType.get(ir.Type.parse("!llvm.void"), 1)


def test_function_type(context):
    f32, void = ir.F32Type.get(), ir.Type.parse("!llvm.void")
    function = llvm.FunctionType.get(void, (f32, f32), is_var_arg=True)
    assert str(function) == "!llvm.func<void (f32, f32, ...)>"
    assert (function.return_type, function.inputs) == (void, [f32, f32])
    assert (function.num_inputs, function.is_var_arg) == (2, True)
    with pytest.raises(ir.MLIRError, match="invalid function argument type"):
        llvm.FunctionType.get(f32, [void])
    with pytest.raises(ValueError, match="argument_types"):
        llvm.FunctionType.get(f32, [ir.F32Type.get(ir.Context())])


def test_what_verified_is_checked_again_when_a_struct_gets_its_body(context):
    struct, module = llvm.StructType.get_identified("s"), ir.Module.create()
    llvm.ConstantOp(struct, ir.ArrayAttr.get([]), ip=ir.InsertionPoint(module.body))
    module.operation.verify()
    struct.set_body([ir.F32Type.get()] * 2)
    with pytest.raises(ir.MLIRError, match="array attribute of size 2"):
        module.operation.verify()
