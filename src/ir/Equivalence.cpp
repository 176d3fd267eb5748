// Comparing and hashing ops by their structure.

#include "context/Boundary.h"
#include "ir/Bindings.h"
#include "ir/Handles.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SmallVectorExtras.h"

using namespace mlir;

namespace keel {
namespace {

enum class Ignored : unsigned {
  None = 0,
  Locations = OperationEquivalence::IgnoreLocations,
  DiscardableAttrs = OperationEquivalence::IgnoreDiscardableAttrs,
  Properties = OperationEquivalence::IgnoreProperties,
  /// MLIR 22 has no flag for it.
  Commutativity = 8
};

/// The members of an IntFlag are ints, and so is the default.
OperationEquivalence::Flags flagsForMlir(int64_t flags) {
  constexpr int64_t last = llvm::to_underlying(Ignored::Commutativity);
  if (flags < 0 || flags >= 2 * last)
    throwValueError("flags is {0}, which is no combination of OperationEquivalenceFlags", flags);
  return static_cast<OperationEquivalence::Flags>(flags & (last - 1));
}

/// MLIR 22 lets operands commute only in the outermost op, so it compares all but the operands.
bool compare(Operation *left, Operation *right, OperationEquivalence::Flags flags, bool commute) {
  IRMapping matches;
  if (!OperationEquivalence::isEquivalentTo(
          left, right, OperationEquivalence::ignoreValueEquivalence,
          [&](Value ours, Value theirs) { matches.map(ours, theirs); }, flags))
    return false;
  SmallVector<Operation *> ours, theirs;
  left->walk([&](Operation *op) { ours.push_back(op); });
  right->walk([&](Operation *op) { theirs.push_back(op); });
  return llvm::equal(ours, theirs, [&](Operation *our, Operation *their) {
    auto expected = llvm::map_to_vector(
        our->getOperands(), [&](Value value) { return matches.lookupOrDefault(value); });
    return commute && our->hasTrait<OpTrait::IsCommutative>()
               ? std::is_permutation(expected.begin(), expected.end(), their->operand_begin())
               : llvm::equal(expected, their->getOperands());
  });
}

bool isEquivalent(const OpRef &self, const OpRef &other, int64_t given) {
  OperationEquivalence::Flags flags = flagsForMlir(given);
  checkSameContext(self.context(), other, "other");
  Boundary call(Context::of(self));
  Operation *left = self.get(), *right = other.get();
  bool commute = !(given & llvm::to_underlying(Ignored::Commutativity));
  bool equivalent = call.run([&] { return compare(left, right, flags, commute); });
  call.finish(!call.crash(), "The ops cannot be compared");
  return equivalent;
}

size_t structuralHash(const OpRef &self, int64_t flags) {
  return OperationEquivalence::computeHash(self.get(), OperationEquivalence::directHashValue,
                                           OperationEquivalence::ignoreHashValue,
                                           flagsForMlir(flags));
}

} // namespace

void bindEquivalence(nb::module_ &ir) {
  nb::enum_<Ignored>(ir, "OperationEquivalenceFlags", "What a comparison of ops leaves out.",
                     nb::is_flag(), nb::is_arithmetic())
      .value("NONE", Ignored::None)
      .value("IGNORE_LOCATIONS", Ignored::Locations)
      .value("IGNORE_DISCARDABLE_ATTRS", Ignored::DiscardableAttrs)
      .value("IGNORE_PROPERTIES", Ignored::Properties)
      .value("IGNORE_COMMUTATIVITY", Ignored::Commutativity);

  Class(classes.operationBase)
      .method("is_structurally_equivalent", isEquivalent, nb::arg("other"), nb::arg("flags") = 0,
              "Whether the two ops, regions and all, do the same to the same operands.")
      .method("structural_hash", structuralHash, nb::arg("flags") = 0,
              "A hash that equivalent ops share. It leaves out their regions.");
}

} // namespace keel
