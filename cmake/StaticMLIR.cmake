# Names MLIR's and LLVM's archives directly, because Debian's CMake targets link the shared libraries.
# lld takes only the members in use, in any order.

# auditwheel takes minutes over the exports of a library that needs the shared zlib.
set(ZLIB_USE_STATIC_LIBS ON)
find_package(ZLIB REQUIRED)
find_library(KEEL_ZSTD zstd)
if(NOT KEEL_ZSTD)
  message(FATAL_ERROR "LLVM needs zstd. On Debian: apt-get install libzstd-dev")
endif()

file(GLOB archives "${KEEL_LLVM_ROOT}/lib/libMLIR*.a" "${KEEL_LLVM_ROOT}/lib/libLLVM*.a")
list(FILTER archives EXCLUDE REGEX "/lib(MLIR|LLVM)[A-Za-z]*Test[A-Za-z]*\\.a$")
set(KEEL_CAPI_ARCHIVES ${archives})
list(FILTER KEEL_CAPI_ARCHIVES INCLUDE REGEX "/libMLIRCAPI")
list(REMOVE_ITEM archives ${KEEL_CAPI_ARCHIVES})

add_library(keel_mlir INTERFACE)
target_include_directories(keel_mlir SYSTEM INTERFACE "${KEEL_LLVM_ROOT}/include")
target_link_libraries(keel_mlir INTERFACE ${archives} ZLIB::ZLIB "${KEEL_ZSTD}")
