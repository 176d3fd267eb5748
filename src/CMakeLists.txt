find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

if(KEEL_SANITIZE)
  # vptr needs type information that the archives hide, and function a tag that compiled code lacks.
  set(sanitizers -fsanitize=address,undefined -fno-sanitize=vptr,function -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -O1 -gline-tables-only -fno-omit-frame-pointer)
  add_link_options(${sanitizers} -shared-libsan)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_mlir NB_STATIC NB_DOMAIN keel NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${sources})
target_include_directories(_mlir PRIVATE .)
set_property(SOURCE jit/bindings/Arrays.cpp PROPERTY COMPILE_OPTIONS "-isystem${Python_NumPy_INCLUDE_DIRS}")
include("${PROJECT_SOURCE_DIR}/cmake/ExportRuntime.cmake")
set(later_ops "${CMAKE_CURRENT_SOURCE_DIR}/compat/LaterTransformOps.td")
set(later_classes "${PROJECT_BINARY_DIR}/LaterTransformOps")
set(tblgen "${KEEL_LLVM_ROOT}/bin/mlir-tblgen" "${later_ops}" -I "${KEEL_LLVM_ROOT}/include")
add_custom_command(OUTPUT "${later_classes}.h.inc" "${later_classes}.cpp.inc"
  COMMAND ${tblgen} -gen-op-decls -o "${later_classes}.h.inc"
  COMMAND ${tblgen} -gen-op-defs -o "${later_classes}.cpp.inc"
  DEPENDS "${later_ops}" VERBATIM)
set_source_files_properties(compat/LaterTransformOps.cpp PROPERTIES
  COMPILE_OPTIONS "-isystem${PROJECT_BINARY_DIR}" OBJECT_DEPENDS "${later_classes}.cpp.inc")
# Making a handle or an op crosses half a dozen files, through functions too long to be inlined by
# default. A destructor that is not inlined on an error's path keeps its handle in memory on the
# usual one too. The cache keeps a rebuild to what has changed.
if(NOT KEEL_SANITIZE)
  target_compile_options(_mlir PRIVATE -flto=thin -fno-plt)
  target_link_options(_mlir PRIVATE -flto=thin LINKER:--lto-O3 LINKER:-mllvm=-import-instr-limit=400
    LINKER:-mllvm=-inline-threshold=600 LINKER:-mllvm=-inline-cold-callsite-threshold=250
    "LINKER:--thinlto-cache-dir=${CMAKE_CURRENT_BINARY_DIR}/lto")
endif()
target_precompile_headers(_mlir PRIVATE Precompiled.h)
# So that checkouts share their objects, ccache must not see a checkout's path. It is in the -include
# that CMake would add, and in the precompiled header, in whose place ccache reads this sum.
set(CMAKE_CXX_COMPILE_OPTIONS_USE_PCH -Xclang -include-pch -Xclang <PCH_FILE>)
file(SHA256 "${CMAKE_CURRENT_SOURCE_DIR}/Precompiled.h" precompiled_sum)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS Precompiled.h)
file(CONFIGURE OUTPUT CMakeFiles/_mlir.dir/cmake_pch.hxx.pch.sum
  CONTENT "${precompiled_sum} ${nanobind_VERSION} ${Python_VERSION}")
target_link_libraries(_mlir PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,${KEEL_CAPI_ARCHIVES}>" keel_mlir)
set_target_properties(_mlir PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${KEEL_PACKAGE_DIR}/_mlir_libs"
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")

target_link_options(_mlir PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
  "LINKER:-soname,$<TARGET_FILE_NAME:_mlir>"
  LINKER:-Bsymbolic
  # Puts LLVM's hundreds of initializers side by side, so that an import reads few pages of code.
  LINKER:-z,keep-text-section-prefix
  # Saved kernels run only in the build that has this id.
  LINKER:--build-id=sha1
  $<$<BOOL:${SKBUILD}>:LINKER:--strip-all>)
