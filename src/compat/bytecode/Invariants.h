// What the decoders of MLIR's dialects leave to assertions.

#pragma once

#include "mlir/Bytecode/BytecodeImplementation.h"

namespace keel::bytecode {

using EmitError = llvm::function_ref<mlir::InFlightDiagnostic()>;

// Each refuses an entry that cannot even be built safely.

/// `size` is that of the entry. Clears `mayHaveList` for the one kind that often has large numbers.
mlir::LogicalResult previewBuiltinAttribute(mlir::DialectBytecodeReader &reader, size_t size,
                                            bool &mayHaveList);
mlir::LogicalResult previewQuantizedType(mlir::DialectBytecodeReader &reader);

// Each refuses what the parser would have refused as text.
mlir::LogicalResult checkDecoded(mlir::Attribute attribute, EmitError emitError);
mlir::LogicalResult checkDecoded(mlir::Type type, EmitError emitError);

} // namespace keel::bytecode
