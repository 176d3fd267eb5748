option(KEEL_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(KEEL_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

# NDEBUG in every build type: MLIR's headers must agree with its archives, which have no assertions.
add_compile_definitions(NDEBUG)
add_compile_options(-Wall -Wextra -ffunction-sections -fdata-sections
  "SHELL:-Xclang -fno-pch-timestamp" $<$<BOOL:${KEEL_WERROR}>:-Werror>)
add_link_options(-fuse-ld=lld LINKER:--gc-sections)
