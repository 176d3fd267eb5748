# What C++ plug-ins link against, and the CMake package that builds them.

set(tools "${PROJECT_SOURCE_DIR}/tools/plugins")

# Plug-ins share these libraries with Keel: all of MLIR but its command-line tools, and as much of
# LLVM as MLIR's headers deal in. Keel takes nothing from the tools, so a plug-in links its own copy.
set(tool_pattern "/libMLIR(JitRunner|Lsp|MlirOpt|OptLib|PDLL|Plugins|Query|Reduce|SparseTensorRuntime")
string(APPEND tool_pattern "|TableGen|TargetIRDLToCpp|Tblgen)|/libLLVM(SupportLSP|TableGen)\\.a")
set(shared_pattern "/libMLIR|/libLLVM(Analysis|AsmParser|BinaryFormat|BitReader|BitWriter|Core|Demangle")
string(APPEND shared_pattern "|FrontendOpenMP|IRReader|Linker|MC|Remarks|Support|Target|TargetParser")
string(APPEND shared_pattern "|TransformUtils)\\.a")
get_target_property(shared keel_mlir INTERFACE_LINK_LIBRARIES)
set(KEEL_TOOL_ARCHIVES ${shared})
list(FILTER KEEL_TOOL_ARCHIVES INCLUDE REGEX "${tool_pattern}")
list(REMOVE_ITEM shared ${KEEL_TOOL_ARCHIVES})
list(FILTER shared INCLUDE REGEX "${shared_pattern}")
list(TRANSFORM KEEL_TOOL_ARCHIVES REPLACE ".*/" "")

# A plug-in's calls go through the same wrappers as MLIR's own.
list(TRANSFORM KEEL_WRAPPED REPLACE ".+" "\\0=__wrap_\\0" OUTPUT_VARIABLE substitutes)
list(APPEND substitutes
  # platform/OlderSystems.cpp
  arc4random=arc4random
  _ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE=_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE
  # plugins/LateOps.cpp
  _ZN4mlir23RegisteredOperationName6insertESt10unique_ptrINS_13OperationName4ImplESt14default_deleteIS3_EEN4llvm8ArrayRefINS7_9StringRefEEE=keelRegisterOp)

set(script "${PROJECT_BINARY_DIR}/plugin_exports.ld")
add_custom_command(OUTPUT "${script}"
  COMMAND "${Python_EXECUTABLE}" -B "${tools}/exports.py" --readelf "${KEEL_LLVM_ROOT}/bin/llvm-readelf"
    --output "${script}" --archives ${shared} ${KEEL_CAPI_ARCHIVES} --substitutes ${substitutes}
  DEPENDS "${tools}/exports.py" "${tools}/link.py" ${shared}
  COMMENT "Listing the symbols that plug-ins may use" VERBATIM)
add_custom_target(plugin-exports DEPENDS "${script}")
add_dependencies(_mlir plugin-exports)
target_link_libraries(_mlir PRIVATE "${script}")

# Holds nothing, and needs _mlir. A plug-in needs this, and so serves every version of Python.
file(CONFIGURE OUTPUT Empty.cpp CONTENT "")
add_library(keel_plugins SHARED "${PROJECT_BINARY_DIR}/Empty.cpp")
add_dependencies(keel_plugins _mlir)
target_link_options(keel_plugins PRIVATE -nostdlib "$<TARGET_FILE:_mlir>")
set_target_properties(keel_plugins PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${KEEL_PACKAGE_DIR}/_mlir_libs" BUILD_RPATH "$ORIGIN")

file(STRINGS "${PROJECT_SOURCE_DIR}/pyproject.toml" line REGEX "^version = ")
string(REGEX MATCH "[0-9]+\\.[0-9]+" KEEL_SERIES "${line}")
set_property(SOURCE "${PROJECT_SOURCE_DIR}/src/plugins/Stamp.cpp" TARGET_DIRECTORY _mlir
  PROPERTY COMPILE_DEFINITIONS "KEEL_SERIES=\"${KEEL_SERIES}\"")
file(STRINGS "${KEEL_LLVM_ROOT}/include/llvm/Config/llvm-config.h" line REGEX "define LLVM_VERSION_STRING")
string(REGEX MATCH "[0-9.]+" KEEL_LLVM_VERSION "${line}")

set(package "${KEEL_PACKAGE_DIR}/_mlir_libs/cmake")
configure_file("${tools}/KeelConfig.cmake.in" "${package}/KeelConfig.cmake" @ONLY)
keel_stage_files("${tools}" _mlir_libs/cmake PATTERNS AddPlugin.cmake link.py plugin.ld)
keel_stage_files("${PROJECT_SOURCE_DIR}/src/plugins" _mlir_libs/cmake/plugins
  PATTERNS Kind.h Parameters.h Stamp.h Stamp.cpp)
