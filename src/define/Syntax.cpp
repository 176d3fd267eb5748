#include "define/Syntax.h"

#include "builtin/AttributeBuilders.h"
#include "builtin/Attributes.h"
#include "builtin/DenseImport.h"
#include "builtin/Numbers.h"
#include "context/Boundary.h"
#include "context/Nesting.h"
#include "define/Parametric.h"
#include "define/cpp/Library.h"
#include "ods/Conversion.h"

#include "mlir/AsmParser/AsmParser.h"
#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/ScopeExit.h"

using namespace mlir;

namespace keel::define {

static constexpr StringRef kindWords[] = {"attribute",  "type",         "symbol",  "dense_array",
                                          "enum",       "enum_keyword", "integer", "big_integer",
                                          "bool",       "flag",         "float",   "string",
                                          "affine_map", "list",         "custom"};

static bool isScalarName(StringRef name) {
  return llvm::is_contained(
      {"i1", "i8", "i16", "i32", "i64", "ui8", "ui16", "ui32", "ui64", "f32", "f64"}, name);
}

Syntax::Syntax(nb::handle described, Loader &loader, unsigned depth) {
  if (described.is_none())
    return;
  nb::tuple parts = asItems(described);
  const StringRef *word = llvm::find(kindWords, asText(parts[0]));
  if (word == std::end(kindWords) || depth > maxNestingDepth)
    throwValueError("the definition has the unknown syntax '{0}'", asText(parts[0]));
  kind = static_cast<Kind>(word - kindWords);
  if (kind == Kind::List) {
    element = std::make_shared<Syntax>(parts[1], loader, depth + 1);
    isBracketed = parts.size() > 2;
    return;
  }
  if (parts.size() > 1)
    name = asText(parts[1]).str();
  if ((kind == Kind::Integer || kind == Kind::Float || kind == Kind::DenseArray) &&
      !isScalarName(name))
    throwValueError("the definition has numbers of the unknown type '{0}'", name);
  if (kind == Kind::Enum || kind == Kind::EnumKeyword)
    cases = loader.enumNamed(name);
  if (nb::tuple held = loader.dialect.entry("enum_attributes").items(name); !held.empty()) {
    cases = loader.enumNamed(asText(held[0]));
    prefix = asText(held[1]).str();
    suffix = asText(held[2]).str();
  }
}

Type Syntax::scalarType(MLIRContext *context) const {
  if (name.starts_with('f'))
    return name == "f32" ? Type(Float32Type::get(context)) : Float64Type::get(context);
  unsigned width = 64;
  std::ignore = StringRef(name).ltrim("ui").getAsInteger(10, width);
  return IntegerType::get(context, width,
                          name.starts_with('u') ? IntegerType::Unsigned : IntegerType::Signless);
}

bool Syntax::fits(Attribute stored) const {
  switch (kind) {
  case Kind::Attribute:
  case Kind::Custom:
    return true;
  case Kind::Type:
    return isa<TypeAttr>(stored);
  case Kind::Symbol:
  case Kind::String:
    return isa<StringAttr>(stored);
  case Kind::DenseArray:
    return isa<DenseArrayAttr>(stored) &&
           cast<DenseArrayAttr>(stored).getElementType() == scalarType(stored.getContext());
  case Kind::Enum:
  case Kind::EnumKeyword:
    return cases->valueOf(stored).has_value();
  case Kind::Integer:
  case Kind::Float:
    return isa<IntegerAttr, FloatAttr>(stored) &&
           cast<TypedAttr>(stored).getType() == scalarType(stored.getContext());
  case Kind::BigInteger:
    return isa<IntegerAttr>(stored);
  case Kind::Bool:
  case Kind::Flag:
    return isa<BoolAttr>(stored);
  case Kind::AffineMap:
    return isa<AffineMapAttr>(stored);
  case Kind::List:
    return isa<ArrayAttr>(stored) && llvm::all_of(cast<ArrayAttr>(stored), [&](Attribute item) {
             return element->fits(item);
           });
  }
}

std::string Syntax::describe() const {
  std::string word = kindWords[static_cast<size_t>(kind)].str();
  return element        ? "list of " + element->describe()
         : name.empty() ? word
                        : word + " (" + name + ")";
}

Datum Syntax::unwrap(Attribute stored) const {
  if (!stored)
    return nullptr;
  if (!fits(stored))
    return {};
  switch (kind) {
  case Kind::Type:
    return cast<TypeAttr>(stored).getValue();
  case Kind::Symbol:
  case Kind::String:
    return cast<StringAttr>(stored).getValue();
  case Kind::Enum:
  case Kind::EnumKeyword:
    return *cases->valueOf(stored);
  case Kind::Integer:
    return cast<IntegerAttr>(stored).getAPSInt().extOrTrunc(64).getZExtValue();
  case Kind::BigInteger:
    return cast<IntegerAttr>(stored).getValue();
  case Kind::Bool:
  case Kind::Flag:
    return cast<BoolAttr>(stored).getValue();
  case Kind::Float:
    return cast<FloatAttr>(stored).getValueAsDouble();
  case Kind::List:
    return llvm::map_range(cast<ArrayAttr>(stored),
                           [&](Attribute item) { return element->unwrap(item); });
  default:
    return stored;
  }
}

static Attribute wrapCase(const Syntax &syntax, uint64_t value, MLIRContext *context) {
  if (!syntax.cases->contains(value))
    return {};
  if (syntax.kind != Syntax::Kind::Attribute)
    return syntax.cases->attributeOf(value, context);
  if (Parametric::find(syntax.name, context))
    return dyn_cast_if_present<Attribute>(buildNamed(syntax.name, {Datum(value)}, context));
  return parseAttribute(syntax.prefix + syntax.cases->spell(value) + syntax.suffix, context);
}

static std::string denseArrayClass(StringRef scalar) {
  return "Dense" + (scalar == "i1" ? "Bool" : scalar.upper()) + "ArrayAttr";
}

Attribute Syntax::wrap(const Datum &value, MLIRContext *context) const {
  if (std::optional<Attribute> given = value.as<Attribute>(); given && fits(*given))
    return *given;
  // In C++, `{}` is also zero and the empty string.
  if (value.is<List>() && std::get<List>(value).empty() && kind != Kind::List &&
      kind != Kind::DenseArray)
    return wrap(kind == Kind::String ? Datum(std::string()) : Datum(0), context);
  std::optional<int64_t> integer = value.as<int64_t>();
  if (cases)
    return integer ? wrapCase(*this, *integer, context) : Attribute();
  switch (kind) {
  case Kind::Type:
    return value.is<Type>() ? TypeAttr::get(std::get<Type>(value)) : Attribute();
  case Kind::Symbol:
  case Kind::String:
    return value.is<std::string>() ? StringAttr::get(context, std::get<std::string>(value))
                                   : Attribute();
  case Kind::Integer:
  case Kind::BigInteger:
    return integer ? IntegerAttr::get(scalarType(context), *integer) : Attribute();
  case Kind::Bool:
  case Kind::Flag:
    return integer ? BoolAttr::get(context, *integer) : Attribute();
  case Kind::Float:
    return value.as<double>() ? FloatAttr::get(scalarType(context), *value.as<double>())
                              : Attribute();
  case Kind::DenseArray: {
    Function build = findFunction("get" + denseArrayClass(name), 2);
    return build ? build({context, value}).as<Attribute>().value_or(nullptr) : nullptr;
  }
  case Kind::List: {
    SmallVector<Attribute> items;
    for (const Datum &item : value.as<List>().value_or(List{Datum()}))
      items.push_back(element->wrap(item, context));
    return llvm::is_contained(items, nullptr) ? Attribute() : ArrayAttr::get(context, items);
  }
  default:
    return {};
  }
}

static Attribute convertItems(const Syntax &syntax, nb::handle items, Context &context) {
  if (Py_EnterRecursiveCall(" while making an attribute"))
    throw nb::python_error();
  auto leave = llvm::scope_exit(Py_LeaveRecursiveCall);
  SmallVector<Attribute> converted;
  for (nb::handle item : itemsOf(items, "the value"))
    converted.push_back(syntax.convert(item, {}, context));
  auto array = ArrayAttr::get(context.get(), converted);
  checkNesting(array);
  return array;
}

static Attribute convertEntries(nb::handle dict, Context &context) {
  nb::tuple keys = itemsOf(dict, "the value");
  auto values = cast<ArrayAttr>(convertItems(Syntax(), dict.attr("values")(), context));
  nb::dict converted;
  for (auto [key, value] : llvm::zip(keys, values))
    converted[toPython(fromPython<StringRef>(key, "a key", "a str"))] =
        wrapAs(familyClass<Attribute>, value);
  return toDictionaryAttr(converted, DefaultContext(&context));
}

/// What the Python type of `value` suggests.
static Attribute convertPlain(nb::handle value, Type type, Context &context) {
  PyObject *object = value.ptr();
  bool isNumPy = PyObject_CheckBuffer(object) && nb::hasattr(value, "ndim");
  // An array of rank 0 is a number only where one is expected.
  if (isNumPy && PySequence_Check(object) && !PyUnicode_Check(object) &&
      (!type || !type.isIntOrIndexOrFloat() || nb::bool_(value.attr("ndim"))))
    return importDense(value, {.type = dyn_cast_if_present<ShapedType>(type)}, context.get());
  if (auto real = dyn_cast_if_present<FloatType>(type))
    return toFloatAttr(value, real);
  if (type && type.isIntOrIndex() && PyIndex_Check(object))
    return toIntegerAttr(value, type);
  nb::object number =
      isNumPy && nb::hasattr(value, "item") ? value.attr("item")() : nb::borrow(value);
  object = number.ptr();
  if (PyBool_Check(object))
    return BoolAttr::get(context.get(), object == Py_True);
  if (PyUnicode_Check(object))
    return StringAttr::get(context.get(), fromPython<StringRef>(value, "the value", "valid text"));
  if (PyList_Check(object) || PyTuple_Check(object))
    return convertItems(Syntax(), value, context);
  if (PyDict_Check(object))
    return convertEntries(number, context);
  if (std::optional<AffineMap> map = unwrap<AffineMap>(value))
    return AffineMapAttr::get(context.own(*map, "the value"));
  if (PyIndex_Check(object))
    return toIntegerAttr(number, IntegerType::get(context.get(), 64));
  if (PyFloat_Check(object))
    return toFloatAttr(number, Float64Type::get(context.get()));
  ods::throwBadArgument("the value",
                        "an Attribute, a Type, a number, a str, a list, a dict or an array", value);
}

Attribute Syntax::convert(nb::handle value, Type type, Context &context) const {
  if (std::optional<Attribute> given = keel::unwrap<Attribute>(value))
    return context.own(*given, "the value");
  if (std::optional<Type> given = keel::unwrap<Type>(value))
    return TypeAttr::get(context.own(*given, "the value"));
  if (cases) {
    uint64_t number = cases->valueOfObject(value);
    if (kind != Kind::Attribute)
      return cases->attributeOf(number, context.get());
    Boundary call(context);
    Attribute made;
    call.finish(call.run([&] { return bool(made = wrapCase(*this, number, context.get())); }),
                "Unable to make the enum's attribute");
    return made;
  }
  if (kind == Kind::List)
    return convertItems(*element, value, context);
  if (kind == Kind::DenseArray)
    return ods::buildAttribute(attributeBuilder(denseArrayClass(name)), value, "the value",
                               context);
  if (kind == Kind::Integer || kind == Kind::Float)
    type = scalarType(context.get());
  return convertPlain(value, type, context);
}

Attribute retyped(Attribute number, Type type) {
  if (auto integer = dyn_cast<IntegerAttr>(number); integer && type.isIntOrIndex()) {
    bool isSigned = !integer.getType().isUnsignedInteger() && !integer.getType().isInteger(1);
    APInt bits = integer.getValue();
    return IntegerAttr::get(type, isSigned ? bits.sextOrTrunc(storedWidth(type))
                                           : bits.zextOrTrunc(storedWidth(type)));
  }
  auto real = dyn_cast<FloatAttr>(number);
  if (!real || !isa<FloatType>(type))
    return number;
  APFloat value = real.getValue();
  bool losesInformation = false;
  value.convert(cast<FloatType>(type).getFloatSemantics(), APFloat::rmNearestTiesToEven,
                &losesInformation);
  return FloatAttr::get(type, value);
}

} // namespace keel::define
