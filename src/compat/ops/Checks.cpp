#include "compat/ops/Checks.h"

#include "compat/ops/KnownTraits.h"
#include "compat/ops/TransformRules.h"
#include "compat/ops/VerifierRules.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/IR/ExtensibleDialect.h"

#include <mutex>
#include <typeinfo>

using namespace mlir;

namespace keel {
namespace {

using Impl = OperationName::Impl;
using Verifier = LogicalResult (*)(Impl *, Operation *);

/// In the Itanium ABI, a pointer to a virtual function holds its offset in the table.
template <typename Method>
size_t slotOf(Method method) {
  return llvm::bit_cast<std::array<size_t, 2>>(method)[0] / sizeof(void *);
}

/// Whether the table is that of an op class written in C++, whose traits are part of its type.
bool hasFixedTraits(void *const *functions) {
  const auto *type = static_cast<const std::type_info *>(functions[-1]);
  return type &&
         StringRef(type->name()).ltrim('*').starts_with("N4mlir23RegisteredOperationName5ModelI");
}

/// The virtual table of one op class, which runs the checks before its verifier and remembers its
/// traits.
///
/// A registered op has no hook for this, and cannot be registered again as a subclass.
struct CheckedTable {
  /// The offset to the top and the type information come before the functions.
  static constexpr size_t numLeading = 2, maxFunctions = 32;

  CheckedTable(void *const *original, ArrayRef<const OpCheck *> checks)
      : checks(new SmallVector<const OpCheck *>(checks)) {
    size_t numFunctions = slotOf(&Impl::hashProperties) + 1;
    std::copy(original - numLeading, original + numFunctions, slots);
    if (!checks.empty())
      verifyAsBefore = replace(&Impl::verifyInvariants, &verify);
    if (hasFixedTraits(original))
      hasTraitAsBefore = replace(&Impl::hasTrait, &hasTrait);
  }

  /// Returns what was there.
  template <typename Method, typename Function>
  Function replace(Method method, Function function) {
    return reinterpret_cast<Function>(
        std::exchange(functions()[slotOf(method)], reinterpret_cast<void *>(function)));
  }

  void **functions() { return slots + numLeading; }

  static void **&functionsOf(Impl *impl) { return *reinterpret_cast<void ***>(impl); }

  static CheckedTable &of(Impl *impl) {
    return *reinterpret_cast<CheckedTable *>(functionsOf(impl) - numLeading);
  }

  static bool hasTrait(Impl *impl, TypeID trait) {
    CheckedTable &self = of(impl);
    return self.traits.has(trait, [&] { return self.hasTraitAsBefore(impl, trait); });
  }

  static LogicalResult verify(Impl *impl, Operation *op) {
    const CheckedTable &self = of(impl);
    for (const OpCheck *check : *self.checks)
      if (failed((*check)(op)))
        return failure();
    return self.verifyAsBefore(impl, op);
  }

  void *slots[numLeading + maxFunctions] = {};
  Verifier verifyAsBefore = nullptr;
  bool (*hasTraitAsBefore)(Impl *, TypeID) = nullptr;
  KnownTraits traits;
  const SmallVector<const OpCheck *> *checks;
};
static_assert(std::is_standard_layout_v<CheckedTable>);

void checkBeforeVerifying(RegisteredOperationName name) {
  // By an op class's table, the one to use. They last as long as the process, as MLIR's do.
  static auto &replacements = *new DenseMap<void **, void **>;
  static std::mutex mutex;
  std::lock_guard lock(mutex);

  void **&functions = CheckedTable::functionsOf(static_cast<Impl *>(name.getAsOpaquePointer()));
  void **replacement = replacements.lookup(functions);
  if (!replacement) {
    SmallVector<const OpCheck *> checks = verifierChecksFor(name);
    replacement = checks.empty() && !hasFixedTraits(functions)
                      ? functions
                      : (new CheckedTable(functions, checks))->functions();
    replacements[functions] = replacement;
    replacements[replacement] = replacement;
  }
  functions = replacement;
}

/// An extension that names no dialect is applied to each as it loads.
class OpChecks final : public DialectExtensionBase {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(OpChecks)

  OpChecks() : DialectExtensionBase({}) {}

  void apply(MLIRContext *context, MutableArrayRef<Dialect *>) const override {
    // getRegisteredOperationsByDialect() misses most ops, because MLIR puts each new one first in a
    // list that it takes for sorted. If it has done so since the last time, the rest can be
    // skipped.
    ArrayRef<RegisteredOperationName> all = context->getRegisteredOperations();
    bool areNewOnesFirst = seen && all[all.size() - seen] == firstSeen;
    for (RegisteredOperationName name : all.drop_back(areNewOnesFirst ? seen : 0)) {
      // The ops that are made at run time share one class.
      if (isa<DynamicDialect>(name.getDialect()))
        continue;
      checkBeforeVerifying(name);
      checkBeforeApplying(name);
    }
    seen = all.size();
    firstSeen = all.front();
  }

  std::unique_ptr<DialectExtensionBase> clone() const override {
    return std::make_unique<OpChecks>();
  }

private:
  mutable size_t seen = 0;
  mutable std::optional<RegisteredOperationName> firstSeen;
};

} // namespace

void attachOpChecks(MLIRContext &context) {
  DialectRegistry registry;
  registry.addExtension(TypeID::get<OpChecks>(), std::make_unique<OpChecks>());
  context.appendDialectRegistry(registry);
}

} // namespace keel
