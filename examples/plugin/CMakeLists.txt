cmake_minimum_required(VERSION 3.25)
project(modular LANGUAGES NONE)

find_package(Keel REQUIRED)
keel_add_plugin(mlir_modular
  SOURCES lib/Dialect.cpp lib/Lowering.cpp lib/Plugin.cpp
  INCLUDE_DIRS include
  DIALECTS modular include/Modular/ModularOps.td
  PASSES Modular include/Modular/Passes.td
  HEADERS Modular/Modular.h)
