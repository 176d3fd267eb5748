# The functions whose callers, MLIR's archives among them, the linker sends to a wrapper of ours.

set(wrapped
  # platform/Allocator.cpp: malloc, and operator new for objects and arrays
  malloc _Znwm _Znam
  # compat/Uniquer.cpp
  _ZN4mlir14StorageUniquer28getParametricStorageTypeImplENS_6TypeIDEjN4llvm12function_refIFbPKNS0_11BaseStorageEEEENS3_IFPS4_RNS0_16StorageAllocatorEEEE
  _ZN4mlir14StorageUniquer10mutateImplENS_6TypeIDEPNS0_11BaseStorageEN4llvm12function_refIFNS4_13LogicalResultERNS0_16StorageAllocatorEEEE
  # passes/Interruption.cpp
  _ZN4mlir9transform14TransformState14applyTransformENS0_20TransformOpInterfaceE)
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
target_link_options(_mlir PRIVATE ${wrapped})
