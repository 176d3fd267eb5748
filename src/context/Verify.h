// Verification of IR that may be malformed in ways that MLIR's verifier does not expect.

#pragma once

#include "context/Boundary.h"

namespace keel {

/// Whether `op` is valid. The reasons become diagnostics of `call`.
/// A top-level op that has not changed since it last verified is not checked again.
[[nodiscard]] bool isValid(Boundary &call, const OpRef &op);

/// Whether isValid() would say yes without a look.
bool isKnownValid(const OpRef &op);

/// As isValid(), and nobody hears the reasons.
[[nodiscard]] bool isValidQuietly(const OpRef &op);

/// Throws MLIRError(`failure`) unless `op` is valid. A verifier that is written in Python can edit
/// any other tree.
void verifyOrThrow(const OpRef &op, llvm::StringRef failure = "Verification failed");

/// Throws ValueError if an op outside `op`, a detached one too, uses a value or block inside it.
void checkNotUsedFromOutside(const OpRef &op);

/// Records that MLIR has just verified `op`. Call it after the TreeLock has ended.
void noteVerified(const OpRef &op);

/// For a context with a verifier whose answer may change while the IR does not.
void stopRememberingValidity(Context &context);
/// An op has gained a trait or an interface.
void noteNewRules(Context &context);

} // namespace keel
