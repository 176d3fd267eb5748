// What MLIR's bytecode reader takes on trust.

#pragma once

#include "llvm/ADT/StringRef.h"

namespace keel {

/// Whether the table of attributes and types lists more of them than it has announced. The reader
/// would write those past the end of its arrays. All other damage is left for it to find.
bool overrunsEntryTable(llvm::StringRef bytecode);

} // namespace keel
