// What the decoders of MLIR's dialects leave to assertions.

#pragma once

#include "mlir/Bytecode/BytecodeImplementation.h"

namespace keel::bytecode {

using EmitError = llvm::function_ref<mlir::InFlightDiagnostic()>;

/// Refuses a builtin attribute of `size` bytes that cannot even be built safely. Clears
/// `mayHaveList` for the one kind that often has large numbers.
mlir::LogicalResult checkBeforeDecoding(mlir::DialectBytecodeReader &reader, size_t size,
                                        bool &mayHaveList);

// Each refuses what the parser would have refused as text.
mlir::LogicalResult checkDecoded(mlir::Attribute attribute, EmitError emitError);
mlir::LogicalResult checkDecoded(mlir::Type type, EmitError emitError);

} // namespace keel::bytecode
