// The keywords and punctuation that a format can hold.

#pragma once

#include "mlir/IR/OpImplementation.h"

namespace keel::define {

bool isKeyword(llvm::StringRef text);
bool isPunctuation(llvm::StringRef text);

/// Takes the next token if it is `literal`, which is one of the two.
bool acceptLiteral(mlir::AsmParser &parser, llvm::StringRef literal);
mlir::ParseResult expectLiteral(mlir::AsmParser &parser, llvm::StringRef literal);

/// The first character of the next token; null at the end of the text.
inline char peekCharacter(mlir::AsmParser &parser) {
  return *parser.getCurrentLocation().getPointer();
}
/// The next token, if it is a keyword.
llvm::StringRef peekKeyword(mlir::AsmParser &parser);

/// Takes one token or, from a bracket, all up to its partner. Aliases in `text` are spelt out.
mlir::ParseResult takeText(mlir::AsmParser &parser, std::string &text);

} // namespace keel::define
