// is_pure and its kin: what running an op may do.

#include "ods/Effects.h"
#include "analysis/Analysis.h"
#include "analysis/Bindings.h"

#include "mlir/Interfaces/SideEffectInterfaces.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel {
namespace {

/// An op's interfaces take its operands and regions on trust. One with none need not be valid.
Operation *checked(const OpRef &ref) {
  Inspection reading(ref);
  if (isa<MemoryEffectOpInterface, ConditionallySpeculatable>(ref.get()) ||
      ref->hasTrait<OpTrait::HasRecursiveMemoryEffects>())
    NeedsValidIR::check(ref);
  return ref.get();
}

template <bool (*test)(Operation *)>
bool holds(const OpRef &ref) {
  Operation *op = checked(ref);
  return askAbout(ref, [&] { return test(op); });
}

std::optional<ods::EffectList> memoryEffects(const OpRef &ref) {
  Operation *op = checked(ref);
  auto effects = askAbout(ref, [&] { return getEffectsRecursively(op); });
  return effects ? std::optional(ods::wrapEffects(*effects, ref)) : std::nullopt;
}

} // namespace

void bindEffectQueries(nb::module_ &analysis) {
  analysis
      .def("memory_effects", memoryEffects, "op"_a,
           "The effects of `op` and of the ops that it runs, in no particular order. None if any "
           "of those does not declare its effects.")
      .def("is_pure", holds<isPure>, "op"_a,
           "Whether `op` touches no memory and is speculatable, so that it can be moved anywhere.")
      .def("is_memory_effect_free", holds<isMemoryEffectFree>, "op"_a,
           "Whether `op`, with all inside it, is known to touch no memory.")
      .def("is_speculatable", holds<isSpeculatable>, "op"_a,
           "Whether `op` always ends, and has no undefined behavior on any operands.")
      .def("is_trivially_dead", holds<isOpTriviallyDead>, "op"_a,
           "Whether nothing uses `op`, and erasing it would change nothing.");
}

} // namespace keel
