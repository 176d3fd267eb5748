"""mlir-pygen as a user runs it, and modules that mlir-tblgen generated."""

import importlib
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ir_support import run_python
from mlir import ir
from mlir.dialects import _ods_tables, arith, ext
from ods_support import LIBS, PYGEN, tblgen

HERE = Path(__file__).parent
TOY = HERE / "Toy.td"


def pygen(*arguments):
    return subprocess.run([PYGEN, *arguments], capture_output=True, text=True)


def generate(source, folder, *options):
    done = pygen(source, "--dialect", "toy", "-o", folder, *options)
    assert (done.returncode, done.stderr) == (0, "")
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    generate(TOY, folder)
    return folder


@pytest.fixture(scope="module")
def toy(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        return importlib.import_module("toy")


def test_ops_of_an_unregistered_dialect(f, toy):
    one = arith.constant(ir.F64Type.get(), 1.0)
    add = toy.add(one, one, fill_color=toy.Color.None_).owner
    assert type(add) is toy.AddOp
    assert (
        str(add) == '%0 = "toy.add"(%cst, %cst) {fillColor = #toy.color<none>} : (f64, f64) -> f64'
    )
    assert toy.count(add, in_=[one, add]).type == f.index


def test_groups(f, toy):
    op = toy.ZipOp(None, [f.f32], [f.x, f.t], f.n, [f.m, f.c], 2, int=True)
    assert (list(op.left), op.middle, list(op.right)) == ([f.x, f.t], f.n, [f.m, f.c])
    assert (op.first, list(op.rest), op.int) == (None, [op.results[0]], True)
    assert [op.property, *op.otherBodies] == list(op.regions)
    with pytest.raises(ValueError, match="left and right must be equally long, not 2 and 0"):
        toy.zip(None, [], [f.x, f.x], f.n, [], 0)


def test_unregistered_ops_must_be_allowed(context, toy):
    with pytest.raises(ValueError, match=r"toy.count"):
        toy.count(arith.constant(ir.IndexType.get(), 0), [])


def test_descriptions_stay_text(toy):
    assert toy.AddOp.__doc__ == (
        'adds, à la carte\n\nText stays text: """ + __import__("os").abort() + """ \\N{x} \\\n'
        "  {0} ends here"
    )


def test_inside_a_package(tmp_path):
    generate(TOY, tmp_path / "my" / "dialects")
    run_python(f"""
        import sys
        sys.path.insert(0, {str(tmp_path)!r})
        from my.dialects import toy
        assert toy.AddOp.__module__ == "my.dialects._toy_ops_gen"
    """)


@pytest.mark.parametrize("newline", [b"\r\n", b"\r"])
def test_how_a_file_was_saved_does_not_matter(tmp_path, newline):
    source = tmp_path / "a földer" / "My Toy.td"
    source.parent.mkdir()
    source.write_bytes(b'\xef\xbb\xbfinclude "Toy.td"\r\n')
    source.with_name(TOY.name).write_bytes(
        b"\xef\xbb\xbf" + TOY.read_bytes().replace(b"\n", newline)
    )
    assert generate(source, tmp_path / "out put") == generate(TOY, tmp_path / "clean")


def test_a_hand_written_module_is_kept(tmp_path):
    (tmp_path / "toy.py").write_text("from ._toy_ops_gen import *\n")
    files = generate(TOY, tmp_path)
    assert files["toy.py"] == "from ._toy_ops_gen import *\n"
    assert "toy.pyi" not in files


def test_a_hand_written_stub_is_kept(tmp_path):
    (tmp_path / "toy.pyi").write_text("class AddOp: ...\n")
    assert generate(TOY, tmp_path)["toy.pyi"] == "class AddOp: ...\n"


def with_toy(folder, definitions):
    shutil.copy(TOY, folder)
    source = folder / "More.td"
    source.write_text(f'include "Toy.td"\n{definitions}\n', encoding="utf-8")
    return source


def test_a_case_with_quotes_in_it_stays_text(loose_context, tmp_path):
    definitions = r"""
        def Mark : I32EnumAttr<"Mark", "", [I32EnumAttrCase<"odd", 0, "\"\\é>">]>;
        def MarkAttr : EnumAttr<Toy_Dialect, Mark, "mark"> {
          let assemblyFormat = "`<` $value `>`";
        }"""
    generate(with_toy(tmp_path, definitions), tmp_path / "out")
    enums = runpy.run_path(tmp_path / "out" / "_toy_enum_gen.py")
    assert str(enums["_markattr"](enums["Mark"].odd)) == r'#toy.mark<"\22\\\C3\A9>">'


def test_names_that_python_needs_for_something_else(context, tmp_path):
    definitions = """
        def Toy_Paint : Toy_Op<"Dialect">;
        def Op_Color : Toy_Op<"color">;
        def Box : TypeDef<Toy_Dialect, "Box"> {
          let mnemonic = "box";
          let parameters = (ins "int":$context, "int":$get, "int":$cls);
          let assemblyFormat = "`<` params `>`";
        }"""
    toy = ext.load_td(with_toy(tmp_path, definitions))
    assert (toy.Dialect.name, toy.Paint().name) == ("toy", "toy.Dialect")
    assert toy.color().name == "toy.color"
    box = toy.BoxType.get(1, get_=2, cls_=3)
    assert (str(box), box.context, box.context_.value) == ("!toy.box<1, 2, 3>", context, 1)


@pytest.mark.parametrize(
    ("definition", "cause"),
    [
        ('def X : Missing<"x">;', "Couldn't find class 'Missing'"),
        (
            'def X : Toy_Op<"x"> { let arguments = (ins Optional<I1>:$a, Variadic<I1>:$b); }',
            "Sized",
        ),
        ('def X : Toy_Op<"x"> { let arguments = (ins I1:$aB, I1:$a_b); }', "a_b"),
        ('def X : Toy_Op<"x", [FirstAttrDerivedResultType]>;', "needs an attribute"),
        (
            'def Wide_AddOp : Toy_Op<"wide_add">;',
            "and toy.wide_add are both called 'AddOp'",
        ),
    ],
)
def test_a_bad_file_gets_file_line_and_cause(tmp_path, definition, cause):
    source = with_toy(tmp_path, definition)
    done = pygen(source, "--dialect", "toy", "-o", tmp_path / "out")
    assert done.returncode == 1
    assert f"{source}:2:" in done.stderr
    assert cause in done.stderr
    assert not (tmp_path / "out").exists()


def test_a_missing_file_or_dialect(tmp_path):
    done = pygen(tmp_path / "None.td", "--dialect", "toy")
    assert (done.returncode, "None.td: No such file" in done.stderr) == (1, True)
    done = pygen(TOY, "--dialect", "tyo")
    assert (done.returncode, "no dialect is called 'tyo'; found toy" in done.stderr) == (1, True)


def test_the_command_runs_the_program():
    program = "import sys; from mlir._pygen import main; sys.argv.append('--help'); main()"
    assert "--dialect" in run_python(program)


def test_format_1_still_loads(f):
    kept = runpy.run_path(HERE / "format_1.py")
    op = kept["PickOp"](f.x, [[f.n], []], None, "right", [f.block], 1, side="left", fast=True)
    assert [str(each.type) for each in op.results] == ["f32", "index", "f32"]
    assert (op.from_, op.orElse, list(op.groups), list(op.sizes)) == (f.x, None, [f.n], [1, 0])
    assert (str(op.side), op.fast, op.hand.value) == ("#kept.side<left>", True, 1)
    assert (list(op.successors), len(op.bodies)) == ([f.block], 1)


def test_a_newer_format_is_refused():
    with pytest.raises(ImportError, match=r"new is in format 3.* upgrade"):
        _ods_tables.define_ops({"__name__": "new"}, 3, ())


@pytest.mark.parametrize(
    "member",
    [
        3,
        ("result",),
        ("thing", "one", "", "", "", "", "", ""),
        ("result", "one", "", "r", "r", "", "member 9", ""),
        ("operand", "nested", "a", "a", "a", "", "missing", ""),
    ],
)
def test_a_damaged_table_is_refused(member):
    row = ("t.bad", "Bad", "bad", "sources", False, False, (member,), "")
    with pytest.raises((TypeError, ValueError)):
        _ods_tables.define_ops({"__name__": "bad", "_Dialect": None}, 1, (row,))


def test_modules_from_mlir_tblgen_run_unchanged(tmp_path):
    dialects = tmp_path / "mlir" / "dialects"
    dialects.mkdir(parents=True)
    ops = tblgen(TOY, "-gen-python-op-bindings", "-bind-dialect=toy").stdout
    # Its docstrings are not escaped.
    (dialects / "_toy_ops_gen.py").write_text(
        ops.replace('""" + __import__("os").abort() + """', "")
    )
    (dialects / "_toy_enum_gen.py").write_text(tblgen(TOY, "-gen-python-enum-bindings").stdout)
    (dialects / "toy.py").write_text("from ._toy_enum_gen import *\nfrom ._toy_ops_gen import *\n")
    run_python(f"""
        import sys
        sys.path.append({str(tmp_path)!r})
        from mlir import ir
        from mlir.dialects import arith
        from mlir.dialects._ods_common import _cext

        with ir.Context() as context, ir.Location.unknown():
            context.allow_unregistered_dialects = True
            assert type(ir.Operation.create("toy.add").opview).__name__ == "AddOp"
            from mlir.dialects import _toy_ops_gen, toy

            @_cext.register_operation(_toy_ops_gen._Dialect, replace=True)
            class AddOp(toy.AddOp):
                pass

            one = arith.constant(ir.F64Type.get(), 1.0)
            add = toy.add(one, one, fill_color=toy.Color.red).owner
            assert (type(add), add.lhs, str(add.fillColor)) == (AddOp, one, "#toy.color<red>")
    """)


PROGRAM = """
import toy
from mlir import ir
from mlir.dialects import affine, amdgpu, arith, builtin, func, gpu, irdl, llvm, memref, ml_program
from mlir.dialects import nvgpu, pdl, quant, scf, smt, sparse_tensor, tensor

one = arith.ConstantOp(ir.IndexType.get(), 1)
loop = scf.ForOp(one, one, one, func.CallOp(func.FuncOp("f", ([], [])), []))
space: int = llvm.PointerType.get().address_space
scf.YieldOp([loop.induction_variable])
scf.ForOp(one, one, 1)  # arg-type

def build(x: ir.Value, buffer: ir.Value) -> ir.Value[ir.IndexType]:
    add = arith.AddFOp(x, toy.add(x, x, fill_color=toy.Color.red), fastmath="fast")
    load = memref.LoadOp(buffer, [add, x])
    rank: int = load.memref.type.rank
    arith.addi(x, 1)  # arg-type
    arith.addi(x, x.type)  # arg-type
    memref.load(buffer, x)  # arg-type
    toy.add(x, "x")  # arg-type
    toy.add(x)  # call-arg
    load.alignment.value  # union-attr
    return toy.count(x, add)
"""


def test_mypy_knows_generated_and_hand_written_builders(folder, tmp_path):
    """It checks the imported modules too, so only the marked lines may be at fault."""
    (tmp_path / "program.py").write_text(PROGRAM)
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "--explicit-package-bases", "program.py"],
        cwd=tmp_path,
        env={**os.environ, "MYPYPATH": f"{folder}:{LIBS.parents[1]}"},
        capture_output=True,
        text=True,
    )
    found = [
        (line.split(":")[:2], line.rpartition("[")[2].rstrip("]"))
        for line in done.stdout.splitlines()
        if ": error:" in line
    ]
    assert found == [
        (["program.py", str(number)], line.partition("# ")[2])
        for number, line in enumerate(PROGRAM.splitlines(), 1)
        if "# " in line
    ], done.stdout
