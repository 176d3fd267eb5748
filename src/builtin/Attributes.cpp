// The builtin attributes that are not containers.

#include "builtin/Attributes.h"

#include "builtin/Affine.h"
#include "builtin/Arguments.h"
#include "builtin/Bindings.h"
#include "builtin/Buffer.h"
#include "builtin/Concrete.h"
#include "builtin/Dtypes.h"
#include "builtin/Numbers.h"
#include "builtin/Scalars.h"
#include "context/Nesting.h"
#include "context/UniquerCache.h"
#include "ir/FastPath.h"
#include "python/Bytes.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel {

StringAttr toStringAttr(nb::handle text, Context &context) {
  if (PyBytes_Check(text.ptr()))
    return StringAttr::get(context.get(),
                           StringRef(PyBytes_AS_STRING(text.ptr()), PyBytes_GET_SIZE(text.ptr())));
  return stringAttr(context, fromPython<StringRef>(text, "value", "a str or bytes"));
}

static Attribute makeFlatSymbolRef(Context &, StringAttr name) {
  return FlatSymbolRefAttr::get(name);
}

static Attribute makeTypeAttr(Context &, Type type) {
  auto attribute = TypeAttr::get(type);
  checkNesting(attribute);
  return attribute;
}

static Attribute makeFloatAttr(Context &, Type type, double value) {
  return FloatAttr::get(type, fitFloat(APFloat(value), cast<FloatType>(type)));
}

FlatSymbolRefAttr toFlatSymbolRefAttr(StringRef name, Context &context) {
  return cast<FlatSymbolRefAttr>(remembered<makeFlatSymbolRef>(context, stringAttr(context, name)));
}

SymbolRefAttr toSymbolRefAttr(ArrayRef<StringRef> names, Context &context) {
  if (names.empty())
    throwRuntimeError("a symbol reference needs at least one name");
  SmallVector<FlatSymbolRefAttr> nested;
  for (StringRef name : names.drop_front())
    nested.push_back(toFlatSymbolRefAttr(name, context));
  return SymbolRefAttr::get(stringAttr(context, names.front()), nested);
}

TypeAttr toTypeAttr(Type type, Context &context) {
  return cast<TypeAttr>(remembered<makeTypeAttr>(context, context.own(type, "value")));
}

IntegerAttr checkedIntegerAttr(Type type, nb::handle value) {
  if (type.isIntOrIndex())
    return toIntegerAttr(value, type);
  return buildChecked(Context::of(type.getContext()), "Invalid attribute", [&](auto emitError) {
    return IntegerAttr::getChecked(emitError, type, APInt());
  });
}

FloatAttr checkedFloatAttr(Type type, double value, LocationAttr location) {
  if (isa<FloatType>(type))
    return cast<FloatAttr>(remembered<makeFloatAttr>(Context::of(type.getContext()), type, value));
  return buildChecked(
      Context::of(type.getContext()), "Invalid attribute",
      [&](auto emitError) { return FloatAttr::getChecked(emitError, type, value); }, location);
}

nb::str decodeText(StringRef bytes) {
  if (PyObject *text = PyUnicode_DecodeUTF8(bytes.data(), bytes.size(), nullptr))
    return nb::steal<nb::str>(text);
  if (!PyErr_ExceptionMatches(PyExc_UnicodeDecodeError))
    throw nb::python_error();
  PyErr_Clear();
  throwRuntimeError("the string is not valid UTF-8");
}

namespace {

using PyIntegerAttr = Concrete<IntegerAttr, "IntegerAttr">;
using PyFloatAttr = Concrete<FloatAttr, "FloatAttr">;

PyIntegerAttr getInteger(Type type, nb::handle value) { return checkedIntegerAttr(type, value); }

nb::object fastInteger(ArrayRef<PyObject *> arguments) {
  std::optional<Type> type = arguments.size() == 2 ? unwrap<Type>(arguments[0]) : std::nullopt;
  if (!type || !PyLong_CheckExact(arguments[1]) || !isa<IntegerType, IndexType>(*type))
    return {};
  try {
    return wrapIn(*payloadOf<Uniqued>(arguments[0]).context, PyIntegerAttr::cls,
                  toIntegerAttr(arguments[1], *type));
  } catch (const Error &) {
    return {};
  }
}

nb::int_ integerValue(IntegerAttr self) { return toPythonInt(self.getValue(), self.getType()); }

void bindIntegerAttrs(nb::module_ &ir) {
  Class cls = PyIntegerAttr::create(ir, {.doc = "An integer of an integer or index type."});
  cls.staticMethod("get", getInteger, "type"_a, "value"_a,
                   nb::sig("def get(type: mlir.ir.Type, value: typing.SupportsIndex) -> "
                           "mlir.ir.IntegerAttr"))
      .method("__int__", integerValue)
      .method("__index__", integerValue);
  addFastPath<fastInteger>(cls, "get");
  addFastProperty<IntegerAttr, integerValue>(cls, "IntegerAttr.value",
                                             "Signed, unless the type is unsigned.");

  using PyBoolAttr = Concrete<BoolAttr, "BoolAttr">;
  auto boolValue = [](BoolAttr self) { return self.getValue(); };
  PyBoolAttr::create(ir, {.doc = "An integer of type i1.", .typeID = IntegerAttr::getTypeID()})
      .staticMethod(
          "get",
          [](bool value, DefaultContext context) -> PyBoolAttr {
            return BoolAttr::get(context.get(), value);
          },
          "value"_a, contextArg())
      .property("value", boolValue)
      .method("__bool__", boolValue);
}

template <typename T>
PyFloatAttr getFloatOf(double value, DefaultContext context) {
  return checkedFloatAttr(T::get(context.get()), value, {});
}

void bindFloatAttr(nb::module_ &ir) {
  auto value = [](FloatAttr self) { return toDouble(self.getValue()); };
  PyFloatAttr::create(ir, {.doc = "A number of a floating-point type."})
      .staticMethod(
          "get",
          [](Type type, double value, DefaultLocation loc) -> PyFloatAttr {
            return checkedFloatAttr(type, value,
                                    errorLocation(Context::of(type.getContext()), loc));
          },
          "type"_a, "value"_a, locationArg())
      .staticMethod(
          "get_unchecked",
          [](Type type, double value, DefaultContext context) -> PyFloatAttr {
            return checkedFloatAttr(context.orThatOf(type.getContext()).own(type, "type"), value,
                                    {});
          },
          "type"_a, "value"_a, contextArg())
      .staticMethod("get_f32", getFloatOf<Float32Type>, "value"_a, contextArg())
      .staticMethod("get_f64", getFloatOf<Float64Type>, "value"_a, contextArg())
      .property("value", value)
      .method("__float__", value);
}

void bindStringAttr(nb::module_ &ir) {
  using Result = Concrete<StringAttr, "StringAttr">;
  Result::create(ir, {.doc = "A string of bytes, usually UTF-8 text."})
      .staticMethod(
          "get",
          [](nb::handle value, DefaultContext context) -> Result {
            return toStringAttr(value, *context);
          },
          "value"_a, contextArg(),
          nb::sig("def get(value: str | bytes, context: mlir.ir.Context | None = None) -> "
                  "mlir.ir.StringAttr"))
      .staticMethod(
          "get_typed",
          [](Type type, StringRef value) -> Result {
            auto string = StringAttr::get(value, type);
            checkNesting(string);
            return string;
          },
          "type"_a, "value"_a)
      .property("value", [](StringAttr self) { return decodeText(self.getValue()); })
      .property("value_bytes", [](StringAttr self) { return toBytes(self.getValue()); });
}

void bindSymbolRefAttrs(nb::module_ &ir) {
  using Names = SmallVector<StringRef, 4>;
  using Nested = Concrete<SymbolRefAttr, "SymbolRefAttr">;
  Nested::create(ir, {.doc = "A reference to a symbol, through the symbols around it."})
      .staticMethod(
          "get",
          [](const Names &symbols, DefaultContext context) -> Nested {
            return toSymbolRefAttr(symbols, *context);
          },
          "symbols"_a, contextArg())
      .property("value", [](SymbolRefAttr self) {
        Names names = {self.getRootReference().getValue()};
        for (FlatSymbolRefAttr nested : self.getNestedReferences())
          names.push_back(nested.getValue());
        return names;
      });

  using Flat = Concrete<FlatSymbolRefAttr, "FlatSymbolRefAttr">;
  Flat::create(ir, {.doc = "A reference to a symbol of the nearest symbol table."})
      .staticMethod(
          "get",
          [](StringRef value, DefaultContext context) -> Flat {
            return toFlatSymbolRefAttr(value, *context);
          },
          "value"_a, contextArg())
      .property("value", [](FlatSymbolRefAttr self) { return self.getValue(); });
}

void bindOpaqueAttr(nb::module_ &ir) {
  using Result = Concrete<OpaqueAttr, "OpaqueAttr">;
  Result::create(ir, {.doc = "An attribute of a dialect that is not registered, kept as text."})
      .staticMethod(
          "get",
          [](StringRef dialect, nb::handle buffer, Type type, DefaultContext context) -> Result {
            if (TypedBuffer(buffer, "buffer").holdsObjects)
              throwValueError("buffer must hold bytes or numbers, not Python objects");
            Buffer data(buffer, "buffer", PyBUF_SIMPLE);
            Context &owner = context.orThatOf(type.getContext());
            owner.own(type, "type");
            owner.loadDialectOf((dialect + ".").str());
            OpaqueAttr opaque = buildChecked(owner, "Invalid attribute", [&](auto emitError) {
              return OpaqueAttr::getChecked(emitError, StringAttr::get(owner.get(), dialect),
                                            StringRef(data.bytes().data(), data->len), type);
            });
            checkNesting(opaque);
            return opaque;
          },
          "dialect_namespace"_a, "buffer"_a, "type"_a, contextArg())
      .property("dialect_namespace",
                [](OpaqueAttr self) { return self.getDialectNamespace().getValue(); })
      .property("data", [](OpaqueAttr self) { return toBytes(self.getAttrData()); });
}

void bindStridedLayoutAttr(nb::module_ &ir) {
  using Strides = SmallVector<int64_t, 6>;
  using Result = Concrete<StridedLayoutAttr, "StridedLayoutAttr">;
  static constexpr auto get = [](int64_t offset, const Strides &strides,
                                 DefaultContext context) -> Result {
    return buildChecked(*context, "Invalid attribute", [&](auto emitError) {
      return StridedLayoutAttr::getChecked(emitError, context.get(), offset, ArrayRef(strides));
    });
  };
  Result::create(ir, {.doc = "The layout of a memref as an offset and strides."})
      .staticMethod("get", get, "offset"_a, "strides"_a, contextArg())
      .staticMethod(
          "get_fully_dynamic",
          [](int64_t rank, DefaultContext context) {
            Strides strides(checkInputCount(rank, "rank"), ShapedType::kDynamic);
            return get(ShapedType::kDynamic, strides, context);
          },
          "rank"_a, contextArg())
      .property("offset", [](StridedLayoutAttr self) { return self.getOffset(); })
      .property("strides", [](StridedLayoutAttr self) { return Strides(self.getStrides()); });
}

/// Binds the attributes that hold one other object, or nothing.
void bindHolders(nb::module_ &ir) {
  using PyTypeAttr = Concrete<TypeAttr, "TypeAttr">;
  PyTypeAttr::create(ir, {.doc = "A type as an attribute."})
      .staticMethod(
          "get",
          [](Type value, DefaultContext context) -> PyTypeAttr {
            return toTypeAttr(value, context.orThatOf(value.getContext()));
          },
          "value"_a, contextArg())
      .property("value", [](TypeAttr self) { return self.getValue(); });

  using PyMapAttr = Concrete<AffineMapAttr, "AffineMapAttr">;
  PyMapAttr::create(ir, {.doc = "An affine map as an attribute."})
      .staticMethod(
          "get", [](AffineMap map) -> PyMapAttr { return AffineMapAttr::get(map); }, "affine_map"_a)
      .property("value", [](AffineMapAttr self) { return self.getValue(); });

  using PySetAttr = Concrete<IntegerSetAttr, "IntegerSetAttr">;
  PySetAttr::create(ir, {.doc = "An integer set as an attribute."})
      .staticMethod(
          "get", [](IntegerSet set) -> PySetAttr { return IntegerSetAttr::get(set); },
          "integer_set"_a)
      .property("value", [](IntegerSetAttr self) { return self.getValue(); });

  using PyUnitAttr = Concrete<UnitAttr, "UnitAttr">;
  PyUnitAttr::create(ir, {.doc = "An attribute whose presence is its whole meaning."})
      .staticMethod(
          "get", [](DefaultContext context) -> PyUnitAttr { return UnitAttr::get(context.get()); },
          contextArg());
}

} // namespace

void bindAttributes(nb::module_ &ir) {
  bindIntegerAttrs(ir);
  bindFloatAttr(ir);
  bindStringAttr(ir);
  bindSymbolRefAttrs(ir);
  bindOpaqueAttr(ir);
  bindStridedLayoutAttr(ir);
  bindHolders(ir);
}

} // namespace keel
