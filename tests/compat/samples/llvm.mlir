// The LLVM dialect, which has an encoding of its own for debug information.
#file = #llvm.di_file<"list.c" in "src">
#unit = #llvm.di_compile_unit<id = distinct[0]<>, sourceLanguage = DW_LANG_C, file = #file, producer = "cc", isOptimized = true, emissionKind = Full>
#int = #llvm.di_basic_type<tag = DW_TAG_base_type, name = "int", sizeInBits = 32, encoding = DW_ATE_signed>
#pointer = #llvm.di_derived_type<tag = DW_TAG_pointer_type, baseType = #int, sizeInBits = 64, dwarfAddressSpace = 100001>
#array = #llvm.di_composite_type<tag = DW_TAG_array_type, baseType = #int, sizeInBits = 3200000, elements = #llvm.di_subrange<count = 100000 : i64>>
#signature = #llvm.di_subroutine_type<types = #int, #pointer, #array>
#function = #llvm.di_subprogram<id = distinct[1]<>, compileUnit = #unit, scope = #file, name = "length", file = #file, line = 3, subprogramFlags = Definition, type = #signature>
#block = #llvm.di_lexical_block<scope = #function, file = #file, line = 4, column = 2>
#variable = #llvm.di_local_variable<scope = #block, name = "count", file = #file, line = 5, type = #int>
#loop = #llvm.loop_annotation<mustProgress = true, unroll = <count = 4 : i32>>
!node = !llvm.struct<"node", (i32, ptr, array<2 x f64>)>

llvm.mlir.global internal constant @name("list\00") {addr_space = 0 : i32}
llvm.func @puts(!llvm.ptr {llvm.readonly}, ...) -> i32
llvm.func @length(%head: !llvm.ptr) -> i32 {
  %zero = llvm.mlir.constant(0 : i32) : i32
  %one = llvm.mlir.constant(1 : i32) : i32
  %null = llvm.mlir.zero : !llvm.ptr
  llvm.br ^loop(%head, %zero : !llvm.ptr, i32)
^loop(%node: !llvm.ptr, %count: i32):
  llvm.intr.dbg.value #variable #llvm.di_expression<[DW_OP_LLVM_fragment(0, 16)]> = %count : i32 loc(fused<#block>["list.c":5:3])
  %field = llvm.getelementptr inbounds %node[0, 1] : (!llvm.ptr) -> !llvm.ptr, !node
  %next = llvm.load volatile %field {alignment = 8} : !llvm.ptr -> !llvm.ptr
  %more = llvm.add %count, %one overflow<nsw> : i32
  %last = llvm.icmp "eq" %next, %null : !llvm.ptr
  llvm.cond_br %last weights([1, 9]), ^done, ^loop(%next, %more : !llvm.ptr, i32) {loop_annotation = #loop}
^done:
  %text = llvm.mlir.addressof @name : !llvm.ptr
  %written = llvm.call @puts(%text, %more) vararg(!llvm.func<i32 (ptr, ...)>) : (!llvm.ptr, i32) -> i32
  llvm.return %more : i32
} loc(fused<#function>["list.c":3:1])
