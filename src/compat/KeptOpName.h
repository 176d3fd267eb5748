// Keeps an unregistered op name usable while an op of that name is registered.

#pragma once

#include "mlir/IR/OperationSupport.h"

namespace keel {

/// Registering an op frees MLIR's record of the unregistered name, at which older ops and our
/// caches may still point. If that happens while this object lives, the record passes to
/// `replaced` instead, and the older ops stay unregistered.
class KeptOpName : private mlir::OperationName {
public:
  using Records = std::vector<std::unique_ptr<Impl>>;

  /// `name` must not be registered yet. `replaced` must live as long as the context's ops.
  KeptOpName(llvm::StringRef name, mlir::MLIRContext *context, Records &replaced);
  KeptOpName(const KeptOpName &) = delete;
  ~KeptOpName();

private:
  struct Undeletable;

  template <typename Model>
  void become();

  mlir::MLIRContext *context;
  Records &replaced;
};

} // namespace keel
