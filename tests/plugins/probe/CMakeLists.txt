cmake_minimum_required(VERSION 3.25)
project(probe LANGUAGES NONE)

find_package(Keel REQUIRED)
keel_add_plugin(probe
  PACKAGE keel_tests.probe
  PYTHON_DIR python
  SOURCES Dialect.cpp Passes.cpp
  DIALECTS probe Probe.td
  HEADERS Probe.h)
keel_tablegen(probe Probe.td Patterns.inc -gen-rewriters)
