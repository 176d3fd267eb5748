# Compiles the runtime of exported objects to bitcode, and puts that in the library.

set(folder "${PROJECT_SOURCE_DIR}/src/jit/export/runtime")
file(GLOB files CONFIGURE_DEPENDS "${folder}/*.c")
file(GLOB headers CONFIGURE_DEPENDS "${folder}/*.h")
set(output "${PROJECT_BINARY_DIR}/export_runtime")
file(MAKE_DIRECTORY "${output}")

set(parts)
foreach(file ${files})
  cmake_path(GET file STEM name)
  # Compiled code leaves the offset and strides of an empty array open, so their arithmetic wraps.
  add_custom_command(OUTPUT "${output}/${name}.bc"
    COMMAND "${KEEL_LLVM_ROOT}/bin/clang" -std=gnu23 -D_GNU_SOURCE -O2 -fPIC -fno-strict-overflow
      -fno-strict-aliasing -Wall -Wextra $<$<BOOL:${KEEL_WERROR}>:-Werror>
      "-ffile-prefix-map=${folder}/=" -emit-llvm -c "${file}" -o "${output}/${name}.bc"
    DEPENDS "${file}" ${headers} COMMAND_EXPAND_LISTS VERBATIM)
  list(APPEND parts "${output}/${name}.bc")
endforeach()

# ccache cannot see what #embed reads, so it is given the preprocessor's output.
file(CONFIGURE OUTPUT "${output}/Embed.c" CONTENT [[
static const unsigned char runtimeBytes[] = {
#embed "Runtime.bc"
};
static const unsigned char statusBytes[] = {
#embed "@folder@/Status.h"
};
]] @ONLY)
add_custom_command(OUTPUT "${output}/Embedded.inc"
  COMMAND "${KEEL_LLVM_ROOT}/bin/llvm-link" ${parts} -o "${output}/Runtime.bc"
  COMMAND "${KEEL_LLVM_ROOT}/bin/clang" -std=c23 -E -P "${output}/Embed.c"
    -o "${output}/Embedded.inc"
  DEPENDS ${parts} "${folder}/Status.h" VERBATIM)
set_source_files_properties(jit/export/Embedded.cpp PROPERTIES
  COMPILE_OPTIONS "-isystem${output}" OBJECT_DEPENDS "${output}/Embedded.inc")
