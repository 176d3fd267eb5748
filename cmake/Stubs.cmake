# The .pyi files of the native module, read from the module itself. A sanitized one cannot be imported
# without its runtime, and needs no stubs.

if(NOT KEEL_SANITIZE)
  set(generator "${PROJECT_SOURCE_DIR}/tools/stubs")
  set(stubs "${KEEL_PACKAGE_DIR}/_mlir_libs/_mlir")
  add_custom_command(OUTPUT "${stubs}/__init__.pyi"
    COMMAND "${CMAKE_COMMAND}" -E env --modify "PYTHONPATH=path_list_prepend:${KEEL_PACKAGE_DIR}/.."
      "${Python_EXECUTABLE}" "${generator}/generate.py" "${stubs}"
    DEPENDS _mlir "${generator}/generate.py" "${generator}/overlay.pyi"
    COMMENT "Generating the stubs of the native module" VERBATIM)
  add_custom_target(native-stubs ALL DEPENDS "${stubs}/__init__.pyi")
endif()
