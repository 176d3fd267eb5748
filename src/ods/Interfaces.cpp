// ir.InferTypeOpInterface, ir.InferShapedTypeOpInterface and ir.ShapedTypeComponents.

#include "context/Boundary.h"
#include "ir/DefaultArguments.h"
#include "ods/Bindings.h"
#include "ods/Draft.h"
#include "ods/Inference.h"

#include "mlir/Interfaces/InferTypeOpInterface.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

using namespace mlir;
using namespace nanobind::literals;

namespace keel::ods {
namespace {

struct Components {
  nb::object elementType;
  std::optional<std::vector<int64_t>> shape;
};

/// An interface of one op or, when `op` is empty, of a class of ops.
template <typename Interface>
struct BoundInterface {
  std::string opName;
  OpRef op;

  const OpRef &operation() const {
    if (!op)
      throwTypeError("the interface was made from a class, and has no operation");
    return op;
  }
};

/// The arguments that both interfaces infer from.
struct Query {
  nb::handle operands;
  std::optional<Attribute> attributes;
  std::optional<std::vector<RegionRef>> regions;
  DefaultContext context;
  DefaultLocation loc;
};

} // namespace

/// Builds a temporary op from `query`, and throws ValueError unless `infer` succeeds on it.
static void answer(StringRef opName, const Query &query, nb::handle properties, StringRef failure,
                   function_ref<bool(Boundary &, Operation *, const OpSpec *, RegionRange)> infer) {
  if (!properties.is_none())
    throwTypeError("properties cannot be given; pass them among the attributes");
  const OpSpec *spec = loadSpec(opName);
  nb::object loc = nb::borrow(query.loc.given);
  if (loc.is_none())
    loc = wrap(query.loc.get(&*query.context));
  Draft draft(loc, nb::none(), {});
  Context &context = draft.context;
  query.context.orThatOf(context.get()).own(draft.location, "loc");

  if (!query.operands.is_none())
    forEachItem(query.operands, "operands", "a sequence", [&](nb::handle group) {
      if (asValue(group))
        draft.addOperand(group, "operands");
      else if (!group.is_none())
        draft.addOperands(group, "operands");
    });
  if (query.attributes) {
    auto dictionary = dyn_cast<DictionaryAttr>(context.own(*query.attributes, "attributes"));
    if (!dictionary)
      throwValueError("attributes must be a DictAttr, not {0}", *query.attributes);
    llvm::append_range(draft.attributes, dictionary);
  }
  Recipe recipe{context.operationName(opName)};
  SmallVector<Region *> regions;
  if (query.regions) {
    for (const RegionRef &region : *query.regions) {
      checkSameContext(context, region.op, "regions");
      regions.push_back(&region.get());
    }
  }
  if (spec && regions.size() < spec->numFixedRegions)
    throwValueError("{0}: {1} has {2} regions", failure, opName, spec->numFixedRegions);

  LooseOp op = draft.createLoose(recipe);
  Boundary call(context);
  bool inferred = infer(call, op.get(), spec, regions);
  op.reset();
  if (!inferred)
    call.failAs(PyExc_ValueError, failure);
}

static SmallVector<Type> inferReturnTypes(const BoundInterface<InferTypeOpInterface> &self,
                                          nb::handle operands, std::optional<Attribute> attributes,
                                          nb::handle properties,
                                          std::optional<std::vector<RegionRef>> regions,
                                          DefaultContext context, DefaultLocation loc) {
  SmallVector<Type> types;
  answer(self.opName, {operands, attributes, std::move(regions), context, loc}, properties,
         "Failed to infer result types",
         [&](Boundary &call, Operation *op, const OpSpec *spec, RegionRange given) {
           return inferResultTypes(call, op, spec, types, given);
         });
  return types;
}

static std::vector<Components>
inferComponents(const BoundInterface<InferShapedTypeOpInterface> &self, nb::handle operands,
                std::optional<Attribute> attributes, std::optional<std::vector<RegionRef>> regions,
                nb::handle properties, DefaultContext context, DefaultLocation loc) {
  SmallVector<ShapedTypeComponents> inferred;
  answer(self.opName, {operands, attributes, std::move(regions), context, loc}, properties,
         "Failed to infer result shape type components",
         [&](Boundary &call, Operation *op, const OpSpec *spec, RegionRange given) {
           auto *interface = op->getName().getInterface<InferShapedTypeOpInterface>();
           auto isSound = [&](const ShapedTypeComponents &each) {
             return !each.getElementType() || isRealType(each.getElementType(), op->getContext());
           };
           return interface && runInference(call, op, spec, [&] {
                    LogicalResult result = interface->inferReturnTypeComponents(
                        op->getContext(), op->getLoc(), op->getOperands(),
                        op->getRawDictionaryAttrs(), op->getPropertiesStorage(), given, inferred);
                    return success(succeeded(result) && llvm::all_of(inferred, isSound));
                  });
         });
  std::vector<Components> result;
  for (const ShapedTypeComponents &each : inferred)
    result.push_back({toPython(each.getElementType()),
                      each.hasRank() ? std::optional(each.getDims().vec()) : std::nullopt});
  return result;
}

template <typename Interface>
static nb::class_<BoundInterface<Interface>> bindInterface(nb::module_ &ir, const char *name,
                                                           const char *doc) {
  using Bound = BoundInterface<Interface>;
  auto initialize = [name](Bound *self, nb::handle object, DefaultContext context) {
    const OpRef *op = asOp(object);
    std::optional<OperationName> opName;
    if (op)
      opName = op->get()->getName();
    else if (nb::object text = nb::getattr(object, "OPERATION_NAME", nb::none()); !text.is_none())
      opName = context->operationName(fromPython<StringRef>(text, "OPERATION_NAME", "a str"));
    else
      throwWrongType("object", "an op or an op class", object);
    if (std::is_same_v<Interface, InferTypeOpInterface> ? !infersResultTypes(*opName)
                                                        : !opName->hasInterface<Interface>())
      throwValueError("the operation does not implement {0}", name);
    new (self) Bound{opName->getStringRef().str(), op ? *op : OpRef()};
  };
  return nb::class_<Bound>(ir, name, doc)
      .def("__init__", initialize, "object"_a, contextArg())
      .def_prop_ro("operation", [](const Bound &self) { return AsOperation{self.operation()}; })
      .def_prop_ro("opview", [](const Bound &self) { return self.operation(); });
}

static void bindComponents(nb::module_ &ir) {
  auto ranked = [](std::vector<int64_t> shape, Type elementType) {
    return Components{wrap(elementType), std::move(shape)};
  };
  nb::class_<Components>(ir, "ShapedTypeComponents", "What is known of a shaped type.")
      .def_static(
          "get", [](Type elementType) { return Components{wrap(elementType), std::nullopt}; },
          "element_type"_a)
      .def_static("get", ranked, "shape"_a, "element_type"_a)
      .def_static(
          "get",
          [=](std::vector<int64_t> shape, Type elementType, Attribute attribute) {
            // Python has no way to read it back.
            Context::of(elementType.getContext()).own(attribute, "attribute");
            return ranked(std::move(shape), elementType);
          },
          "shape"_a, "element_type"_a, "attribute"_a)
      .def_prop_ro(
          "element_type", [](const Components &self) { return self.elementType; },
          nb::sig("def element_type(self, /) -> mlir.ir.Type | None"))
      .def_prop_ro("has_rank", [](const Components &self) { return self.shape.has_value(); })
      .def_prop_ro("rank",
                   [](const Components &self) {
                     return self.shape ? std::optional(self.shape->size()) : std::nullopt;
                   })
      .def_prop_ro("shape", [](const Components &self) { return self.shape; });
}

void bindInterfaces(nb::module_ &ir) {
  auto optional = [](const char *name) { return nb::arg(name).none() = nb::none(); };
  bindComponents(ir);
  bindInterface<InferTypeOpInterface>(ir, "InferTypeOpInterface",
                                      "Infers the result types of an op, or of a class of ops.")
      .def("inferReturnTypes", inferReturnTypes, optional("operands"), optional("attributes"),
           optional("properties"), optional("regions"), contextArg(), locationArg());
  bindInterface<InferShapedTypeOpInterface>(
      ir, "InferShapedTypeOpInterface", "Infers the result shapes of an op, or of a class of ops.")
      .def("inferReturnTypeComponents", inferComponents, optional("operands"),
           optional("attributes"), optional("regions"), optional("properties"), contextArg(),
           locationArg());
}

} // namespace keel::ods
