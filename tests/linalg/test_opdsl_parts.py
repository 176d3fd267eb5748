"""What OpDSL tells about a definition, for programs that analyse one or build its op themselves."""

import ast
import graphlib
import importlib.util
from pathlib import Path

import pytest
import yaml

from linalg_support import arguments
from mlir import ir
from mlir.dialects import linalg
from mlir.dialects.linalg import TV, D, S, TensorDef, TypeFn
from mlir.dialects.linalg.opdsl.lang import emitter


def define():
    @linalg.linalg_structured_op
    def strided(
        A=TensorDef(TV.T, S.M, S.K),  # noqa: B008
        scale=linalg.ScalarDef(TV.T),  # noqa: B008
        C=TensorDef(TV.U, S.M, output=True),  # noqa: B008
        steps=linalg.IndexAttrDef(S.Step, default=[2]),  # noqa: B008
        cast=linalg.TypeFnAttrDef(default=TypeFn.cast_signed),  # noqa: B008
    ):
        linalg.domain(D.m, D.k)
        C[D.m] += cast(TV.U, A[D.m * S.Step, D.k] * scale) + cast(TV.U, linalg.index(D.k))

    return strided


def config_of(op):
    return linalg.LinalgOpConfig.from_linalg_op_def(op.op_def)[0].structured_op


def test_an_expression_lists_what_it_uses():
    (value,) = define().op_def.comprehensions[0].values

    def collected(what):
        found = set()
        getattr(value, f"collect_{what}")(found)
        return sorted(map(repr, found))

    assert collected("dim_uses") == ["Dim(k)", "Dim(m)"]
    assert collected("indices") == ["index(Dim(k))"]
    assert collected("scalar_uses") == ["scale"]
    assert [use[0] for use in collected("tensor_uses")] == ["A", "C"]


def test_an_index_has_a_scalar_form_once_it_has_a_position():
    position, state = linalg.index(D.k), config_of(define()).affine_state
    with pytest.raises(ValueError, match="resolve_dimension_name"):
        position.to_scalar_expression()
    position.resolve_dimension_name(state)
    assert (position + position).to_scalar_expression().scalar_fn.operands[1].scalar_index.dim == 1


def test_a_config_has_the_map_of_each_use():
    config = config_of(define())
    maps = {use.tensor_name: str(each.indexing_map) for use, each in config.uses.items()}
    assert maps == {
        "A": "(d0, d1)[s0, s1, s2] -> (d0 * s2, d1)",
        "C": "(d0, d1)[s0, s1, s2] -> (d0)",
    }
    assert str(config.operands[config.inputs[1]].indexing_map).endswith("-> ()")


def test_yaml_reads_back():
    class Loader(yaml.SafeLoader):
        pass

    for cls in linalg.ScalarAssign, linalg.ScalarExpression:
        Loader.add_constructor(cls.yaml_tag, cls.from_yaml)
    read = yaml.load(config_of(define()).assignments[0].as_linalg_yaml(), Loader)
    assert (read.arg, read.value.scalar_fn["fn_name"]) == ("C", "add")


def test_the_parts_of_a_call(context):
    a, scale, c = arguments("tensor<9x4xf32>", "f32", "tensor<3xf64>").arguments
    parts = emitter.prepare_common_structured_op(
        config_of(define()), a, scale, outs=[c], steps=[3], loc=None, ip=None
    )
    every, ins, outs, values, results, types, maps, iterators, steps, functions, elements = parts
    assert emitter._get_operand_def_names(*every) == ["A", "scale", "C", "steps", "cast"]
    assert (len(ins), len(outs), values, results) == (2, 1, [c], [c.type])
    assert (str(types["T"]), str(types["U"]), str(types["I32"])) == ("f32", "f64", "i32")
    assert str(maps[0]) == "affine_map<(d0, d1) -> (d0 * 3, d1)>"
    assert "reduction" in str(iterators[1])
    assert str(steps["steps"]) == "dense<3> : tensor<1xi64>"
    assert functions == {"cast": ("cast_signed", linalg.OperandKind.TYPE_FN_ATTR)}
    assert list(map(str, elements)) == ["f32", "f32", "f64"]


def test_a_changed_definition_is_read_again(context):
    strided, block = define(), arguments("tensor<9x4xf32>", "f32", "tensor<3xf32>")
    *ins, out = block.arguments
    with ir.InsertionPoint(block):
        before = strided(*ins, outs=[out]).owner
        strided.op_def.domain.reverse()
        after = strided(*ins, outs=[out]).owner
    assert list(after.iterator_types) == list(before.iterator_types)[::-1]


def test_no_module_of_linalg_imports_itself_in_a_cycle():
    """Also not for type checkers, or inside a function."""
    root = Path(linalg.__file__).parent
    files = {
        ".".join((linalg.__name__, *file.relative_to(root).with_suffix("").parts)): file
        for file in root.rglob("*.py")
    }
    files = {name.removesuffix(".__init__"): (name, file) for name, file in files.items()}
    graph = {name: set() for name in files}
    for name, (full_name, file) in files.items():
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom):
                relative = "." * node.level + (node.module or "")
                source = importlib.util.resolve_name(relative, full_name.rpartition(".")[0])
                for alias in node.names:
                    part = f"{source}.{alias.name}"
                    graph[name].add(part if part in files else source)
    assert f"{linalg.__name__}._structured" in graph[f"{linalg.__name__}.opdsl.lang.emitter"]
    graphlib.TopologicalSorter(graph).prepare()
