#include "dialects/KeptOpName.h"

#include <new>

namespace keel {
namespace {

struct ReplacedNames : Context::State {
  std::vector<std::unique_ptr<mlir::OperationName::Impl>> records;
};

} // namespace

/// `delete` neither destroys nor frees it.
struct KeptOpName::Undeletable : UnregisteredOpModel {
  using UnregisteredOpModel::UnregisteredOpModel;
  static void operator delete(Undeletable *, std::destroying_delete_t) {}
};

/// Rebuilds the record at its own address.
template <typename Model>
void KeptOpName::become() {
  static_assert(sizeof(Model) == sizeof(UnregisteredOpModel));
  Impl *record = getImpl();
  mlir::StringAttr name = record->getName();
  mlir::Dialect *dialect = record->getDialect();
  mlir::TypeID typeID = record->getTypeID();
  mlir::detail::InterfaceMap interfaces = std::move(record->getInterfaceMap());
  std::destroy_at(record);
  setImpl(::new (record) Model(name, dialect, typeID, std::move(interfaces)));
}

KeptOpName::KeptOpName(llvm::StringRef name, Context &context)
    : OperationName(name, context.get()), context(context) {
  become<Undeletable>();
}

KeptOpName::~KeptOpName() {
  become<UnregisteredOpModel>();
  if (mlir::RegisteredOperationName::lookup(getStringRef(), context.get()))
    context.state<ReplacedNames>().records.emplace_back(getImpl());
}

} // namespace keel
