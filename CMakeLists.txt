cmake_minimum_required(VERSION 3.25)

# Chooses the compiler, so it comes before project().
include(cmake/Toolchain.cmake)
project(keel LANGUAGES CXX)

include(cmake/CompileOptions.cmake)
include(cmake/StaticMLIR.cmake)
include(cmake/Package.cmake)
include(cmake/RunnerLibraries.cmake)

add_subdirectory(tools/pygen)
add_subdirectory(src)
add_subdirectory(benchmarks)

include(cmake/Wrappers.cmake)
include(cmake/CApi.cmake)
include(cmake/Plugins.cmake)
include(cmake/Stubs.cmake)
