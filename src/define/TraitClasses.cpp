// The classes that stand for op traits, with attach and has_trait. A class names MLIR's traits in
// `_traits`; one without any is a trait of the user's, and its address is its TypeID.

#include "context/Verify.h"
#include "define/Attach.h"
#include "define/Bindings.h"
#include "define/OpModel.h"
#include "ir/Handles.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel::define {
namespace {

/// They need no instances.
struct NoPayload {
  int traverse(visitproc, void *) const { return 0; }
};

using TraitClass = Annotated<"type[mlir.ir.DynamicOpTrait]">;

SmallVector<const Trait *, 2> traitsOf(nb::handle cls) {
  SmallVector<const Trait *, 2> found;
  nb::object names = nb::getattr(cls, "_traits", nb::str(""));
  SmallVector<StringRef, 4> words;
  llvm::SplitString(fromPython<StringRef>(names, "_traits", "a str"), words);
  for (StringRef name : words) {
    found.push_back(findTrait(name));
    if (!found.back())
      throwValueError("MLIR has no trait '{0}'", name);
  }
  return found;
}

TypeID identityOf(nb::handle trait) { return TypeID::getFromOpaquePointer(trait.ptr()); }

/// Runs Python code; the result does not.
auto testFor(const TraitClass &given) {
  nb::handle cls = given.object;
  auto *type = reinterpret_cast<PyTypeObject *>(cls.ptr());
  if (!cls.is_type() || type == classOf<NoPayload> || !PyType_IsSubtype(type, classOf<NoPayload>))
    throwTypeError("trait_cls must be the class of a trait, such as IsTerminatorTrait, not {0}",
                   nb::repr(cls).c_str());
  return [cls, stock = traitsOf(cls)](OperationName name) {
    return stock.empty()
               ? name.hasTrait(identityOf(cls))
               : llvm::all_of(stock, [&](const Trait *trait) { return trait->isOn(name); });
  };
}

bool attach(const nb::type_object &cls, const OpNameArgument &opName, nb::handle given,
            DefaultContext context) {
  nb::handle target = given.is_none() ? nb::handle(cls) : given;
  SmallVector<const Trait *, 2> stock = traitsOf(cls);
  nb::object verifier = nb::getattr(target, "verify_invariants", nb::none());
  nb::object regionVerifier = nb::getattr(target, "verify_region_invariants", nb::none());
  bool verifies = !verifier.is_none() || !regionVerifier.is_none();
  if (stock.empty() && !verifies)
    throwTypeError("{0} needs a method verify_invariants or verify_region_invariants",
                   nb::repr(target).c_str());
  keep(*context, nb::make_tuple(target, verifier, regionVerifier));

  OperationName name = registeredOp(opName, *context);
  if (verifies ? name.hasTrait(identityOf(target))
               : llvm::all_of(stock, [&](const Trait *trait) { return trait->isOn(name); }))
    return false;
  OpModel *model = OpModel::of(name);
  if (!model)
    throwValueError("{0} was not defined with mlir.dialects.ext, so its traits are fixed", name);
  for (const Trait *trait : stock)
    if (const char *lack = trait->lacks ? trait->lacks(*model) : nullptr)
      throwValueError("{0} needs {1} for this trait", name, lack);
  for (const Trait *trait : stock)
    model->add(*trait);
  attachInterfaces(name);
  model->traitIDs.push_back(identityOf(target));
  if (!verifier.is_none())
    model->hooks.verifiers.push_back(verifier);
  if (!regionVerifier.is_none())
    model->hooks.regionVerifiers.push_back(regionVerifier);
  if (verifies)
    stopRememberingValidity(*context);
  noteNewRules(*context);
  return true;
}

void bindTrait(nb::module_ &ir, const char *name, const char *cppName, const char *doc) {
  Class::create<NoPayload>(ir, name, {.doc = doc, .base = classOf<NoPayload>, .open = true})
      .set("_traits", nb::str(cppName));
}

} // namespace

void bindTraitClasses(nb::module_ &ir) {
  Class::create<NoPayload>(ir, "DynamicOpTrait",
                           {.doc = "The base of the classes of op traits.", .open = true})
      .set("_needs_one_of", nb::str("verify_invariants verify_region_invariants"))
      .classMethod("attach", attach, "cls"_a, "op_name"_a, "target"_a = nb::none(), contextArg(),
                   "Gives an op the trait, with the verifiers of `target` or else of this class. "
                   "False if it has it already.");
  bindTrait(ir, "IsTerminatorTrait", "IsTerminator", "The op ends a block.");
  bindTrait(ir, "NoTerminatorTrait", "NoTerminator", "The op's blocks need no terminator.");
  bindTrait(ir, "IsIsolatedFromAboveTrait", "IsIsolatedFromAbove",
            "The op's regions use no value from outside.");
  bindTrait(ir, "RecursiveMemoryEffectsTrait", "HasRecursiveMemoryEffects",
            "The op has the effects of the ops in it.");

  Class(classes.operationBase)
      .method(
          "has_trait",
          [](const OpRef &self, const TraitClass &trait, DefaultContext) {
            auto test = testFor(trait);
            return test(self->getName());
          },
          "trait_cls"_a, contextArg());
  Class(classes.opView)
      .classOnlyMethod(
          "has_trait",
          [](const nb::type_object &cls, const TraitClass &trait, DefaultContext context) {
            auto test = testFor(trait);
            nb::object name = nb::getattr(cls, "OPERATION_NAME", nb::none());
            return test(
                context->operationName(fromPython<StringRef>(name, "OPERATION_NAME", "a str")));
          },
          "cls"_a, "trait_cls"_a, contextArg(),
          "Whether this op, or the ops of this class, have a trait.");
}

} // namespace keel::define
