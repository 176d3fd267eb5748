# What another extension needs in order to call MLIR's C API in the one library that holds MLIR.

set(include "${KEEL_LLVM_ROOT}/include")
keel_stage_files("${include}/mlir-c" _mlir_libs/include/mlir-c PATTERNS *.h)
keel_stage_files("${include}/mlir" _mlir_libs/include/mlir PATTERNS *.capi.h.inc mlir-config.h)
keel_stage_files("${include}/llvm-c" _mlir_libs/include/llvm-c PATTERNS *.h)
keel_stage_files("${include}/llvm/Config" _mlir_libs/include/llvm/Config PATTERNS *.h *.def)

# A linker script, so that -lMLIRPythonCAPI works: a wheel cannot hold a symbolic link.
file(GENERATE OUTPUT "${KEEL_PACKAGE_DIR}/_mlir_libs/libMLIRPythonCAPI.so"
  CONTENT "INPUT($<TARGET_FILE_NAME:_mlir>)\n")
