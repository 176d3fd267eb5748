#include "ods/Effects.h"

#include "ir/Handles.h"
#include "lifetime/UseCursor.h"

#include <nanobind/stl/optional.h>

using namespace mlir;
using namespace nanobind::literals;

namespace keel::ods {
namespace {

using Effect = MemoryEffects::Effect;
using Resource = SideEffects::Resource;

enum class EffectKind : uint8_t { Allocate, Free, Read, Write };

std::array<Effect *, 4> allEffects() {
  return {MemoryEffects::Allocate::get(), MemoryEffects::Free::get(), MemoryEffects::Read::get(),
          MemoryEffects::Write::get()};
}

struct ResourceHandle {
  Resource *resource;
};

struct EffectInstance {
  static constexpr auto pythonName = nb::detail::const_name("mlir.ir.MemoryEffectInstance");

  EffectKind kind;
  /// Null for the default one.
  Resource *resource;
  int stage;
  bool isOnFullRegion;
  /// At most one of the three is there.
  Use use = {};
  ValueRef value = {};
  nb::object symbol = {};
  nb::object parameters = {};

  Resource *getResource() const {
    return resource ? resource : SideEffects::DefaultResource::get();
  }
  int traverse(visitproc visit, void *arg) const {
    Py_VISIT(symbol.ptr());
    Py_VISIT(parameters.ptr());
    int result = use.traverse(visit, arg);
    return result ? result : value.traverse(visit, arg);
  }
};

using Target = Annotated<"mlir.ir.OpOperand | mlir.ir.Value | mlir.ir.SymbolRefAttr">;
using OptionalAttribute = Annotated<"mlir.ir.Attribute | None">;

ResourceHandle defaultResource() { return {SideEffects::DefaultResource::get()}; }

void initialize(Self<EffectInstance> self, EffectKind kind, const Target &target,
                std::optional<Attribute> parameters, int stage, bool isOnFullRegion,
                std::optional<ResourceHandle> resource) {
  EffectInstance made{kind, resource.value_or(defaultResource()).resource, stage, isOnFullRegion};
  if (const auto *use = payloadIf<Use>(target.object, classOf<Use>))
    made.use = *use;
  else if (const ValueRef *value = asValue(target.object))
    made.value = *value;
  else if (unwrap<SymbolRefAttr>(target.object))
    made.symbol = target.object;
  else if (!target.object.is_none())
    throwWrongType("target", "an OpOperand, a Value, a symbol reference or None", target.object);
  if (parameters)
    made.parameters = wrap(*parameters);
  std::swap(*self, made);
}

MemoryEffects::EffectInstance toNative(const EffectInstance &given, const OpRef &op) {
  Context &context = Context::of(op);
  auto own = [&](const nb::object &attribute) {
    return attribute ? context.own(fromPython<Attribute>(attribute, "an effect's attribute",
                                                         "an Attribute"),
                                   "an effect")
                     : Attribute();
  };
  auto make = [&](auto... target) {
    return MemoryEffects::EffectInstance(allEffects()[static_cast<size_t>(given.kind)], target...,
                                         own(given.parameters), given.stage, given.isOnFullRegion,
                                         given.getResource());
  };
  if (given.use.user && given.use.user != op)
    throwValueError("an effect of {0} is on an operand of another op", op->getName());
  if (given.use.user)
    return make(&given.use.get());
  if (!given.value)
    return given.symbol ? make(cast<SymbolRefAttr>(own(given.symbol))) : make();
  checkSameContext(context, given.value, "an effect");
  Value value = given.value.get();
  // MLIR takes an effect on a result for one on memory that this op has made.
  for (OpOperand &operand : op->getOpOperands())
    if (operand.get() == value)
      return make(&operand);
  if (!op->isAncestor(opAround(value)))
    throwValueError("an effect of {0} is on a value that it neither uses nor defines",
                    op->getName());
  return isa<OpResult>(value) ? make(cast<OpResult>(value)) : make(cast<BlockArgument>(value));
}

nb::object valueOf(Self<EffectInstance> self) {
  if (self->use.user)
    return wrap(ValueRef::reached(self->use.get().get(), self->use.user.tree()));
  return self->value ? wrap(self->value) : nb::none();
}

} // namespace

EffectList wrapEffects(ArrayRef<MemoryEffects::EffectInstance> effects, const OpRef &op) {
  // Handles first, since making Python objects can run code that erases the op.
  SmallVector<EffectInstance> instances;
  for (const MemoryEffects::EffectInstance &effect : effects) {
    std::array<Effect *, 4> all = allEffects();
    // An effect of a dialect's own is at least as strong as a write.
    auto kind = static_cast<EffectKind>(std::find(all.begin(), all.end() - 1, effect.getEffect()) -
                                        all.begin());
    EffectInstance &instance = instances.emplace_back(EffectInstance{
        kind, effect.getResource(), effect.getStage(), effect.getEffectOnFullRegion()});
    if (auto *operand = effect.getEffectValue<OpOperand *>())
      instance.use = {OpRef::reached(operand->getOwner(), op.tree()), operand->getOperandNumber(),
                      operand->getOwner()->getNumOperands()};
    else if (effect.getValue())
      instance.value = ValueRef::reached(effect.getValue(), op.tree());
  }
  nb::list objects;
  for (auto [instance, effect] : llvm::zip_equal(instances, effects)) {
    instance.symbol = effect.getSymbolRef() ? wrap(effect.getSymbolRef()) : nb::object();
    instance.parameters = effect.getParameters() ? wrap(effect.getParameters()) : nb::object();
    objects.append(instantiate(classOf<EffectInstance>, std::move(instance)));
  }
  return {objects};
}

void unwrapEffects(nb::handle items, const OpRef &op,
                   SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  SmallVector<MemoryEffects::EffectInstance> found;
  for (nb::handle item : itemsOf(items, "the effects"))
    found.push_back(toNative(
        *fromPython<Self<EffectInstance>>(item, "an effect", "a MemoryEffectInstance"), op));
  effects.append(found);
}

void bindEffects(nb::module_ &ir) {
  nb::enum_<EffectKind>(ir, "MemoryEffect", "What an op does to a resource.")
      .value("Allocate", EffectKind::Allocate)
      .value("Free", EffectKind::Free)
      .value("Read", EffectKind::Read)
      .value("Write", EffectKind::Write);

  nb::class_<ResourceHandle> resource(ir, "SideEffectResource",
                                      "What an effect acts on, such as memory.");
  resource.def_prop_ro("name", [](ResourceHandle self) { return self.resource->getName(); })
      .def(
          "__eq__",
          [](ResourceHandle self, ResourceHandle other) { return self.resource == other.resource; },
          nb::is_operator())
      .def("__hash__", [](ResourceHandle self) { return hashAddress(self.resource); })
      .def("__repr__", [](ResourceHandle self) {
        return Text{("SideEffectResource(" + self.resource->getName() + ")").str()};
      });
  // An instance that its class held would outlive the interpreter.
  resource.def_prop_ro_static("Default", [](nb::handle) { return defaultResource(); });

  using Instance = Self<EffectInstance>;
  auto orNone = [](const nb::object &object) {
    return OptionalAttribute{object ? object : nb::none()};
  };
  Class::create<EffectInstance>(ir, "MemoryEffectInstance",
                                {.doc = "One effect of an op.", .open = true})
      .method("__init__", initialize, "effect"_a, "target"_a.none() = nb::none(), nb::kw_only(),
              "parameters"_a = nb::none(), "stage"_a = 0, "effect_on_full_region"_a = false,
              "resource"_a = nb::none())
      .property("effect", [](Instance self) { return self->kind; })
      .property("resource", [](Instance self) { return ResourceHandle{self->getResource()}; })
      .property("stage", [](Instance self) { return self->stage; })
      .property("effect_on_full_region", [](Instance self) { return self->isOnFullRegion; })
      .property("parameters", [=](Instance self) { return orNone(self->parameters); })
      .property("symbol_ref", [=](Instance self) { return orNone(self->symbol); })
      .property("value",
                [](Instance self) { return Annotated<"mlir.ir.Value | None">{valueOf(self)}; })
      .method("__repr__", [](Instance self) {
        return nb::str("MemoryEffectInstance({}, {})")
            .format(toPython(self->kind), self->symbol ? self->symbol : valueOf(self));
      });
}

} // namespace keel::ods
