# Finds MLIR 22 and the Clang that goes with it.

set(KEEL_LLVM_ROOT "/usr/lib/llvm-22" CACHE PATH "Where LLVM and MLIR 22 are installed")

foreach(part include/mlir/IR/Operation.h lib/libMLIRIR.a lib/libLLVMSupport.a bin/clang++ bin/ld.lld)
  if(NOT EXISTS "${KEEL_LLVM_ROOT}/${part}")
    message(FATAL_ERROR
      "Keel builds against MLIR 22, and ${KEEL_LLVM_ROOT}/${part} is missing. On Debian, install it with\n"
      "  apt-get install libmlir-22-dev llvm-22-dev clang-22 lld-22 libzstd-dev zlib1g-dev patchelf\n"
      "or name another installation with -DKEEL_LLVM_ROOT=DIR.")
  endif()
endforeach()

# MLIR identifies traits and interfaces by the compiler's spelling of their type names. GCC spells
# them differently from the Clang that built the archives, so hasTrait<>() would answer wrongly.
set(CMAKE_CXX_COMPILER "${KEEL_LLVM_ROOT}/bin/clang++")

find_program(KEEL_CCACHE ccache)
if(KEEL_CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER
    env "CCACHE_BASEDIR=${CMAKE_SOURCE_DIR}" CCACHE_NOHASHDIR=1 CCACHE_PCH_EXTSUM=1
    CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime "${KEEL_CCACHE}")
endif()
