"""Builds and runs each named op, in both forms, on shapes found from the op itself."""

import re

import numpy as np
import pytest

from linalg_support import add_function, arguments, type_of
from mlir import ir, jit
from mlir.dialects import _linalg_ops_gen, linalg

NAMES = sorted(
    cls.OPERATION_NAME.removeprefix("linalg.")
    for cls in vars(_linalg_ops_gen).values()
    if hasattr(cls, "result_tensors")
    and cls.OPERATION_NAME not in ("linalg.generic", "linalg.contract", "linalg.elementwise")
)


def steps_for(name):
    if not hasattr(getattr(linalg, name).op_class, "strides"):
        return {}
    digit = re.search(r"_(\d)d", name)
    count = int(digit[1]) if digit else len(name.split("_")[1]) - 2
    return {"strides": [2, 1, 3][:count], "dilations": [3, 2, 1][:count]}


def dtypes_for(name, count):
    if name == "fill_rng_2d":
        return [np.float64, np.float64, np.int32, np.float32]
    if name == "select":
        return [np.bool_] + [np.float32] * 3
    return [np.int32 if re.search("_q$|quantized|unsigned", name) else np.float32] * count


def indexing_maps(name):
    """Tries operands until the op's complaints about their count and ranks stop."""
    ranks = [3, 3, 3 - ("reduce" in name)] if re.match("batch_(reduce_)?matmul", name) else [2]
    for _ in range(8):
        elements = [type_of(dtype(0)) for dtype in dtypes_for(name, len(ranks))]
        types = [
            f"tensor<{'?x' * rank}{element}>" if rank or i == len(ranks) - 1 else element
            for i, (rank, element) in enumerate(zip(ranks, elements[-len(ranks) :], strict=True))
        ]
        block = arguments(*types)
        *ins, out = block.arguments
        try:
            result = getattr(linalg, name)(
                *ins, outs=[out], ip=ir.InsertionPoint(block), **steps_for(name)
            )
            return [each.value for each in linalg.get_indexing_maps(result.owner)]
        except (ValueError, ir.MLIRError) as error:
            if found := re.search(r"expected (\d) input", str(error)):
                ranks = [0 if name == "fill" else 2] * int(found[1]) + [2]
            elif found := re.search(r"operand #(\d) rank .* indexing_map \((\d)\)", str(error)):
                ranks[int(found[1])] = int(found[2])
            else:
                raise
    raise AssertionError(f"no ranks fit {name}")


def operands_for(name):
    maps = indexing_maps(name)
    last = {f"d{loop}": 1 + loop % 2 for loop in range(maps[0].n_dims)}
    random = np.random.default_rng(0)
    operands = []
    for map_, dtype in zip(maps, dtypes_for(name, len(maps)), strict=True):
        shape = [eval(str(index), {}, last) + 1 for index in map_.results]
        numbers = random.integers(0, 2, shape) if dtype is np.bool_ else random.uniform(1, 9, shape)
        operands.append(numbers.astype(dtype) if shape or map_ is maps[-1] else dtype(numbers))
    return operands


def test_all_of_mlirs_named_ops_are_found():
    assert len(NAMES) == 84


@pytest.mark.parametrize("name", NAMES)
def test_named_and_generic_forms_agree(context, name):
    operands = operands_for(name)
    module = ir.Module.create()
    for form, op_name in (("named", name), ("generic", "generic")):

        def body(*values, generic=form == "generic"):
            *ins, out = values
            return getattr(linalg, name)(*ins, outs=[out], emit_generic=generic, **steps_for(name))

        function = add_function(module, form, map(type_of, operands), body)
        assert [op.name for op in function.entry_block] == [f"linalg.{op_name}", "func.return"]
    module.operation.verify()

    kernels = jit.compile(module)
    named = kernels.named(*operands)
    assert named.shape == operands[-1].shape
    assert not np.array_equal(named, operands[-1])
    np.testing.assert_allclose(kernels.generic(*operands), named, rtol=1e-5)


@pytest.mark.parametrize(
    "name", [name for name in NAMES if hasattr(getattr(linalg, name), "op_def")]
)
def test_its_definition_has_mlirs_maps_and_body(context, name):
    """Only then does a definition build the named op in place of a generic."""
    defined = linalg.DefinedOpCallable(name, getattr(linalg, name).op_def)
    types = [type_of(operand) for operand in operands_for(name)]
    if name == "copy" or name.startswith(("pooling", "conv", "depthwise", "dot")):
        # With narrower inputs, the casts show.
        types[0] = re.sub(r"([fi])32", r"\g<1>16", types[0])
    block = arguments(*types)
    *ins, out = block.arguments
    result = defined(*ins, outs=[out], ip=ir.InsertionPoint(block), **steps_for(name))
    assert result.owner.name == f"linalg.{name}"
