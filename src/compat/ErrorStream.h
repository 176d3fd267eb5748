// Parts of LLVM and MLIR give their reasons only by writing to the process's stderr.

#pragma once

#include <string>

namespace keel {

/// Takes what this thread writes to llvm::errs() for as long as it lives. Make it outside
/// Boundary::run(), so that a crash does not skip its end.
class CapturedErrors {
public:
  CapturedErrors();
  CapturedErrors(const CapturedErrors &) = delete;
  ~CapturedErrors();

  const std::string &text() const { return written; }

private:
  std::string written;
  std::string *outer;
};

} // namespace keel
