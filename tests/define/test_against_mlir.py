"""MLIR's own .td files, loaded under other names, behave as the dialects that were compiled."""

import random
from collections import Counter
from pathlib import Path

import pytest

from define_support import RandomOps, definition_of, outcome_of, rename, renamed_copy
from mlir import ir
from mlir.dialects import ext

DIALECTS = ["arith", "cf", "complex", "index", "math", "tensor"]
SAMPLES = Path(__file__).parent / "samples"
# These verify through methods that each op writes in C++.
CHECKING_INTERFACES = {
    "CastOpInterface",
    "OffsetSizeAndStrideOpInterface",
    "WeightedBranchOpInterface",
}


def load_copy(dialect, folder):
    return ext.load_td(
        renamed_copy(dialect, folder), include_dirs=[folder], dialect=f"my_{dialect}"
    )


def is_verified_in_cpp(op):
    traits = {trait["name"].removesuffix("::Trait") for trait in op.get("traits", ())}
    infers_in_cpp = "InferTypeOpInterface" in traits and not op["infers_types"]
    verifiers = {"verify_invariants", "verify_region_invariants"} & set(op.get("hand_written", ()))
    return bool(verifiers or infers_in_cpp or traits & CHECKING_INTERFACES)


def check_same_text(real, dialect, has_format=True):
    """The copy reads both of the real dialect's forms, and writes what that does."""
    for text in (real.generic, real.custom)[: 1 + has_format]:
        copy = outcome_of(rename(text, dialect))
        assert copy.error == ""
        assert copy.generic == rename(real.generic, dialect)
        assert copy.custom == rename(real.custom, dialect) or not has_format


@pytest.mark.parametrize("dialect", DIALECTS)
def test_random_ops(context, dialect, tmp_path):
    load_copy(dialect, tmp_path)
    definition = definition_of(dialect)
    ops = RandomOps(definition, random.Random(dialect))
    seen = Counter()
    for op in definition["ops"]:
        for _ in range(120):
            text = ops.write(op)
            real = outcome_of(text)
            seen[bool(real.error)] += 1
            if not real.error:
                check_same_text(real, dialect, "format" in op)
            elif not is_verified_in_cpp(op):
                assert outcome_of(rename(text, dialect)).error, f"{text}\n{real.error}"
    assert min(seen[True], seen[False]) > len(definition["ops"])


@pytest.mark.parametrize("dialect", ["cf", "tensor"])
def test_what_is_seldom_valid_by_chance(context, dialect, tmp_path):
    load_copy(dialect, tmp_path)
    check_same_text(outcome_of((SAMPLES / f"{dialect}.mlir").read_text()), dialect)


def test_bytecode_passes_between_the_compiled_dialect_and_its_td(context, tmp_path):
    """The copy's name is as long as the real one, so that the bytes can be edited."""
    source = renamed_copy("tensor", tmp_path)
    for file in tmp_path.rglob("*.td"):
        file.write_text(file.read_text().replace('"my_tensor"', '"tensoz"'))
    ext.load_td(source, include_dirs=[tmp_path], dialect="tensoz")
    real = ir.Module.parse((SAMPLES / "tensor.mlir").read_text())
    with (tmp_path / "real").open("wb") as file:
        real.operation.write_bytecode(file)
    copy = ir.Module.parse((tmp_path / "real").read_bytes().replace(b"tensor\0", b"tensoz\0"))
    generic = [each.operation.get_asm(print_generic_op_form=True) for each in (real, copy)]
    assert generic[0].replace('"tensor.', '"tensoz.') == generic[1] != generic[0]
