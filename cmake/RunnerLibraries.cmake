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

set(used llvm::APFloat* llvm::APInt::* llvm::detail::DoubleAPFloat::* llvm::detail::IEEEFloat::*
  llvm::StdThreadPool::* llvm::StringMapImpl::* llvm::allocate_buffer* llvm::deallocate_buffer*)
file(CONFIGURE OUTPUT runner_support.map
  CONTENT "LLVM_${version} { global: extern \"C++\" { ${used}; }; local: *; };")
file(CONFIGURE OUTPUT runner_support.cpp CONTENT "")
add_library(keel_runner_support SHARED "${CMAKE_CURRENT_BINARY_DIR}/runner_support.cpp")
target_link_libraries(keel_runner_support PRIVATE
  "${KEEL_LLVM_ROOT}/lib/libLLVMSupport.a" "${KEEL_LLVM_ROOT}/lib/libLLVMDemangle.a")
target_link_options(keel_runner_support PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/runner_support.map"
  LINKER:-Bsymbolic,--no-undefined,--strip-all
  LINKER:--undefined-glob=_ZN4llvm7APFloat*,--undefined-glob=_ZN4llvm13StdThreadPool*
  LINKER:--undefined-glob=_ZN4llvm13StringMapImpl*)
set_target_properties(keel_runner_support PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${folder}")

set(copies)
foreach(name apfloat_wrappers async_runtime c_runner_utils float16_utils runner_utils)
  set(file "libmlir_${name}.so")
  # One kind of edit at a time: patchelf lays the file out anew for each.
  set(patch COMMAND "${KEEL_PATCHELF}" "${folder}/${file}")
  add_custom_command(OUTPUT "${folder}/${file}"
    COMMAND "${CMAKE_COMMAND}" -E copy "${KEEL_LLVM_ROOT}/lib/${file}" "${folder}/${file}"
    ${patch} --remove-needed libMLIR.so.${version}
    ${patch} --replace-needed libLLVM.so.${version} libkeel_runner_support.so
             --replace-needed libmlir_apfloat_wrappers.so.${version} libmlir_apfloat_wrappers.so
             --replace-needed libmlir_float16_utils.so.${version} libmlir_float16_utils.so
    ${patch} --set-soname "${file}"
    ${patch} --set-rpath "$ORIGIN"
    DEPENDS "${KEEL_LLVM_ROOT}/lib/${file}"
    VERBATIM)
  list(APPEND copies "${folder}/${file}")
endforeach()
add_custom_target(keel_runner_libraries ALL DEPENDS ${copies})
