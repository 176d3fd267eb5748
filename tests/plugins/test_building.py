"""The CMake package: the library for mlir-opt, and the mistakes that a build must report."""

import subprocess

import pytest

from mlir import plugins
from plugin_support import EXAMPLE, cmake


def test_the_same_objects_serve_mlir_opt(built):
    assert cmake(EXAMPLE, built.example, target="mlir_modular-opt").returncode == 0
    library = built.example / "libmlir_modular.so"
    command = ["mlir-opt-22", f"--load-dialect-plugin={library}", f"--load-pass-plugin={library}"]
    source = """func.func @f() -> !modular.int<7> {
        %a = modular.constant <5 : <7>>
        %b = modular.mul %a, %a : !modular.int<7>
        return %b : !modular.int<7>
    }"""
    pipeline = "--pass-pipeline=builtin.module(canonicalize,lower-modular)"
    lowered = subprocess.check_output([*command, pipeline], input=source, text=True)
    assert "arith.constant 4 : i64" in lowered
    with pytest.raises(ImportError, match="not linked for Keel"):
        plugins.load(library)


def build(folder, source, more="", languages="NONE", *options):
    (folder / "Plugin.cpp").write_text(source)
    (folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(small LANGUAGES {languages})
        find_package(Keel REQUIRED)
        keel_add_plugin(small SOURCES Plugin.cpp)
        {more}""")
    return cmake(folder, folder / "build", *options)


CALL = """namespace {0} {{ void {1}(); }}
extern "C" void mlirGetPassPluginInfo() {{ {0}::{1}(); }}"""
LINK = 'target_link_libraries(small PRIVATE "${{KEEL_LLVM_ROOT}}/lib/{}")'
RESOURCE = """#include "mlir/Interfaces/SideEffectInterfaces.h"
extern "C" [[gnu::visibility("default")]]
void *mlirGetPassPluginInfo() { return mlir::SideEffects::DefaultResource::get(); }"""


@pytest.mark.parametrize(
    ("source", "more", "reason"),
    [
        (
            CALL.format("llvm", "linkErlangGCPrinter"),
            "",
            "undefined symbol: llvm::linkErlangGCPrinter",
        ),
        (CALL.format("llvm", "errs"), LINK.format("libLLVM.so"), "but it needs libLLVM.so"),
        (CALL.format("llvm", "errs"), LINK.format("libLLVMSupport.a"), "but it has its own"),
        (RESOURCE, "target_compile_options(small PRIVATE -fvisibility=hidden)", "must share _ZZN"),
        ("", "keel_add_plugin(other SOURCES Plugin.cpp DIALECTS Ops.td)", "pairs of a name and"),
        ("", "keel_add_plugin(an-other SOURCES Plugin.cpp)", "cannot import a package named"),
        ("", "keel_add_plugin(b SOURCES Plugin.cpp PACKAGE a.1)", "cannot import a package named"),
        ("", "keel_add_plugin(b SOURCES Plugin.cpp PYTHON_DIR absent)", "must be a folder"),
    ],
    ids=["back end", "shared", "static", "hidden", "pairs", "name", "package", "folder"],
)
def test_mistakes(tmp_path, source, more, reason):
    done = build(tmp_path, source, more)
    assert done.returncode != 0
    assert reason in " ".join(done.stdout.split())


def test_another_compiler(tmp_path):
    done = build(tmp_path, "", "", "CXX", "-DCMAKE_CXX_COMPILER=g++")
    assert done.returncode != 0
    assert "needs Clang 22" in done.stdout


def test_a_library_without_entry_points(tmp_path, python):
    assert build(tmp_path, "").returncode == 0
    python("""
import sys, pytest
sys.path.append("build/python")
with pytest.raises(ImportError, match="defines neither mlirGetDialectPluginInfo nor"):
    import small""")
