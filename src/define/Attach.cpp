#include "define/Attach.h"

#include "analysis/Analysis.h"
#include "context/Verify.h"
#include "define/Bindings.h"
#include "define/OpModel.h"
#include "extras/OpInterfaces.h"
#include "ods/Effects.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel::define {

OperationName registeredOp(const OpNameArgument &given, Context &context) {
  nb::object name = given.object.is_type() ? nb::getattr(given.object, "OPERATION_NAME", nb::none())
                                           : given.object;
  auto text = fromPython<StringRef>(name, "op_name", "the name or the class of an op");
  context.loadDialectOf(text);
  std::optional<RegisteredOperationName> found =
      RegisteredOperationName::lookup(text, context.get());
  if (!found)
    throwValueError("the context has no op '{0}'; load its dialect first", text);
  if (!context.isOwned())
    throwValueError("context belongs to another extension");
  return *found;
}

void addAttach(InterfaceModel model) {
  Class cls(reinterpret_cast<PyTypeObject *>(model.base.ptr()));
  cls.set("_needs_one_of", nb::str(model.method));
  auto attach = [model](const nb::type_object &self, const OpNameArgument &opName, nb::handle given,
                        DefaultContext context) {
    nb::handle target = given.is_none() ? nb::handle(self) : given;
    if (nb::object found = nb::getattr(target, model.method, nb::none());
        found.is_none() || found.is(nb::getattr(model.base, model.method, nb::none())))
      throwTypeError("{0} needs a static method {1}", nb::repr(target).c_str(), model.method);
    keep(*context, target);
    OperationName name = registeredOp(opName, *context);
    nb::handle &hook = hooksOf(*context, name).*model.hook;
    bool hasInterface = name.hasInterface(model.trait.interfaceID());
    if (hasInterface && !hook && !OpModel::of(name))
      throwValueError("{0} implements this interface in C++", name);
    hook = target;
    if (OpModel *own = OpModel::of(name))
      own->add(model.trait);
    if (!hasInterface)
      model.trait.attach(name);
    noteNewRules(*context);
  };
  cls.classMethod("attach", attach, "cls"_a, "op_name"_a, nb::kw_only(), "target"_a = nb::none(),
                  contextArg(),
                  "Implements the interface for an op, with the static methods of `target` or else "
                  "of this class.");
}

void bindInterfaceClasses(nb::module_ &ir) {
  Class effects = createInterfaceClass<MemoryEffectOpInterface>(ir, "MemoryEffectsOpInterface",
                                                                "What an op does to memory.");
  effects.method("get_effects", [](Self<InterfaceOf<MemoryEffectOpInterface>> self) {
    OpRef ref = self->op;
    auto op = cast<MemoryEffectOpInterface>(ref.get());
    auto find = [&] {
      SmallVector<MemoryEffects::EffectInstance> found;
      op.getEffects(found);
      return found;
    };
    return ods::wrapEffects(askAbout(ref, find), ref);
  });
  addAttach({effects.object(), traits::memoryEffects, &Hooks::effects, "get_effects"});

  nb::enum_<Speculation::Speculatability>(ir, "Speculatability",
                                          "Whether an op may run where it otherwise would not.")
      .value("NotSpeculatable", Speculation::NotSpeculatable)
      .value("Speculatable", Speculation::Speculatable)
      .value("RecursivelySpeculatable", Speculation::RecursivelySpeculatable);
  Class speculatable = createInterfaceClass<ConditionallySpeculatable>(
      ir, "ConditionallySpeculatable", "Whether an op can be hoisted.");
  speculatable.method("getSpeculatability", [](Self<InterfaceOf<ConditionallySpeculatable>> self) {
    OpRef ref = self->op;
    auto op = cast<ConditionallySpeculatable>(ref.get());
    return askAbout(ref, [&] { return op.getSpeculatability(); });
  });
  addAttach({speculatable.object(), traits::speculatable, &Hooks::speculatability,
             "get_speculatability"});
}

} // namespace keel::define
