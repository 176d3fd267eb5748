"""The YAML dump, which MLIR's own generator must accept."""

import subprocess
import sys

import yaml

LIBRARY = '''
from mlir.dialects.linalg.opdsl.lang import *

@linalg_structured_op
def scaled_pool_1d(
    I=TensorDef(T, S.OW * S.SW + S.K),
    K=TensorDef(V, S.K, index_dims=[D.k]),
    O=TensorDef(U, S.OW, output=True),
    cast=TypeFnAttrDef(default=TypeFn.cast_unsigned),
    strides=IndexAttrDef(S.SW, default=[2]),
):
    """Pools.

    Then: doubles.
    """
    implements(ConvolutionOpInterface)
    defines(Canonicalizer)
    domain(D.w, D.k)
    O[D.w] += cast(U, I[D.w * S.SW + D.k]) * 2
'''


def dump(tmp_path, source):
    path = tmp_path / "my ops.py"
    path.write_text(source)
    command = [sys.executable, "-m", "mlir.dialects.linalg.opdsl.dump_oplib", "--file", path]
    return subprocess.run(command, capture_output=True, text=True)


def call(kind, *operands, **fields):
    return {"scalar_fn": {"kind": kind, **fields, "operands": list(operands)}}


def test_dump(tmp_path):
    document = yaml.load(dump(tmp_path, LIBRARY).stdout, yaml.BaseLoader)
    assert document["metadata"] == {
        "name": "scaled_pool_1d",
        "cpp_class_name": "ScaledPool1DOp",
        "doc": "Pools.\n\nThen: doubles.",
        "implements": ["LinalgConvolutionOpInterface"],
        "defines": ["hasCanonicalizer"],
    }
    op = document["structured_op"]
    assert op["args"][0]["shape_map"] == "affine_map<()[s0, s1, s2] -> (s0 * s1 + s2)>"
    assert op["args"][3] == {"name": "cast", "kind": "type_fn_attr", "default_fn": "cast_unsigned"}
    assert op["args"][4]["index_attr_map"] == "affine_map<()[s0, s1, s2] -> (s1)>"
    assert op["indexing_maps"]["static_indexing_maps"] == [
        f"affine_map<(d0, d1)[s0, s1, s2] -> ({index})>" for index in ("d0 * s1 + d1", "d1", "d0")
    ]
    assert op["iterator_types"] == ["parallel", "reduction"]
    element = call("type", {"scalar_arg": "I"}, attr_name="cast", type_var="U")
    two = call("type", {"scalar_const": "2 : i64"}, fn_name="cast_signed", type_var="U")
    scaled = call("binary", element, two, fn_name="mul")
    assert op["assignments"] == [
        {"arg": "O", "value": call("binary", {"scalar_arg": "O"}, scaled, fn_name="add")}
    ]


def test_mlirs_generator_reads_the_dump(tmp_path):
    text = dump(tmp_path, LIBRARY).stdout
    command = ["mlir-linalg-ods-yaml-gen-22", "-o-ods-decl=-"]
    generated = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
    assert 'def ScaledPool1DOp : LinalgStructuredBase_Op<"scaled_pool_1d"' in generated.stdout


def test_a_file_with_no_ops_is_an_error(tmp_path):
    result = dump(tmp_path, "")
    assert result.returncode == 1
    assert "define no op" in result.stderr


def test_mlirs_own_ops_can_be_dumped():
    command = [sys.executable, "-m", "mlir.dialects.linalg.opdsl.dump_oplib", ".ops.core_named_ops"]
    text = subprocess.check_output(command, text=True)
    command = ["mlir-linalg-ods-yaml-gen-22", "-o-ods-decl=-"]
    generated = subprocess.check_output(command, input=text, text=True)
    assert generated.count(" : LinalgStructuredBase_Op<") == 81
