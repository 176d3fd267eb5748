// What the constructor asks of an op that src/define has registered.

#pragma once

#include "context/Context.h"

#include "mlir/IR/OperationSupport.h"

namespace keel::ods {

class RunTimeOp : public mlir::OperationName::Impl {
public:
  /// Null for an op of any other origin. Only these have their own address as their TypeID.
  static const RunTimeOp *of(mlir::OperationName name) {
    void *impl = name.getAsOpaquePointer();
    return name.getTypeID().getAsOpaquePointer() == impl
               ? static_cast<const RunTimeOp *>(static_cast<Impl *>(impl))
               : nullptr;
  }

  /// What a Python value means for an attribute. Null if that is for its builder to say.
  virtual mlir::Attribute convert(llvm::StringRef member, nb::handle value, bool hasBuilder,
                                  Context &context) const = 0;
  /// The one type that a result can have, or null. Both may run Python code.
  virtual mlir::Type onlyTypeOf(size_t member, Context &context) const = 0;

  /// MLIR's interface for this is not told which op it is asked about, so it cannot serve.
  virtual bool infersTypes() const = 0;
  /// If so, inferTypes() must run inside a Boundary.
  virtual bool infersInPython() const = 0;
  /// `attributes` has those that hold the sizes of groups too. Says why it fails, unless `isQuiet`.
  virtual mlir::LogicalResult inferTypes(mlir::Location location, bool isQuiet,
                                         mlir::TypeRange operands,
                                         llvm::ArrayRef<mlir::NamedAttribute> attributes,
                                         llvm::SmallVectorImpl<mlir::Type> &types) const = 0;

protected:
  RunTimeOp(llvm::StringRef name, mlir::Dialect &dialect)
      : Impl(name, &dialect, mlir::TypeID::getFromOpaquePointer(static_cast<void *>(this)), {}) {}
};

} // namespace keel::ods
