// The classes that stand for op traits, and has_trait.

#include "ir/Bindings.h"
#include "ir/Handles.h"

#include "mlir/Interfaces/SideEffectInterfaces.h"

using namespace mlir;

namespace keel {
namespace {

/// They have no instances.
struct Trait {
  int traverse(visitproc, void *) const { return 0; }
};

auto &traitClasses = *new SmallVector<std::pair<PyTypeObject *, TypeID>>;

using TraitClass = Annotated<"type[mlir.ir.DynamicOpTrait]">;

TypeID traitOf(const TraitClass &given) {
  if (given.object.is_type())
    for (auto [cls, id] : traitClasses)
      if (PyType_IsSubtype(reinterpret_cast<PyTypeObject *>(given.object.ptr()), cls))
        return id;
  throwTypeError("trait_cls must be the class of a trait, such as IsTerminatorTrait, not {0}",
                 nb::repr(given.object).c_str());
}

template <template <typename> class Kind>
void bindTrait(nb::module_ &ir, const char *name, const char *doc) {
  traitClasses.emplace_back(
      Class::create<Trait>(ir, name, {.doc = doc, .base = classOf<Trait>}).pointer(),
      TypeID::get<Kind>());
}

} // namespace

void bindTraits(nb::module_ &ir) {
  Class::create<Trait>(ir, "DynamicOpTrait", {.doc = "The base of the classes of op traits."});
  bindTrait<OpTrait::IsTerminator>(ir, "IsTerminatorTrait", "The op ends a block.");
  bindTrait<OpTrait::NoTerminator>(ir, "NoTerminatorTrait", "The op's blocks need no terminator.");
  bindTrait<OpTrait::IsIsolatedFromAbove>(ir, "IsIsolatedFromAboveTrait",
                                          "The op's regions use no value from outside.");
  bindTrait<OpTrait::HasRecursiveMemoryEffects>(ir, "RecursiveMemoryEffectsTrait",
                                                "The op has the effects of the ops in it.");

  Class(classes.operationBase)
      .method(
          "has_trait",
          [](const OpRef &self, const TraitClass &trait, DefaultContext) {
            TypeID id = traitOf(trait);
            return self->getName().hasTrait(id);
          },
          nb::arg("trait_cls"), contextArg());
  Class(classes.opView)
      .classOnlyMethod(
          "has_trait",
          [](const nb::type_object &cls, const TraitClass &trait, DefaultContext context) {
            TypeID id = traitOf(trait);
            nb::object name = nb::getattr(cls, "OPERATION_NAME", nb::none());
            return context->operationName(fromPython<StringRef>(name, "OPERATION_NAME", "a str"))
                .hasTrait(id);
          },
          nb::arg("cls"), nb::arg("trait_cls"), contextArg(),
          "Whether this op, or the ops of this class, have a trait.");
}

} // namespace keel
