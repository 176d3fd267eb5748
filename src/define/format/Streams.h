// ext.Parser and ext.Printer: what the Python halves of a custom directive are given.

#pragma once

#include "python/Conversions.h"

#include "mlir/IR/OpImplementation.h"

#include <thread>
#include <variant>

namespace keel::define {

struct Stream {
  std::thread::id thread = std::this_thread::get_id();
  /// Whether one of its methods is running.
  bool isBusy = false;
};

/// An operand, successor or region is not yet IR while it is parsed. Python gets a token for it,
/// which only the same call can redeem.
class TextParser : public Stream {
public:
  using Item = std::variant<mlir::OpAsmParser::UnresolvedOperand, mlir::Block *,
                            std::unique_ptr<mlir::Region>>;

  TextParser(mlir::AsmParser &parser, bool isOfOp) : parser(parser), isOfOp(isOfOp) {}

  nb::object tokenFor(Item item);
  /// Throws TypeError unless `token` stands for a T.
  template <typename T>
  T &redeem(nb::handle token, llvm::StringRef argument) {
    for (auto &[known, item] : tokens)
      if (known.is(token) && std::holds_alternative<T>(item))
        return std::get<T>(item);
    throwWrongType(argument, "what this parser returned for such a part", token);
  }
  std::unique_ptr<mlir::Region> takeRegion(nb::handle token, llvm::StringRef argument);

  /// Throws RuntimeError in a type or an attribute.
  mlir::OpAsmParser &opParser() const;

  /// MLIR's parser is not whole after an error, so a directive that has caught one cannot go on.
  void checkNoError() const;
  /// Throws ValueError if a region has been parsed and not taken.
  void checkNoRegionIsLeft() const;

  mlir::AsmParser &parser;
  bool hasFailed = false;

private:
  bool isOfOp;
  std::vector<std::pair<nb::object, Item>> tokens;
};

struct TextPrinter : Stream {
  mlir::AsmPrinter &printer;
  mlir::MLIRContext *context;
  /// Null in a type or an attribute.
  mlir::Operation *op;
};

void bindStreams(nb::module_ &module);

} // namespace keel::define
