// The builtin types that have no shape.

#include "builtin/Arguments.h"
#include "builtin/Bindings.h"
#include "builtin/Concrete.h"
#include "context/Nesting.h"
#include "context/UniquerCache.h"
#include "ir/FastPath.h"

#include "mlir/IR/BuiltinTypes.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel {
namespace {

using Signedness = IntegerType::SignednessSemantics;
using PyIntegerType = Concrete<IntegerType, "IntegerType">;
using PyFloatType = Concrete<FloatType, "FloatType">;

PyIntegerType getIntegerType(unsigned width, Signedness signedness, DefaultContext context) {
  Context &owner = *context;
  return buildChecked(owner, "Invalid type", [&](auto emitError) {
    // Unlike getChecked(), get() finds the common widths without a search.
    return failed(IntegerType::verify(emitError, width, signedness))
               ? IntegerType()
               : IntegerType::get(owner.get(), width, signedness);
  });
}

template <Signedness Kind>
nb::object fastIntegerType(ArrayRef<PyObject *> arguments) {
  std::optional<int64_t> width = arguments.size() == 1 ? smallInt(arguments[0]) : std::nullopt;
  Context *context = currentContext();
  if (!context || !width || uint64_t(*width) > IntegerType::kMaxWidth)
    return {};
  return wrapIn(*context, PyIntegerType::cls, IntegerType::get(context->get(), *width, Kind));
}

template <Signedness Kind>
void addIntegerConstructor(Class &cls, const char *name) {
  cls.staticMethod(
      name,
      [](unsigned width, DefaultContext context) { return getIntegerType(width, Kind, context); },
      "width"_a, contextArg());
  addFastPath<fastIntegerType<Kind>>(cls, name);
}

unsigned widthOf(IntegerType type) { return type.getWidth(); }

void bindIntegerType(nb::module_ &ir) {
  Class cls = PyIntegerType::create(ir, {.doc = "An integer type of any width."});
  nb::enum_<Signedness>(cls.object(), "Signedness")
      .value("SIGNLESS", IntegerType::Signless)
      .value("SIGNED", IntegerType::Signed)
      .value("UNSIGNED", IntegerType::Unsigned)
      .export_values();
  cls.staticMethod("get", getIntegerType, "width"_a, "signedness"_a = IntegerType::Signless,
                   contextArg())
      .property("signedness", [](IntegerType self) { return self.getSignedness(); })
      .property("is_signless", [](IntegerType self) { return self.isSignless(); })
      .property("is_signed", [](IntegerType self) { return self.isSigned(); })
      .property("is_unsigned", [](IntegerType self) { return self.isUnsigned(); });
  addIntegerConstructor<IntegerType::Signless>(cls, "get_signless");
  addIntegerConstructor<IntegerType::Signed>(cls, "get_signed");
  addIntegerConstructor<IntegerType::Unsigned>(cls, "get_unsigned");
  addFastProperty<IntegerType, widthOf>(cls, "IntegerType.width", "In bits.");
}

template <typename T, Literal Name>
nb::object fastSingleton(ArrayRef<PyObject *> arguments) {
  Context *context = arguments.empty() ? currentContext() : nullptr;
  return context ? wrapIn(*context, Concrete<T, Name>::cls, T::get(context->get())) : nb::object();
}

/// Binds a type that has no parameters.
template <typename T, Literal Name>
void bindSingleton(nb::module_ &ir, const char *doc, PyTypeObject *base = nullptr) {
  using Result = Concrete<T, Name>;
  Class cls = Result::create(ir, {.doc = doc, .base = base});
  cls.staticMethod(
      "get", [](DefaultContext context) -> Result { return T::get(context.get()); }, contextArg());
  addFastPath<fastSingleton<T, Name>>(cls, "get");
}

void bindFloatTypes(nb::module_ &ir) {
  PyFloatType::create(ir, {.doc = "Any floating-point type.", .downcast = false})
      .property("width", [](FloatType self) { return self.getWidth(); });
  PyTypeObject *base = PyFloatType::cls;
  bindSingleton<Float4E2M1FNType, "Float4E2M1FNType">(ir, "The type f4E2M1FN.", base);
  bindSingleton<Float6E2M3FNType, "Float6E2M3FNType">(ir, "The type f6E2M3FN.", base);
  bindSingleton<Float6E3M2FNType, "Float6E3M2FNType">(ir, "The type f6E3M2FN.", base);
  bindSingleton<Float8E3M4Type, "Float8E3M4Type">(ir, "The type f8E3M4.", base);
  bindSingleton<Float8E4M3Type, "Float8E4M3Type">(ir, "The type f8E4M3.", base);
  bindSingleton<Float8E4M3B11FNUZType, "Float8E4M3B11FNUZType">(ir, "The type f8E4M3B11FNUZ.",
                                                                base);
  bindSingleton<Float8E4M3FNType, "Float8E4M3FNType">(ir, "The type f8E4M3FN.", base);
  bindSingleton<Float8E4M3FNUZType, "Float8E4M3FNUZType">(ir, "The type f8E4M3FNUZ.", base);
  bindSingleton<Float8E5M2Type, "Float8E5M2Type">(ir, "The type f8E5M2.", base);
  bindSingleton<Float8E5M2FNUZType, "Float8E5M2FNUZType">(ir, "The type f8E5M2FNUZ.", base);
  bindSingleton<Float8E8M0FNUType, "Float8E8M0FNUType">(ir, "The type f8E8M0FNU.", base);
  bindSingleton<BFloat16Type, "BF16Type">(ir, "The type bf16.", base);
  bindSingleton<Float16Type, "F16Type">(ir, "The type f16.", base);
  bindSingleton<FloatTF32Type, "FloatTF32Type">(ir, "The type tf32.", base);
  bindSingleton<Float32Type, "F32Type">(ir, "The type f32.", base);
  bindSingleton<Float64Type, "F64Type">(ir, "The type f64.", base);
}

void bindComplexType(nb::module_ &ir) {
  using Result = Concrete<ComplexType, "ComplexType">;
  Result::create(ir, {.doc = "A pair of integers or floats."})
      .staticMethod("get",
                    [](Type element) -> Result {
                      if (!element.isIntOrFloat())
                        throwValueError("the element must be an integer or float type, not {0}",
                                        element);
                      return ComplexType::get(element);
                    })
      .property("element_type", [](ComplexType self) { return self.getElementType(); });
}

using Types = llvm::SmallVector<Type, 8>;

void bindTupleType(nb::module_ &ir) {
  using Result = Concrete<TupleType, "TupleType">;
  Result::create(ir, {.doc = "A fixed list of types."})
      .staticMethod(
          "get_tuple",
          [](const Types &elements, DefaultContext context) -> Result {
            Context &owner = contextFor(context, elements);
            owner.ownAll(elements, "elements");
            auto tuple = TupleType::get(owner.get(), elements);
            checkNesting(tuple);
            return tuple;
          },
          "elements"_a, contextArg())
      .method(
          "get_type",
          [](TupleType self, Py_ssize_t pos) { return self.getType(checkIndex(pos, self.size())); },
          "pos"_a)
      .property("num_types", [](TupleType self) { return self.size(); });
}

void bindFunctionType(nb::module_ &ir) {
  using Result = Concrete<FunctionType, "FunctionType">;
  Result::create(ir, {.doc = "The input and result types of a function."})
      .staticMethod(
          "get",
          [](const Types &inputs, const Types &results, DefaultContext context) -> Result {
            Context &owner = contextFor(context, inputs.empty() ? results : inputs);
            owner.ownAll(inputs, "inputs");
            owner.ownAll(results, "results");
            auto matches = [&](FunctionType type) {
              return type.getInputs() == ArrayRef(inputs) && type.getResults() == ArrayRef(results);
            };
            return recentOr<FunctionType>(
                owner, {sampleOfList(inputs), sampleOfList(results)}, matches, [&] {
                  auto function = FunctionType::get(owner.get(), inputs, results);
                  checkNesting(function);
                  return function;
                });
          },
          "inputs"_a, "results"_a, contextArg())
      .property("inputs", [](FunctionType self) { return Types(self.getInputs()); })
      .property("results", [](FunctionType self) { return Types(self.getResults()); });
}

void bindOpaqueType(nb::module_ &ir) {
  using Result = Concrete<OpaqueType, "OpaqueType">;
  Result::create(ir, {.doc = "A type of a dialect that is not registered, kept as text."})
      .staticMethod(
          "get",
          [](StringRef dialect, StringRef data, DefaultContext context) -> Result {
            Context &owner = *context;
            owner.loadDialectOf((dialect + ".").str());
            return buildChecked(owner, "Invalid type", [&](auto emitError) {
              return OpaqueType::getChecked(emitError, StringAttr::get(owner.get(), dialect), data);
            });
          },
          "dialect_namespace"_a, "buffer"_a, contextArg())
      .property("dialect_namespace",
                [](OpaqueType self) { return self.getDialectNamespace().getValue(); })
      .property("data", [](OpaqueType self) { return self.getTypeData(); });
}

} // namespace

void bindTypes(nb::module_ &ir) {
  bindIntegerType(ir);
  bindFloatTypes(ir);
  bindSingleton<IndexType, "IndexType">(ir, "The type of sizes and subscripts.");
  bindSingleton<NoneType, "NoneType">(ir, "The unit type.");
  bindComplexType(ir);
  bindTupleType(ir);
  bindFunctionType(ir);
  bindOpaqueType(ir);
}

} // namespace keel
