// Keeps an unregistered op name usable while an op of that name is registered.

#pragma once

#include "context/Context.h"

namespace keel {

/// Registering an op frees MLIR's record of the unregistered name, at which older ops and our
/// caches may still point. If that happens while this object lives, the record passes to the
/// Context instead, and the older ops stay unregistered.
class KeptOpName : private mlir::OperationName {
public:
  /// `name` must not be registered yet.
  KeptOpName(llvm::StringRef name, Context &context);
  KeptOpName(const KeptOpName &) = delete;
  ~KeptOpName();

private:
  struct Undeletable;

  template <typename Model>
  void become();

  Context &context;
};

} // namespace keel
