# The functions whose callers, MLIR's archives among them, the linker sends to a wrapper of ours.
# Plugins.cmake does the same for the callers of KEEL_WRAPPED in plug-ins.

set(KEEL_WRAPPED
  # platform/Allocator.cpp: malloc and operator new, then free and both forms of operator delete
  malloc _Znwm _Znam free _ZdlPv _ZdlPvm
  # platform/ThreadExit.cpp
  __gxx_personality_v0
  # compat/OneTypeOps.cpp
  _ZN4mlir7OpTrait4impl17verifyElementwiseEPNS_9OperationE
  _ZN4mlir7OpTrait4impl31verifySameOperandsAndResultTypeEPNS_9OperationE
  # compat/PassInputs.cpp
  _ZN4mlir11PassManagerC1EPNS_11MLIRContextEN4llvm9StringRefENS_13OpPassManager7NestingE
  _ZN4mlir11PassManagerC1ENS_13OperationNameENS_13OpPassManager7NestingE
  # compat/PatternSorting.cpp
  _ZN4mlir21applyPatternsGreedilyERNS_6RegionERKNS_23FrozenRewritePatternSetENS_19GreedyRewriteConfigEPb
  _ZN4mlir17PatternApplicator14applyCostModelEN4llvm12function_refIFNS_14PatternBenefitERKNS_7PatternEEEE
  _ZN4mlir17PatternApplicator15matchAndRewriteEPNS_9OperationERNS_15PatternRewriterEN4llvm12function_refIFbRKNS_7PatternEEEENS6_IFvS9_EEENS6_IFNS5_13LogicalResultES9_EEE
  # compat/ProcessState.cpp
  dlopen
  # compat/StackTraceText.cpp
  _ZN4llvm22PrettyStackTraceFormatC1EPKcz
  # compat/ThreadId.cpp
  _ZN4llvm12get_threadidEv
  # compat/Uniquer.cpp
  _ZN4mlir14StorageUniquer28getParametricStorageTypeImplENS_6TypeIDEjN4llvm12function_refIFbPKNS0_11BaseStorageEEEENS3_IFPS4_RNS0_16StorageAllocatorEEEE
  _ZN4mlir14StorageUniquer10mutateImplENS_6TypeIDEPNS0_11BaseStorageEN4llvm12function_refIFNS4_13LogicalResultERNS0_16StorageAllocatorEEEE
  # compat/BitcastFold.cpp
  _ZN4mlir5arith9BitcastOp4foldENS0_23BitcastOpGenericAdaptorIN4llvm8ArrayRefINS_9AttributeEEEEE
  # compat/DebugInfoCycles.cpp
  _ZN4llvm16UpgradeDebugInfoERNS_6ModuleE
  # compat/ErrorStream.cpp
  _ZN4llvm4errsEv
  # compat/IntegerRanges.cpp
  _ZN4mlir8dataflow20IntegerRangeAnalysis14visitOperationEPNS_9OperationEN4llvm8ArrayRefIPKNS0_24IntegerValueRangeLatticeEEENS5_IPS6_EE
  _ZN4mlir8dataflow20IntegerRangeAnalysis28visitNonControlFlowArgumentsEPNS_9OperationERKNS_15RegionSuccessorEN4llvm8ArrayRefIPNS0_24IntegerValueRangeLatticeEEEj
  # passes/Interruption.cpp
  _ZN4mlir9transform14TransformState14applyTransformENS0_20TransformOpInterfaceE)
list(TRANSFORM KEEL_WRAPPED PREPEND LINKER:--wrap= OUTPUT_VARIABLE wrapped)
target_link_options(_mlir PRIVATE ${wrapped})

# platform/CrashGuard.cpp. Not for plug-ins, which may keep exceptions of their own.
target_link_options(_mlir PRIVATE LINKER:--wrap=_ZSt17current_exceptionv)

# platform/HugePages.cpp and compat/DialectOrder.cpp. These only save time, so plug-ins do without.
target_link_options(_mlir PRIVATE
  LINKER:--wrap=_ZN4llvm15allocate_bufferEmm
  LINKER:--wrap=_ZN4mlir11MLIRContext17getLoadedDialectsEv)

# All the ways to LLVM's RegisterHandlers. They share one wrapper, in compat/ProcessState.cpp.
foreach(installer
    _ZN4llvm20CrashRecoveryContext6EnableEv
    _ZN4llvm3sys16AddSignalHandlerEPFvPvES1_
    _ZN4llvm3sys18RemoveFileOnSignalENS_9StringRefEPNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE
    _ZN4llvm3sys20SetInterruptFunctionEPFvvE
    _ZN4llvm3sys21SetInfoSignalFunctionEPFvvE
    _ZN4llvm3sys28PrintStackTraceOnErrorSignalENS_9StringRefEb
    _ZN4llvm3sys28SetOneShotPipeSignalFunctionEPFvvE)
  target_link_options(_mlir PRIVATE
    "LINKER:--wrap=${installer},--defsym=__wrap_${installer}=keelLeaveSignalsAlone")
  list(APPEND KEEL_WRAPPED ${installer})
endforeach()
