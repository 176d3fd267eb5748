// What a plug-in and Keel must agree on. Stamp.cpp is compiled into both, and Keel reads a
// plug-in's stamp from its file, before it loads it.

#pragma once

#include <array>

namespace keel::plugins {

/// Each field is text, padded with zeroes. The first keeps its place and size in every release.
struct Stamp {
  std::array<char, 64> keel;
  std::array<char, 32> llvm;
  /// How the compiler spells a name, from which MLIR makes the TypeID of a trait.
  std::array<char, 256> spelling;
  /// The macros that change the layout of MLIR's classes.
  std::array<char, 128> macros;
};

#define KEEL_STAMP_SECTION ".keel_stamp"

extern const Stamp stamp;

} // namespace keel::plugins
