#include "compat/KeptOpName.h"

#include "llvm/Config/llvm-config.h"

#include <new>

static_assert(LLVM_VERSION_MAJOR == 22,
              "see whether registering an op still frees the record of its name");

namespace keel {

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

KeptOpName::KeptOpName(llvm::StringRef name, mlir::MLIRContext *context, Records &replaced)
    : OperationName(name, context), context(context), replaced(replaced) {
  become<Undeletable>();
}

KeptOpName::~KeptOpName() {
  become<UnregisteredOpModel>();
  if (mlir::RegisteredOperationName::lookup(getStringRef(), context))
    replaced.emplace_back(getImpl());
}

} // namespace keel
