"""Object files and assembly."""

import struct
import subprocess
import threading

import pytest

from mlir import ir
from mlir.translate import from_llvm_ir, to_assembly, to_object
from translate.sources import LLVM_DIALECT, tool

KERNEL = """
gpu.module @kernels {
  llvm.func @fill(%out: !llvm.ptr<1>) attributes {nvvm.kernel} {
    %i = nvvm.read.ptx.sreg.tid.x : i32
    llvm.store %i, %out : i32, !llvm.ptr<1>
    llvm.return
  }
}"""
MAIN = """
#include <stdio.h>
extern long calls;
double scale(double, long);
void greet(void);
int main(void) {
  double result = scale(1.5, 3);
  greet();
  printf("%g %ld", result, calls);
}"""


def module():
    return ir.Module.parse(LLVM_DIALECT)


@pytest.mark.parametrize("cpu", [None, "native"])
@pytest.mark.parametrize("suffix", ["o", "s"])
def test_link_and_run(tmp_path, cpu, suffix):
    code = (
        to_object(module(), cpu=cpu) if suffix == "o" else to_assembly(module(), cpu=cpu).encode()
    )
    (tmp_path / f"code.{suffix}").write_bytes(code)
    (tmp_path / "main.c").write_text(MAIN)
    subprocess.run(["gcc", "-pie", "main.c", f"code.{suffix}"], cwd=tmp_path, check=True)
    assert subprocess.check_output(tmp_path / "a.out").decode() == "grüß\n15 1"


@pytest.mark.parametrize(
    ("triple", "cpu", "machine", "instruction"),
    [
        ("x86_64-linux-gnu", None, 62, "mulsd"),
        ("x86_64", "haswell", 62, "vfmadd"),
        ("aarch64-linux-gnu", None, 183, "fmadd"),
        ("arm64-none-elf", "neoverse-v2", 183, "ldadd"),
        ("riscv64-linux-gnu", None, 243, "fmadd.d"),
        ("riscv64", "sifive-u74", 243, "amoadd.d"),
        ("riscv32-unknown-elf", None, 243, "__muldf3"),
    ],
)
def test_elf(triple, cpu, machine, instruction):
    source = module()
    before = str(source)
    code = to_object(source, triple=triple, cpu=cpu)
    assert struct.unpack_from("<4sB11xHH", code) == (b"\x7fELF", 2 - ("32" in triple), 1, machine)
    assert b"T scale" in tool("llvm-nm", code, "-")
    assert instruction in to_assembly(source, triple=triple, cpu=cpu)
    assert str(source) == before


def test_risc_v_on_linux_passes_doubles_in_registers():
    (flags,) = struct.unpack_from("<I", to_object(module(), triple="riscv64-linux-gnu"), 48)
    assert flags & 6 == 4


@pytest.mark.parametrize(
    ("triple", "start"),
    [("arm64-apple-macosx14", b"\xcf\xfa\xed\xfe"), ("x86_64-pc-windows-msvc", b"\x64\x86")],
)
def test_other_formats(triple, start):
    assert to_object(module(), triple=triple).startswith(start)


def test_the_module_may_name_its_target():
    source = from_llvm_ir('target triple = "aarch64-linux-gnu"\ndefine i64 @f() { ret i64 7 }')
    assert "w0, #7" in to_assembly(source)
    assert "$7, %eax" in to_assembly(source, triple="x86_64-linux-gnu")


@pytest.mark.parametrize(("triple", "size"), [("riscv32", 4), ("riscv64", 8)])
def test_sizes_are_the_targets(triple, size):
    source = ir.Module.parse("""llvm.func @size() -> i32 {
      %null = llvm.mlir.zero : !llvm.ptr
      %next = llvm.getelementptr %null[1] : (!llvm.ptr) -> !llvm.ptr, !llvm.ptr
      %size = llvm.ptrtoint %next : !llvm.ptr to i32
      llvm.return %size : i32 }""")
    assert f"li\ta0, {size}" in to_assembly(source, triple=triple)


@pytest.mark.parametrize("cpu", [None, "sm_90", "sm_100a"])
def test_ptx(cpu):
    source = ir.Module.parse(KERNEL)
    text = to_assembly(source, triple="nvptx64-nvidia-cuda", cpu=cpu)
    assert ".visible .entry fill(" in text
    assert "%tid.x" in text
    assert f".target {cpu or 'sm_'}" in text
    assert text == to_assembly(source.body.operations[0], triple="nvptx64-nvidia-cuda", cpu=cpu)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"triple": ""}, "triple is '', which does not start with one of x86_64"),
        ({"triple": "wasm32"}, "triple is 'wasm32'"),
        ({"triple": "riscv64-none-macho"}, "no object format"),
        ({"triple": "x86_64-ibm-aix-xcoff"}, "no object format"),
        ({"triple": "nvptx64"}, "PTX has no object files"),
        ({"cpu": "haswel"}, "cpu is 'haswel'.*Did you mean 'haswell'"),
        ({"cpu": "help"}, "cpu is 'help'"),
        ({"triple": "aarch64", "cpu": "haswell"}, "does not know for aarch64"),
        ({"triple": "aarch64", "cpu": "native"}, "this machine is not aarch64"),
    ],
)
def test_unknown_targets(options, message):
    with pytest.raises(ValueError, match=message):
        to_object(module(), **options)


def assembly(text):
    return f'llvm.inline_asm has_side_effects "{text}", "" : () -> ()'


@pytest.mark.parametrize(
    ("body", "options", "message"),
    [
        (assembly("nonsense"), {}, "invalid instruction mnemonic"),
        (assembly("nonsense"), {"triple": "riscv64"}, "unrecognized instruction mnemonic"),
        (assembly("nonsense"), {"triple": "aarch64"}, "unrecognized instruction mnemonic"),
        ("nvvm.barrier0", {}, "Cannot select"),
        ("", {"cpu": "i386"}, "64-bit code requested on a subtarget that doesn't support it"),
        ("", {"triple": "riscv64", "cpu": "sifive-e31"}, "RV64 target requires an RV64 CPU"),
    ],
)
@pytest.mark.parametrize("position", [0, 1])
def test_what_the_back_end_refuses(body, options, message, position):
    source = ir.Module.parse(f"""
      {"llvm.func @before() { llvm.return }" * position}
      llvm.func @f() {{ {body}
        llvm.return
      }} loc("mine":1:2)
      llvm.func @after() {{ llvm.return }}""")
    with pytest.raises(ir.MLIRError, match=message) as caught:
        to_object(source, **options)
    if body:
        assert str(caught.value.error_diagnostics[0].location) == 'loc("mine":1:2)'
    assert to_object(module()).startswith(b"\x7fELF")


def test_a_fault_outside_functions_is_the_modules():
    source = ir.Module.parse(f"""module {{
      llvm.func @f() {{ {assembly("jmp .Lnowhere")}
        llvm.return }} }} loc("mine":1:2)""")
    with pytest.raises(ir.MLIRError, match="Undefined temporary symbol") as caught:
        to_object(source)
    assert str(caught.value.error_diagnostics[0].location) == 'loc("mine":1:2)'


def test_llvms_warnings_stay_off_stderr():
    source = ir.Module.parse("""
      llvm.func @f() attributes {target_features = #llvm.target_features<["+odd"]>} {
        llvm.return
      }""")
    assert "ret" in to_assembly(source)


def test_threads():
    def work():
        with ir.Context():
            results.append(to_object(module(), triple="aarch64"))

    results = []
    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == [to_object(module(), triple="aarch64")] * 4
