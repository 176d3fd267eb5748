"""What is refused, what is found unasked, and which other libraries a plug-in lives with."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from mlir import plugins
from plugin_support import PRELUDE, TOGETHER, in_new_interpreter

LLVM = Path("/usr/lib/llvm-22")
PACKAGE = Path(plugins.get_cmake_dir())


def refusal(python, library, **variables):
    """What a program prints that tries twice to load `library`, and then goes on using MLIR."""
    program = f"""
messages = set()
for _ in range(2):
    with raises(ImportError) as caught:
        plugins.load({str(library)!r})
    messages.add(str(caught.value))
print(*messages, sep="\\n")
with raises(ir.MLIRError):
    ir.Type.parse("!probe.token", ir.Context())
run(ir.Module.parse("", ir.Context()), "cse")"""
    (message,) = python(PRELUDE + program, **variables).splitlines()
    assert f"cannot load the plug-in {library}: " in message
    return message


def test_keel_runs_the_constructors_once(python, built):
    program = f"""
import keel_tests.probe._plugin as loader
assert plugins.load({str(built.probe)!r}) is loader.plugin"""
    assert python(PRELUDE + program, PROBE="announce") == "the constructor ran\n"


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (rb"\d\.\d(?= \(interface)", b"9.9", r"built for Keel '9.9 \(interface 1\)', and this is"),
        (rb"\(interface 1", b"(interface 0", r"built for Keel '.* \(interface 0\)'"),
        (rb"(?<=\x00)22\.1\.", b"23.1.", r"built for LLVM '23.1.\d+', and Keel holds '22.1"),
        (rb" NDEBUG", b"       ", r"built with the macros '_GLIBCXX.*', and MLIR with 'NDEBUG"),
        (rb"(?<=\x00)keel_[\w.]{11}(?=\x00)", b"keel_nonexistent", "undefined symbol"),
    ],
)
def test_built_for_something_else(python, built, tmp_path, old, new, reason):
    other = tmp_path / "other.so"
    other.write_bytes(re.sub(old, new, built.probe.read_bytes()))
    assert re.search(reason, refusal(python, other, PROBE="announce"))


def test_built_by_gcc(python, tmp_path):
    (tmp_path / "abort.cpp").write_text("[[gnu::constructor]] void start() { __builtin_trap(); }")
    series = re.search(r"KEEL_SERIES (.*)\)", (PACKAGE / "KeelConfig.cmake").read_text())[1]
    flags = ["-shared", "-fPIC", "-DNDEBUG", f'-DKEEL_SERIES="{series}"', f"-I{PACKAGE}"]
    sources = [PACKAGE / "plugins/Stamp.cpp", tmp_path / "abort.cpp"]
    library = tmp_path / "gcc.so"
    subprocess.run(["g++", *flags, f"-I{LLVM}/include", *sources, "-o", library], check=True)
    assert "by a compiler that spells a TypeID" in refusal(python, library)


def test_files_that_are_no_plugins(python, built, tmp_path):
    assert "No such file" in refusal(python, tmp_path / "missing.so")
    assert "Is a directory" in refusal(python, tmp_path)
    os.mkfifo(tmp_path / "pipe")
    assert "a pipe or a device" in refusal(python, tmp_path / "pipe")
    assert "not linked for Keel" in refusal(python, LLVM / "lib/libmlir_float16_utils.so")
    whole, damaged = built.probe.read_bytes(), tmp_path / "damaged.so"
    for contents in (b"", b"text\n" * 100, whole[:-100]):
        damaged.write_bytes(contents)
        assert "damaged or of another kind" in refusal(python, damaged)
    damaged.write_bytes(whole[:5000])
    assert "cut short" in refusal(python, damaged)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("fail in a constructor", "the constructor gave up"),
        ("be newer", "mlirGetPassPluginInfo gives the API version 2, and MLIR has 1"),
        ("take a name", "different pass than previously registered for pass cse"),
    ],
)
def test_failures_to_start(python, built, fault, reason):
    assert reason in refusal(python, built.probe, PROBE=fault)


def test_a_dialect_whose_name_is_taken(python, built, tmp_path):
    shutil.copy(built.modular, tmp_path / "twin.so")
    python(f"""{PRELUDE}
from mlir_modular import modular
with raises(ImportError, match="different dialects for the same namespace: modular"):
    plugins.load("twin.so")
assert type(ir.Type.parse("!modular.int<2>", ir.Context())) is modular.IntType""")


def install(folder, name, entry_points):
    (folder / f"{name}-1.dist-info").mkdir()
    (folder / f"{name}-1.dist-info/entry_points.txt").write_text(entry_points, encoding="utf-8")


@pytest.mark.parametrize(
    "use",
    [
        "ir.Type.parse('!modular.int<2>', ir.Context()).modulus",
        "mlir.passmanager.describe_pass('lower-modular')",
        "__import__('mlir_modular').modular.IntType.get(2, context=ir.Context())",
    ],
)
def test_entry_points(python, tmp_path, use):
    text = "[console_scripts]\na = b:c\n\n[mlir.plugins]\r\nmodular = mlir_modular\r\n[d]\ne = f"
    install(tmp_path, "modular", text)
    python(f"""
import sys
import mlir.passmanager
from mlir import ir
assert "mlir_modular" not in sys.modules
{use}
assert "importlib.metadata" not in sys.modules""")


def test_a_broken_entry_point_only_warns(python, tmp_path):
    install(tmp_path, "both", "[mlir.plugins]\nbroken = no_such_module\nmodular = mlir_modular\n")
    python(f"""{PRELUDE}
with warns(RuntimeWarning, match="skipped the MLIR plug-in no_such_module. ModuleNotFoundError"):
    ir.Context()
ir.Type.parse("!modular.int<2>", ir.Context())""")


@pytest.mark.parametrize("keel_first", [True, False])
def test_beside_a_global_mlir(python, keel_first):
    """This one has every symbol that the plug-ins use."""
    theirs = f"import ctypes; ctypes.CDLL('{LLVM}/lib/libMLIR.so', ctypes.RTLD_GLOBAL)\n"
    assert python("import mlir.ir\n" * keel_first + theirs + TOGETHER) == "together\n"


@pytest.mark.skipif("LD_PRELOAD" in os.environ, reason="a sanitizer has its own allocator")
def test_under_jemalloc(python):
    check = "\nimport ctypes; assert hasattr(ctypes.CDLL(None), 'mallctl')"
    assert python(TOGETHER + check, LD_PRELOAD="libjemalloc.so.2") == "together\n"


@in_new_interpreter
def test_no_symbol_becomes_global(python):
    import ctypes

    import mlir_modular  # noqa: F401

    for name in ("mlirContextCreate", "mlirGetDialectPluginInfo", "_ZN4mlir5BlockD1Ev"):
        assert not hasattr(ctypes.CDLL(None), name)


def test_a_plugin_names_nothing_of_llvm(built):
    def symbols(which):
        listing = subprocess.check_output(["llvm-nm-22", "-Dj", which, built.probe], text=True)
        return listing.split()

    assert [
        name for name in symbols("-u") if re.search("mlir|llvm|^__wrap|^free@|^_Zdl", name)
    ] == []
    assert symbols("-U") == [
        "keelConstructors",
        "keelConstructorsEnd",
        "keelKinds_probe",
        "mlirGetDialectPluginInfo",
        "mlirGetPassPluginInfo",
    ]


@pytest.mark.parametrize(
    ("path", "module", "error", "message"),
    [
        (3, None, TypeError, "load: path must be a str or a path, not int"),
        ("a.so", os, TypeError, "load: module must be a module's name, not module"),
        ("a.so", ".a", ValueError, "load: module must be a module's full name"),
    ],
)
def test_bad_arguments(path, module, error, message):
    with pytest.raises(error, match=message):
        plugins.load(path, module=module)
