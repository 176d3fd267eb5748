"""mlir.dialects.transform.interpreter."""

import pytest

from ir_support import stale
from mlir import ir
from mlir.dialects.transform import interpreter
from mlir.passmanager import PassManager
from mlir.rewrite import RewritePatternSet, apply_patterns_and_fold_greedily
from passes.samples import functions, op_names, ops_of, sample

pytestmark = pytest.mark.usefixtures("context")

ANY = "!transform.any_op"
CANONICALIZE = (
    f"transform.apply_patterns to %root {{ transform.apply_patterns.canonicalization }} : {ANY}"
)
FILL = """func.func @f(%x: f32, %t: tensor<8xf32>) -> tensor<8xf32> {
  %r = linalg.fill ins(%x : f32) outs(%t : tensor<8xf32>) -> tensor<8xf32>
  return %r : tensor<8xf32> }"""
TILE = (
    f"%tiled, %loop = transform.structured.tile_using_for %root tile_sizes [4] "
    f": ({ANY}) -> ({ANY}, {ANY})"
)


def sequence(body, name="__transform_main", effect="readonly"):
    return f"""transform.named_sequence @{name}(%root: {ANY} {{transform.{effect}}}) {{
      {body}
      transform.yield }}"""


def script(*sequences):
    return ir.Module.parse(
        "module attributes {transform.with_named_sequence} {" + "\n".join(sequences) + "}"
    )


def apply(payload, body, effect="readonly", options=None):
    module = script(sequence(body, effect=effect))
    interpreter.apply_named_sequence(payload, module.body.operations[0], module, options)


def test_transforms_the_payload():
    module = sample()
    unused, total, *_ = ops_of(module)
    apply(module, CANONICALIZE)
    assert ops_of(module)[0] == total
    with stale("a transform"):
        unused.get_asm()


def test_the_payload_root_can_be_consumed():
    module = ir.Module.parse(FILL)
    fill = ops_of(module)[0]
    apply(fill, TILE, "consumed")
    assert "scf.for" in op_names(module)
    with stale("a transform"):
        fill.get_asm()


def test_runs_registered_passes():
    module = sample()
    body = f'transform.apply_registered_pass "canonicalize" to %root : ({ANY}) -> {ANY}'
    apply(module, body, "consumed")
    assert "arith.constant" not in op_names(module)


def test_failure_carries_its_diagnostics():
    with pytest.raises(ValueError, match="Failed to apply named transform sequence") as caught:
        apply(sample(), f'transform.cast %root : {ANY} to !transform.op<"func.func">')
    assert isinstance(caught.value, ir.MLIRError)
    (diagnostic,) = caught.value.error_diagnostics
    assert "incompatible payload operation name" in diagnostic.message
    assert "incompatible payload operation name" in str(caught.value)


def test_remarks_reach_handlers(context):
    seen = []
    with context.attach_diagnostic_handler(lambda d: seen.append(d.message) or True):
        apply(sample(), f'transform.debug.emit_remark_at %root, "here" : {ANY}')
    assert seen == ["here"]


def test_links_a_library():
    main = script(
        sequence(f"transform.include @clean failures(propagate) (%root) : ({ANY}) -> ()"),
        f"transform.named_sequence private @clean({ANY} {{transform.readonly}})",
    )
    library, module = script(sequence(CANONICALIZE, "clean")), sample()
    before = str(library)
    interpreter.apply_named_sequence(module, main.body.operations[0], library)
    assert "arith.constant" not in op_names(module)
    assert str(library) == before


def test_options():
    options = interpreter.TransformOptions()
    assert (options.expensive_checks, options.enforce_single_top_level_transform_op) == (True, True)
    options.expensive_checks = options.enforce_single_top_level_transform_op = False
    assert not options.expensive_checks
    assert not options.enforce_single_top_level_transform_op
    module = sample()
    apply(module, CANONICALIZE, options=options)
    assert "arith.constant" not in op_names(module)


def test_wrong_arguments():
    module, transforms = sample(), script(sequence(CANONICALIZE))
    main = transforms.body.operations[0]
    for arguments, message in [
        ((module, module, transforms), "must implement TransformOpInterface"),
        ((module, main, main), "must be a builtin.module"),
        ((module, ops_of(transforms)[0], transforms), "defined outside it"),
        ((ir.Module.parse("", ir.Context()), main, transforms), "another context"),
    ]:
        with pytest.raises(ValueError, match=message):
            interpreter.apply_named_sequence(*arguments)


def test_invalid_payload_or_script():
    module, transforms = sample(), script(sequence(CANONICALIZE))
    main = transforms.body.operations[0]
    ops_of(module)[-1].erase()
    with pytest.raises(ValueError, match="terminator"):
        interpreter.apply_named_sequence(module, main, transforms)
    ops_of(transforms)[-1].erase()
    with pytest.raises(ValueError, match="terminator"):
        interpreter.apply_named_sequence(sample(), main, transforms)


def test_inside_a_pass():
    module, passes = functions(3), PassManager("builtin.module")
    passes.add(lambda op, _: apply(op, CANONICALIZE), op_name="func.func")
    passes.run(module)
    assert "arith.constant" not in str(module)


def test_inside_a_pattern():
    def tile(op, _):
        if op.operation.parent.name == "scf.for":
            return True
        apply(op, TILE, "consumed")

    module, patterns = ir.Module.parse(FILL), RewritePatternSet()
    patterns.add("linalg.fill", tile)
    apply_patterns_and_fold_greedily(module, patterns.freeze())
    assert str(module).count("scf.for") == 1


def test_erasing_the_op_of_a_running_pass():
    body = f"""%module = transform.get_parent_op %root : ({ANY}) -> {ANY}
      transform.apply_registered_pass "symbol-dce" to %module : ({ANY}) -> {ANY}"""
    module = ir.Module.parse("func.func private @unused() { return }")
    passes = PassManager("builtin.module")
    passes.add(lambda op, _: apply(op, body), op_name="func.func")
    with pytest.raises(ir.MLIRError, match="was erased"):
        passes.run(module)
    assert len(module.body.operations) == 0


def test_merge_copies_symbols():
    target, other = script(sequence("", "a")), script(sequence("", "b"))
    interpreter.copy_symbols_and_merge_into(target, other)
    assert [op.sym_name.value for op in target.body] == ["a", "b"]
    assert [op.sym_name.value for op in other.body] == ["b"]


def test_a_failed_merge_changes_nothing():
    target = ir.Module.parse("func.func private @a() { return }\nfunc.func @b() { return }")
    other = ir.Module.parse("func.func @a() { return }\nfunc.func @b() { return }")
    before = str(target)
    with pytest.raises(ValueError, match=r"(?s)Failed to merge symbols.*doubly defined symbol @b"):
        interpreter.copy_symbols_and_merge_into(target, other)
    with pytest.raises(ValueError, match="must be a symbol table"):
        interpreter.copy_symbols_and_merge_into(target, other.body.operations[0])
    assert str(target) == before
