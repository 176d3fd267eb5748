// A plug-in's shared library, which stays loaded for good.

#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/Twine.h"

#include <string>

namespace keel::plugins {

class Library {
public:
  /// Loads the file, and runs none of its code. Throws ImportError unless it is a plug-in that was
  /// built for this Keel.
  explicit Library(std::string path);

  /// The same for every Library of one file.
  const void *identity() const { return handle; }
  /// What the library exports as `name`, or null.
  template <typename T>
  T *find(const llvm::Twine &name) const {
    return reinterpret_cast<T *>(address(name));
  }
  /// Its static constructors, in order. The dynamic loader has not run them.
  llvm::ArrayRef<void (*)()> constructors() const;

  /// The start of the message of any failure.
  std::string refusal() const { return "cannot load the plug-in " + path; }
  [[noreturn]] void refuse(const llvm::Twine &reason) const;

private:
  void checkFile() const;
  void *address(const llvm::Twine &name) const;

  std::string path;
  void *handle = nullptr;
};

} // namespace keel::plugins
