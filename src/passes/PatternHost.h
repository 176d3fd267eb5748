// What a rewrite.PatternRewriter needs of the driver that lends it. Its edits are the ordinary ones
// of src/lifetime, which tell the driver themselves.

#pragma once

#include "lifetime/Edit.h"
#include "passes/Owners.h"

namespace keel {

class PatternHost {
public:
  /// The place before the matched op, or where it stood.
  virtual Position insertionPoint() = 0;
  virtual void noteMatchFailure(mlir::Operation *, llvm::StringRef /*reason*/) {}

protected:
  ~PatternHost() = default;
};

using LentRewriter = Lent<PatternHost>;

} // namespace keel
