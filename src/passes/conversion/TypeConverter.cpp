// rewrite.TypeConverter.

#include "context/Boundary.h"
#include "ir/Handles.h"
#include "passes/Bindings.h"
#include "passes/Owners.h"
#include "passes/conversion/Rules.h"

#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel {

SmallVector<Type, 1> readTypes(nb::handle object, const Twine &argument, Context &context) {
  if (std::optional<Type> single = unwrap<Type>(object))
    return {context.own(*single, argument)};
  if (!Py_TYPE(object.ptr())->tp_iter && !PySequence_Check(object.ptr()))
    throwWrongType(argument, "a Type or a sequence of types", object);
  SmallVector<Type, 1> types;
  for (nb::handle item : itemsOf(object, argument))
    types.push_back(
        context.own(fromPython<Type>(item, "each item of " + argument, "a Type"), argument));
  return types;
}

std::optional<SmallVector<Type, 1>> TypeRules::convert(Type type) const {
  nb::object given = wrap(type);
  for (size_t index = conversions.size(); index--;)
    if (nb::object answer = invoke(conversions[index], given); !answer.is_none())
      return readTypes(answer, "the result of a type conversion", Context::of(type.getContext()));
  return std::nullopt;
}

bool TypeRules::areLegal(ArrayRef<Type> types) const {
  return llvm::all_of(types, [&](Type type) {
    std::optional<SmallVector<Type, 1>> converted = convert(type);
    return converted && converted->size() == 1 && converted->front() == type;
  });
}

namespace {

std::optional<Type> convertType(const TypeRules &self, Type type) {
  std::optional<SmallVector<Type, 1>> converted = self.convert(type);
  if (converted && converted->size() != 1)
    throwValueError("{0} converts to {1} types; use convert_types", type, converted->size());
  return converted ? std::optional(converted->front()) : std::nullopt;
}

using Types = Annotated<"mlir.ir.Type | collections.abc.Iterable[mlir.ir.Type]">;

Annotated<"list[mlir.ir.Type] | None"> convertTypes(const TypeRules &self, const Types &types) {
  nb::list all;
  for (nb::handle item :
       unwrap<Type>(types.object) ? nb::make_tuple(types.object) : itemsOf(types.object, "types")) {
    auto converted = self.convert(fromPython<Type>(item, "each item of types", "a Type"));
    if (!converted)
      return {nb::none()};
    for (Type type : *converted)
      all.append(wrap(type));
  }
  return {all};
}

/// Adds the types of `object`, and returns false if it is none of the things that have some.
bool gatherTypes(nb::handle object, SmallVectorImpl<Type> &types) {
  if (std::optional<Type> type = unwrap<Type>(object)) {
    types.push_back(*type);
  } else if (const ValueRef *value = asValue(object)) {
    types.push_back(value->get().getType());
  } else if (const OpRef *ref = asOp(object)) {
    Operation *op = ref->get();
    llvm::append_range(types, op->getOperandTypes());
    llvm::append_range(types, op->getResultTypes());
    // The interface's own getters take the attribute on trust.
    auto attribute =
        isa<FunctionOpInterface>(op) ? op->getAttrOfType<TypeAttr>("function_type") : nullptr;
    if (auto signature = attribute ? dyn_cast<FunctionType>(attribute.getValue()) : nullptr) {
      llvm::append_range(types, signature.getInputs());
      llvm::append_range(types, signature.getResults());
    }
  } else if (const BlockRef *block = asBlock(object)) {
    llvm::append_range(types, (*block)->getArgumentTypes());
  } else if (const auto *region = payloadIf<RegionRef>(object, classes.region)) {
    for (Block &each : region->get())
      llvm::append_range(types, each.getArgumentTypes());
  } else {
    return false;
  }
  return true;
}

using Typed = Annotated<"mlir.ir.Type | mlir.ir.Value | mlir.ir._OperationBase | mlir.ir.Block | "
                        "mlir.ir.Region | collections.abc.Iterable[mlir.ir.Type | mlir.ir.Value]">;

bool isLegal(const TypeRules &self, const Typed &typed) {
  SmallVector<Type> types;
  if (gatherTypes(typed.object, types))
    return self.areLegal(types);
  for (nb::handle item : itemsOf(typed.object, "typed")) {
    types.clear();
    if (!gatherTypes(item, types))
      throwWrongType("each item of typed", "a Type or a Value", item);
    if (!self.areLegal(types))
      return false;
  }
  return true;
}

bool isSignatureLegal(const TypeRules &self, Type type) {
  auto signature = dyn_cast<FunctionType>(type);
  if (!signature)
    throwValueError("type must be a function type, not {0}", type);
  return self.areLegal(signature.getInputs()) && self.areLegal(signature.getResults());
}

/// Returns the function, so that the method serves as a decorator.
template <nb::list TypeRules::*functions>
Annotated<"_F"> add(TypeRules &self, const Annotated<"_F"> &function) {
  if (!PyCallable_Check(function.object.ptr()))
    throwWrongType("the argument", "a function", function.object);
  (self.*functions).append(function.object);
  return function;
}

} // namespace

void bindTypeConverter(nb::module_ &rewrite) {
  nb::class_<TypeRules>(rewrite, "TypeConverter",
                        "Says what each type becomes, and how to cast between the two.",
                        collectable<TypeRules>())
      .def(nb::init<>())
      .def("add_conversion", add<&TypeRules::conversions>, "convert"_a,
           "Adds `convert(type)`, which gives a type, a list of any number of types, or None to "
           "leave it to the functions added before. No type converts to itself unasked.")
      .def("add_source_materialization", add<&TypeRules::sourceMaterializations>, "fn"_a,
           "Adds `fn(type, values)`, which builds a value of the original type out of converted "
           "ones, or gives None to leave it to the functions added before.")
      .def("add_target_materialization", add<&TypeRules::targetMaterializations>, "fn"_a,
           "Adds `fn(type, values)`, which builds a value of the converted type, or gives None. "
           "Where a type becomes several, it gets a list of types and gives a value for each.")
      .def("convert_type", convertType, "type"_a,
           "The one type that `type` becomes, or None if no function answers.")
      .def("convert_types", convertTypes, "types"_a,
           "All that the types become, in one list, or None if no function answers for one.")
      .def("is_legal", isLegal, "typed"_a,
           "Whether each type converts to itself. An op stands for its operands, results and "
           "function signature; a block or region for its arguments.")
      .def("is_signature_legal", isSignatureLegal, "type"_a,
           "Whether the inputs and results of a function type convert to themselves.");
}

} // namespace keel
