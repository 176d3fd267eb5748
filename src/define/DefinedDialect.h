// A dialect that is defined at run time.

#pragma once

#include "define/OpModel.h"
#include "define/Parametric.h"

#include "mlir/IR/ExtensibleDialect.h"

namespace keel::define {

class DefinedDialect final : public mlir::DynamicDialect {
public:
  /// `materializer` is the user's function for constants, or null.
  DefinedDialect(llvm::StringRef name, mlir::MLIRContext *context, nb::handle materializer);

  /// Null for null, and for a dialect of any other origin.
  static DefinedDialect *of(mlir::Dialect *dialect) {
    return dynamic_cast<DefinedDialect *>(dialect);
  }

  void add(std::unique_ptr<Parametric> parametric);
  void add(std::unique_ptr<OpModel> op);

  /// By a name such as "!toy.box".
  const Parametric *parametricNamed(llvm::StringRef name) const { return byName.lookup(name); }
  bool hasCast() const;
  /// A new op of this dialect that casts `input`, or null.
  mlir::Operation *materializeCast(mlir::OpBuilder &builder, mlir::Value input, mlir::Type type,
                                   mlir::Location location) const;

  mlir::Operation *materializeConstant(mlir::OpBuilder &builder, mlir::Attribute value,
                                       mlir::Type type, mlir::Location location) override;
  mlir::Type parseType(mlir::DialectAsmParser &parser) const override;
  void printType(mlir::Type type, mlir::DialectAsmPrinter &printer) const override;
  mlir::Attribute parseAttribute(mlir::DialectAsmParser &parser, mlir::Type type) const override;
  void printAttribute(mlir::Attribute attribute, mlir::DialectAsmPrinter &printer) const override;

private:
  /// The one whose mnemonic comes next, which is then taken; or null.
  const Parametric *takeMnemonic(mlir::DialectAsmParser &parser, bool isType) const;

  nb::handle materializer;
  std::vector<std::unique_ptr<Parametric>> parametrics;
  llvm::StringMap<const Parametric *> byName;
  /// Those of attributes, then those of types.
  llvm::StringMap<const Parametric *> byMnemonic[2];
  std::vector<mlir::OperationName> ops;
};

/// Lets the inliner move the dialect's ops, and inline its calls and functions.
void addInliner(DefinedDialect &dialect);

} // namespace keel::define
