# Puts MLIR's run-time libraries in _mlir_libs, where programs look for them.
#
# Debian links each to libLLVM, and one to libMLIR, which would bring a second LLVM into the process.
# All that they use of it is APFloat and a thread pool, so our copies get a small library instead.

find_program(KEEL_PATCHELF patchelf)
if(NOT KEEL_PATCHELF)
  message(FATAL_ERROR "Keel needs patchelf. On Debian: apt-get install patchelf")
endif()

set(folder "${KEEL_PACKAGE_DIR}/_mlir_libs")
set(version 22.1)

# Compiled code calls these to convert f16, and libgcc_s has had them only since GCC 12. The small
# library exports them too, from a copy of the static libgcc in which they are not hidden.
set(f16_helpers __extendhfsf2 __extendhfdf2 __extendhfxf2 __extendhftf2 __truncsfhf2 __truncdfhf2
  __truncxfhf2 __trunctfhf2 __fixhfti __fixunshfti __floattihf __floatuntihf)
list(TRANSFORM f16_helpers REPLACE ".+" "--set-symbol-visibility=\\0=default" OUTPUT_VARIABLE unhide)
list(TRANSFORM f16_helpers PREPEND LINKER:--undefined= OUTPUT_VARIABLE keep)
execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-libgcc-file-name
  OUTPUT_VARIABLE libgcc OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set(helpers "${CMAKE_CURRENT_BINARY_DIR}/f16_helpers.a")
add_custom_command(OUTPUT "${helpers}"
  COMMAND "${KEEL_LLVM_ROOT}/bin/llvm-objcopy" ${unhide} "${libgcc}" "${helpers}"
  DEPENDS "${libgcc}" VERBATIM)

set(used llvm::APFloat* llvm::APInt::* llvm::detail::DoubleAPFloat::* llvm::detail::IEEEFloat::*
  llvm::StdThreadPool::* llvm::StringMapImpl::* llvm::allocate_buffer* llvm::deallocate_buffer*)
file(CONFIGURE OUTPUT runner_support.map
  CONTENT "LLVM_${version} { global: extern \"C++\" { ${used}; }; ${f16_helpers}; local: *; };")
add_library(keel_runner_support SHARED src/platform/OlderSystems.cpp "${helpers}")
target_link_libraries(keel_runner_support PRIVATE "${helpers}"
  "${KEEL_LLVM_ROOT}/lib/libLLVMSupport.a" "${KEEL_LLVM_ROOT}/lib/libLLVMDemangle.a")
target_link_options(keel_runner_support PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/runner_support.map"
  LINKER:-Bsymbolic,--no-undefined,--strip-all
  LINKER:--undefined-glob=_ZN4llvm7APFloat*,--undefined-glob=_ZN4llvm13StdThreadPool*
  LINKER:--undefined-glob=_ZN4llvm13StringMapImpl* ${keep})
set_target_properties(keel_runner_support PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${folder}")

set(older_wait "${PROJECT_SOURCE_DIR}/tools/elf/older_wait.py")
set(copies)
foreach(name apfloat_wrappers async_runtime c_runner_utils float16_utils runner_utils)
  set(file "libmlir_${name}.so")
  # One kind of edit at a time: patchelf lays the file out anew for each.
  set(patch COMMAND "${KEEL_PATCHELF}" "${folder}/${file}")
  add_custom_command(OUTPUT "${folder}/${file}"
    COMMAND "${CMAKE_COMMAND}" -E copy "${KEEL_LLVM_ROOT}/lib/${file}" "${folder}/${file}"
    COMMAND "${Python_EXECUTABLE}" "${older_wait}" "${KEEL_LLVM_ROOT}/bin/llvm-nm" "${folder}/${file}"
    ${patch} --remove-needed libMLIR.so.${version}
    ${patch} --replace-needed libLLVM.so.${version} libkeel_runner_support.so
             --replace-needed libmlir_apfloat_wrappers.so.${version} libmlir_apfloat_wrappers.so
             --replace-needed libmlir_float16_utils.so.${version} libmlir_float16_utils.so
    ${patch} --set-soname "${file}"
    ${patch} --set-rpath "$ORIGIN"
    DEPENDS "${KEEL_LLVM_ROOT}/lib/${file}" "${older_wait}"
    VERBATIM)
  list(APPEND copies "${folder}/${file}")
endforeach()
add_custom_target(keel_runner_libraries ALL DEPENDS ${copies})
