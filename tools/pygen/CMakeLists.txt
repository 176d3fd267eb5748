# mlir-pygen, the .td files that ship with it, and the dialect modules that it generates.

add_executable(mlir-pygen Conditions.cpp Fields.cpp Main.cpp Names.cpp ReadDefinition.cpp ReadEnums.cpp
  ReadFile.cpp ReadKinds.cpp ReadOps.cpp ReadTypeKinds.cpp WriteKinds.cpp WriteModules.cpp WriteStubs.cpp
  "${PROJECT_SOURCE_DIR}/src/platform/OlderSystems.cpp")
target_include_directories(mlir-pygen PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(mlir-pygen PRIVATE keel_mlir)
target_link_options(mlir-pygen PRIVATE LINKER:--as-needed LINKER:--strip-all)
set_target_properties(mlir-pygen PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${KEEL_PACKAGE_DIR}/_mlir_libs")
keel_stage_files("${KEEL_LLVM_ROOT}/include/mlir" _mlir_libs/include/mlir PATTERNS *.td)

set(dialects "${KEEL_PACKAGE_DIR}/dialects")
set(generated "")
function(generate_modules name sources)
  set(outputs _ops_gen.py _ops_gen.pyi _enum_gen.py _enum_gen.pyi)
  list(TRANSFORM outputs PREPEND "${dialects}/_${name}")
  add_custom_command(OUTPUT ${outputs}
    COMMAND mlir-pygen ${sources} ${ARGN} --no-public-module --no-definition -o "${dialects}"
    DEPENDS mlir-pygen ${sources}
    COMMENT "Generating the op classes of ${name}" VERBATIM)
  set(generated ${generated} ${outputs} PARENT_SCOPE)
endfunction()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS dialects.txt)
file(STRINGS dialects.txt rows REGEX "^[a-z]")
foreach(row IN LISTS rows)
  separate_arguments(sources UNIX_COMMAND "${row}")
  list(POP_FRONT sources module name)
  list(TRANSFORM sources PREPEND "${KEEL_LLVM_ROOT}/include/mlir/")
  if(module MATCHES "^transform/[a-z]")
    set(arguments --dialect transform --extension ${name})
  else()
    set(arguments --dialect ${name})
  endif()
  generate_modules(${name} "${sources}" ${arguments})

  # A dialect with nothing hand-written gets a public module that only re-exports.
  if(NOT EXISTS "${PROJECT_SOURCE_DIR}/python/mlir/dialects/${module}.py")
    configure_file(PublicModule.py.in "${dialects}/${module}.py" @ONLY)
  endif()
endforeach()
generate_modules(later_transform "${PROJECT_SOURCE_DIR}/src/compat/LaterTransformOps.td"
  --dialect transform --extension later_transform -I "${KEEL_LLVM_ROOT}/include")
add_custom_target(dialect-modules ALL DEPENDS ${generated})
