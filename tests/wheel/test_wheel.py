"""The wheel that `make wheel` built, installed in a new environment outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from plugin_support import EXAMPLE, PROBE, TOGETHER, build_environment
from test_docs import ROOT, program_of

# The newest symbol versions of RHEL 9, which manylinux_2_34 stands for.
NEWEST = {
    "GLIBC": (2, 34),
    "GLIBCXX": (3, 4, 29),
    "CXXABI": (1, 3, 13),
    "GCC": (7, 0, 0),
}


@pytest.fixture(scope="module")
def wheel():
    (path,) = ROOT.glob("dist/*.whl")
    return path


@pytest.fixture(scope="module")
def run(wheel, tmp_path_factory):
    """Runs a program of the new environment, and returns what it prints."""
    folder = tmp_path_factory.mktemp("a new home")
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}

    def run_there(program, *arguments, **variables):
        done = subprocess.run(
            [folder / "bin" / program, *arguments],
            cwd=folder,
            env=environment | variables,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    run_there("pip", "install", wheel, "jaxlib==0.10.2", "llvmlite", "triton==3.9.0")
    shutil.copytree(ROOT / "examples", folder / "examples")
    return run_there


@pytest.fixture(scope="module")
def plugin_wheels(wheel, tmp_path_factory):
    """Those of the example and of the probe, each made as docs/plugins.md says."""
    folder = tmp_path_factory.mktemp("plug ins")
    tools = Path(sys.executable).parent
    environment = build_environment(folder) | {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
    for source in (EXAMPLE, PROBE):
        project = shutil.copytree(source, folder / source.name)
        for command in (
            ["pip", "wheel", "--no-deps", "--find-links", wheel.parent, "-w", "built", "."],
            ["sh", "-c", "auditwheel repair --exclude libkeel_plugins.so -w ../dist built/*.whl"],
        ):
            subprocess.run(command, cwd=project, env=environment, check=True)
    return sorted(folder.glob("dist/*.whl"))


@pytest.fixture(scope="module")
def with_plugins(run, plugin_wheels):
    run("pip", "install", *plugin_wheels)
    return run


def binaries_in(wheel, folder):
    with zipfile.ZipFile(wheel) as archive:
        return [
            Path(archive.extract(name, folder))
            for name in archive.namelist()
            if archive.open(name).read(4) == b"\x7fELF"
        ]


@pytest.fixture(scope="module")
def binaries(wheel, tmp_path_factory):
    return binaries_in(wheel, tmp_path_factory.mktemp("binaries"))


def output_of(*command):
    return subprocess.check_output(command, text=True)


def too_new_in(binaries):
    too_new = []
    for binary in binaries:
        needs = output_of("llvm-readelf-22", "--version-info", binary).partition("Version needs")[2]
        versions = re.findall(r"Name: (\w+?)_(\S+)", needs)
        assert versions, binary
        too_new += [
            f"{binary.name} needs {library}_{version}"
            for library, version in versions
            # LLVM's is the version of the wheel's own libkeel_runner_support.
            if library != "LLVM" and tuple(map(int, version.split("."))) > NEWEST[library]
        ]
    return too_new


def test_needs_no_newer_system_than_its_tag(wheel, binaries):
    assert "manylinux_2_34" in wheel.name
    assert {"mlir-pygen", "libmlir_async_runtime.so"} <= {binary.name for binary in binaries}
    # That one holds nothing, and so needs nothing.
    assert too_new_in(each for each in binaries if each.name != "libkeel_plugins.so") == []


def test_exports(binaries):
    def exports(prefix):
        (binary,) = (binary for binary in binaries if binary.name.startswith(prefix))
        names = output_of("llvm-nm-22", "--dynamic", "--defined-only", "-j", binary).split()
        return [name.partition("@")[0] for name in names]

    others = [name for name in exports("_mlir.") if not name.startswith(("mlir", "keel_"))]
    assert others == ["PyInit__mlir"]
    # Besides LLVM's, only what compiled code needs for f16 and an older libgcc_s lacks.
    helpers = [name for name in exports("libkeel_runner") if not re.match("_ZNK?4llvm", name)]
    assert {"__truncdfhf2", "__truncsfhf2", "__extendhfsf2"} <= set(helpers)
    assert [name for name in helpers if not re.fullmatch(r"__\w*hf\w*", name)] == []


def test_contents(wheel):
    assert wheel.stat().st_size < 100_000_000
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        (notice,) = (name for name in names if name.endswith("/NOTICE"))
        for part in ("LLVM Project", "xxHash", "ConvertUTF", "nanobind", "Zstandard", "zlib"):
            assert part in archive.read(notice).decode()
    assert {"mlir/py.typed", "mlir/dialects/_arith_ops_gen.pyi"} <= set(names)
    # Other distributions install into these packages.
    for package in ("mlir", "mlir/dialects", "mlir/extras"):
        assert f"{package}/__init__.py" not in names


def test_sdist_has_all_the_sources():
    (path,) = ROOT.glob("dist/*.tar.gz")
    with tarfile.open(path) as archive:
        packed = {name.partition("/")[2] for name in archive.getnames()}
    needed = [
        file
        for folder in ("cmake", "src", "tools", "python", "benchmarks")
        for file in (ROOT / folder).rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    ]
    assert {str(file.relative_to(ROOT)) for file in needed} <= packed


def test_demo(run):
    assert "matches NumPy" in run("python", "examples/demo.py")


def test_tutorial(run, tmp_path):
    (tmp_path / "tutorial.py").write_text(program_of(ROOT / "docs" / "tutorial.md"))
    assert "erased by a pass" in run("python", tmp_path / "tutorial.py")


def test_second_tutorial(run):
    assert "7.88058442" in run("python", "-m", "examples.grid", "examples/grid/attention.grid")


def test_generator(run, tmp_path):
    (tmp_path / "Toy.td").write_text("""
        include "mlir/IR/OpBase.td"
        def Toy : Dialect { let name = "toy"; }
        def Toy_PingOp : Op<Toy, "ping">;""")
    run("mlir-pygen", tmp_path / "Toy.td", "--dialect", "toy", "-o", tmp_path)
    program = f"import sys; sys.path.append({str(tmp_path)!r}); import toy; print(toy.PingOp)"
    assert "PingOp" in run("python", "-c", program)


def test_c_extension(run):
    run("python", "examples/c_extension/build.py", ".")
    program = """
import surgery
from mlir import ir
print(len(surgery.list_ops(ir.Module.parse("module {} module {}", ir.Context()).operation)))"""
    assert run("python", "-c", program) == "2\n"


KEEL = """
import mlir.jit
from mlir import ir
source = "func.func @f(%x: i32) -> i32 { %y = arith.addi %x, %x : i32 return %y : i32 }"
print(mlir.jit.compile(ir.Module.parse(source, ir.Context())).f(21))
"""
OTHERS = {
    "jaxlib": """
from jaxlib.mlir import ir as theirs
print(theirs.Attribute.parse("42", theirs.Context()).value)
""",
    "llvmlite": """
import ctypes
import llvmlite.binding as llvm
llvm.initialize_native_target()
llvm.initialize_native_asmprinter()
machine = llvm.Target.from_default_triple().create_target_machine()
engine = llvm.create_mcjit_compiler(llvm.parse_assembly("define i32 @f() { ret i32 42 }"), machine)
engine.finalize_object()
print(ctypes.CFUNCTYPE(ctypes.c_int)(engine.get_function_address("f"))())
""",
}


@pytest.mark.parametrize("other", OTHERS)
@pytest.mark.parametrize("keel_first", [True, False])
def test_beside_another_llvm(run, other, keel_first):
    parts = [KEEL, OTHERS[other]] if keel_first else [OTHERS[other], KEEL]
    assert run("python", "-c", "".join(parts * 2)) == "42\n" * 4


def test_loads_nothing_of_the_system_llvm(run):
    program = """
import ctypes, pathlib
from mlir._mlir_libs import get_lib_dirs
for library in pathlib.Path(get_lib_dirs()[0]).glob("libmlir_*.so"):
    ctypes.CDLL(library)
print(open("/proc/self/maps").read())"""
    maps = run("python", "-c", KEEL + program)
    assert "libmlir_c_runner_utils" in maps
    assert [name for name in ("/llvm-", "libLLVM", "libMLIR.") if name in maps] == []


def test_plugin_wheels_are_small_and_portable(plugin_wheels, tmp_path):
    assert len(plugin_wheels) == 2
    for wheel in plugin_wheels:
        assert wheel.stat().st_size < 500_000
        assert min(map(int, re.findall(r"manylinux_2_(\d+)", wheel.name))) <= 34
        assert "-py3-none-" in wheel.name
        (library,) = binaries_in(wheel, tmp_path)
        assert too_new_in([library]) == []


def test_plugin_needs_no_import(with_plugins):
    program = """
from mlir import ir
print(ir.Module.parse("modular.constant <3 : <7>>", ir.Context()).body.operations[0].value.value)"""
    assert with_plugins("python", "-c", program) == "3\n"


# The flags hold for the extension modules that come after them.
GLOBALLY = "import os, sys; sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)\n"
TRITON = """
import ctypes, importlib.util
folder = importlib.util.find_spec("triton").submodule_search_locations[0]
ctypes.CDLL(f"{folder}/_C/libtriton.so", ctypes.RTLD_GLOBAL)
assert hasattr(ctypes.CDLL(None), "_ZN4mlir5BlockD1Ev")
import triton
"""


@pytest.mark.parametrize("before", ["", TRITON, "import mlir.ir" + TRITON, GLOBALLY + TRITON])
@pytest.mark.parametrize("allocator", ["", "libjemalloc.so.2"])
def test_plugins_together(with_plugins, before, allocator):
    assert with_plugins("python", "-c", before + TOGETHER, LD_PRELOAD=allocator) == "together\n"
