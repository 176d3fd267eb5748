"""Inputs of the translations, and the tools to compare with."""

import subprocess


def tool(name, source, *options):
    data = source.encode() if isinstance(source, str) else source
    done = subprocess.run([f"{name}-22", *options], input=data, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


LLVM_DIALECT = """
llvm.mlir.global internal constant @greeting("grüß\\00")
llvm.mlir.global @calls(0 : i64) : i64
llvm.func @puts(!llvm.ptr) -> i32
llvm.func @scale(%x: f64, %n: i64) -> f64 {
  %one = llvm.mlir.constant(1 : i64) : i64
  %calls = llvm.mlir.addressof @calls : !llvm.ptr
  %before = llvm.atomicrmw add %calls, %one monotonic : !llvm.ptr, i64
  %product = llvm.mul %n, %n : i64
  %factor = llvm.sitofp %product : i64 to f64
  %result = llvm.intr.fmuladd(%x, %factor, %x) : (f64, f64, f64) -> f64
  llvm.return %result : f64
}
llvm.func @greet() {
  %text = llvm.mlir.addressof @greeting : !llvm.ptr
  %ignored = llvm.call @puts(%text) : (!llvm.ptr) -> i32
  llvm.return
}"""

LLVM_IR = """
%pair = type { i32, double }
@table = global [2 x i32] [i32 1, i32 2]
declare i32 @llvm.smax.i32(i32, i32)
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()

define i32 @sum(ptr %p, i32 %n) !dbg !3 {
entry:
  #dbg_value(i32 %n, !5, !DIExpression(), !6)
  %start = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  br label %loop
loop:
  %i = phi i32 [%start, %entry], [%next, %loop]
  %field = getelementptr %pair, ptr %p, i32 %i, i32 0
  %x = load i32, ptr %field, !dbg !6
  %next = call i32 @llvm.smax.i32(i32 %x, i32 %i)
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %next
}

!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "süm.c", directory: "/")
!3 = distinct !DISubprogram(name: "sum", file: !2, type: !4, spFlags: DISPFlagDefinition, unit: !1)
!4 = !DISubroutineType(types: !{})
!5 = !DILocalVariable(name: "n", scope: !3)
!6 = !DILocation(line: 7, column: 3, scope: !3)
"""

SPIRV = """
spirv.module Logical GLSL450 requires #spirv.vce<v1.0, [Shader, Linkage], []> {
  spirv.GlobalVariable @data bind(0, 1) : !spirv.ptr<!spirv.struct<(!spirv.array<4 x f32, stride=4> [0])>, Uniform>
  spirv.SpecConstant @limit = 4 : i32
  spirv.func @count(%n: i32) -> i32 "None" {
    %zero = spirv.Constant 0 : i32
    %one = spirv.Constant 1 : i32
    %v = spirv.Variable init(%zero) : !spirv.ptr<i32, Function>
    spirv.mlir.loop {
      spirv.Branch ^header(%zero : i32)
    ^header(%i: i32):
      %more = spirv.SLessThan %i, %n : i32
      spirv.BranchConditional %more, ^body, ^merge
    ^body:
      spirv.Store "Function" %v, %i : i32
      spirv.Branch ^continue
    ^continue:
      %next = spirv.IAdd %i, %one : i32
      spirv.Branch ^header(%next : i32)
    ^merge:
      spirv.mlir.merge
    }
    %r = spirv.Load "Function" %v : i32
    spirv.ReturnValue %r : i32
  }
  spirv.func @main() "None" {
    %v = spirv.Constant dense<[1.0, 2.0]> : vector<2xf32>
    %e = spirv.GL.Exp %v : vector<2xf32>
    %n = spirv.mlir.referenceof @limit : i32
    %r = spirv.FunctionCall @count(%n) : (i32) -> i32
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @main
  spirv.ExecutionMode @main "LocalSize", 8, 1, 1
}"""  # noqa: E501
