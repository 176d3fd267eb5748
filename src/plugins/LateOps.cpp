// A plug-in may be imported after a context has met the names of its ops. Its calls of
// RegisteredOperationName::insert come here, so that what was made of those names stays readable.

#include "compat/KeptOpName.h"

#include "mlir/IR/Dialect.h"
#include "mlir/IR/DialectInterface.h"

using namespace mlir;

namespace keel {
namespace {

/// An interface, because a dialect keeps those for as long as its context lives.
struct ReplacedNames : DialectInterface::Base<ReplacedNames> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ReplacedNames)
  explicit ReplacedNames(Dialect *dialect) : Base(dialect) {}

  KeptOpName::Records records;
};

} // namespace

extern "C" [[gnu::used]] void keelRegisterOp(std::unique_ptr<OperationName::Impl> op,
                                             ArrayRef<StringRef> attributeNames) {
  Dialect *dialect = op->getDialect();
  std::optional<KeptOpName> kept;
  if (!RegisteredOperationName::lookup(op->getName(), dialect->getContext())) {
    auto *replaced = dialect->getRegisteredInterface<ReplacedNames>();
    kept.emplace(op->getName(), dialect->getContext(),
                 (replaced ? *replaced : dialect->addInterface<ReplacedNames>()).records);
  }
  RegisteredOperationName::insert(std::move(op), attributeNames);
}

} // namespace keel
