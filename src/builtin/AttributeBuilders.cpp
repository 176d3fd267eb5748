#include "builtin/AttributeBuilders.h"

#include "builtin/Arguments.h"
#include "builtin/Attributes.h"
#include "builtin/Bindings.h"
#include "builtin/DenseImport.h"
#include "builtin/Numbers.h"

#include <nanobind/stl/string.h>

#include "llvm/ADT/StringMap.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel {
namespace {

using Build = Attribute (*)(nb::handle, Context &);

/// Never destroyed: by then its Python objects could not be released.
llvm::StringMap<AttributeBuilder> &registry() {
  static auto *builders = new llvm::StringMap<AttributeBuilder>;
  return *builders;
}

template <unsigned Width, IntegerType::SignednessSemantics Signedness = IntegerType::Signless>
Attribute buildInteger(nb::handle value, Context &context) {
  return toIntegerAttr(value, IntegerType::get(context.get(), Width, Signedness));
}

Attribute buildIndex(nb::handle value, Context &context) {
  return toIntegerAttr(value, IndexType::get(context.get()));
}

template <typename T>
Attribute buildFloat(nb::handle value, Context &context) {
  return toFloatAttr(value, T::get(context.get()));
}

Attribute buildBool(nb::handle value, Context &context) {
  return BoolAttr::get(context.get(), fromPython<bool>(value, "value", "a bool"));
}

Attribute buildUnit(nb::handle value, Context &context) {
  return bool(nb::bool_(value)) ? UnitAttr::get(context.get()) : Attribute();
}

Attribute buildString(nb::handle value, Context &context) { return toStringAttr(value, context); }

Attribute buildFlatSymbolRef(nb::handle value, Context &context) {
  return toFlatSymbolRefAttr(fromPython<StringRef>(value, "value", "a str"), context);
}

Attribute buildSymbolRef(nb::handle value, Context &context) {
  if (PyUnicode_Check(value.ptr()))
    return buildFlatSymbolRef(value, context);
  nb::tuple items = itemsOf(value, "value");
  SmallVector<StringRef> names;
  for (nb::handle item : items)
    names.push_back(fromPython<StringRef>(item, "a symbol's name", "a str"));
  return toSymbolRefAttr(names, context);
}

Attribute buildType(nb::handle value, Context &context) {
  return toTypeAttr(fromPython<Type>(value, "value", "a Type"), context);
}

Attribute buildAffineMap(nb::handle value, Context &context) {
  auto map = fromPython<AffineMap>(value, "value", "an AffineMap");
  return AffineMapAttr::get(context.own(map, "value"));
}

Attribute buildIntegerSet(nb::handle value, Context &context) {
  auto set = fromPython<IntegerSet>(value, "value", "an IntegerSet");
  return IntegerSetAttr::get(context.own(set, "value"));
}

Attribute buildDictionary(nb::handle value, Context &context) {
  return toDictionaryAttr(value, DefaultContext(&context));
}

Attribute buildArray(nb::handle values, Context &context) {
  return toArrayAttr(Parts<Attribute>(values, "value"), context);
}

template <Build Element>
Attribute buildArrayOf(nb::handle values, Context &context) {
  // A name is not the list of its letters.
  if (PyUnicode_Check(values.ptr()) && nb::len(values))
    return toArrayAttr(Element(values, context), context);
  SmallVector<Attribute, 8> elements;
  for (nb::handle value : itemsOf(values, "value"))
    elements.push_back(Element(value, context));
  return toArrayAttr(elements, context);
}

template <typename T>
Attribute buildDenseArray(nb::handle values, Context &context) {
  return toDenseArrayAttr<T>(values, context);
}

/// From whatever NumPy reads as an array of whole numbers.
Attribute buildIntegerElements(nb::handle values, Type element) {
  nb::module_ numpy = nb::module_::import_("numpy");
  nb::object array = numpy.attr("asarray")(values);
  if (array.attr("dtype").attr("kind").equal(nb::str("f"))) {
    array = numpy.attr("array")(values, "int64");
    if (!nb::bool_(numpy.attr("array_equal")(array, values)))
      throwValueError("elements of type {0} must be whole numbers", element);
  }
  return importDense(array, {.type = element}, element.getContext());
}

template <unsigned Width>
Attribute buildIntegerElements(nb::handle values, Context &context) {
  return buildIntegerElements(values, IntegerType::get(context.get(), Width));
}

Attribute buildIndexElements(nb::handle values, Context &context) {
  return buildIntegerElements(values, IndexType::get(context.get()));
}

Attribute buildF64Elements(nb::handle values, Context &context) {
  return importDense(nb::module_::import_("numpy").attr("asarray")(values, "float64"), {},
                     context.get());
}

constexpr std::pair<const char *, Build> stockBuilders[] = {
    {"I1Attr", buildInteger<1>},
    {"I8Attr", buildInteger<8>},
    {"I16Attr", buildInteger<16>},
    {"I32Attr", buildInteger<32>},
    {"I64Attr", buildInteger<64>},
    {"SI1Attr", buildInteger<1, IntegerType::Signed>},
    {"SI8Attr", buildInteger<8, IntegerType::Signed>},
    {"SI16Attr", buildInteger<16, IntegerType::Signed>},
    {"SI32Attr", buildInteger<32, IntegerType::Signed>},
    {"SI64Attr", buildInteger<64, IntegerType::Signed>},
    {"UI1Attr", buildInteger<1, IntegerType::Unsigned>},
    {"UI8Attr", buildInteger<8, IntegerType::Unsigned>},
    {"UI16Attr", buildInteger<16, IntegerType::Unsigned>},
    {"UI32Attr", buildInteger<32, IntegerType::Unsigned>},
    {"UI64Attr", buildInteger<64, IntegerType::Unsigned>},
    {"IndexAttr", buildIndex},
    {"F32Attr", buildFloat<Float32Type>},
    {"F64Attr", buildFloat<Float64Type>},
    {"BoolAttr", buildBool},
    {"UnitAttr", buildUnit},
    {"StrAttr", buildString},
    {"SymbolNameAttr", buildString},
    {"SymbolRefAttr", buildSymbolRef},
    {"FlatSymbolRefAttr", buildFlatSymbolRef},
    {"TypeAttr", buildType},
    {"MemRefTypeAttr", buildType},
    {"AffineMapAttr", buildAffineMap},
    {"IntegerSetAttr", buildIntegerSet},
    {"DictionaryAttr", buildDictionary},
    {"ArrayAttr", buildArray},
    {"AffineMapArrayAttr", buildArrayOf<buildAffineMap>},
    {"BoolArrayAttr", buildArrayOf<buildBool>},
    {"DictArrayAttr", buildArrayOf<buildDictionary>},
    {"F32ArrayAttr", buildArrayOf<buildFloat<Float32Type>>},
    {"F64ArrayAttr", buildArrayOf<buildFloat<Float64Type>>},
    {"FlatSymbolRefArrayAttr", buildArrayOf<buildFlatSymbolRef>},
    {"I32ArrayAttr", buildArrayOf<buildInteger<32>>},
    {"I64ArrayAttr", buildArrayOf<buildInteger<64>>},
    {"I64SmallVectorArrayAttr", buildArrayOf<buildInteger<64>>},
    {"IndexListArrayAttr", buildArrayOf<buildArrayOf<buildInteger<64>>>},
    {"StrArrayAttr", buildArrayOf<buildString>},
    {"SymbolRefArrayAttr", buildArrayOf<buildSymbolRef>},
    {"TypeArrayAttr", buildArrayOf<buildType>},
    {"DenseBoolArrayAttr", buildDenseArray<bool>},
    {"DenseI8ArrayAttr", buildDenseArray<int8_t>},
    {"DenseI16ArrayAttr", buildDenseArray<int16_t>},
    {"DenseI32ArrayAttr", buildDenseArray<int32_t>},
    {"DenseI64ArrayAttr", buildDenseArray<int64_t>},
    {"DenseF32ArrayAttr", buildDenseArray<float>},
    {"DenseF64ArrayAttr", buildDenseArray<double>},
    {"I32ElementsAttr", buildIntegerElements<32>},
    {"I64ElementsAttr", buildIntegerElements<64>},
    {"IndexElementsAttr", buildIndexElements},
    {"F64ElementsAttr", buildF64Elements},
};

void registerStockBuilders() {
  for (auto [kind, build] : stockBuilders) {
    auto call = [build](nb::handle value, DefaultContext context) {
      nb::object keepAlive = nb::borrow(context->object());
      return toPython(build(value, *context));
    };
    attributeBuilder(kind) = {nb::cpp_function(call, nb::name(kind), "x"_a.none(), contextArg()),
                              build};
  }
}

nb::handle findCallable(StringRef kind) {
  auto found = registry().find(kind);
  return found == registry().end() ? nb::handle() : found->second.callable;
}

void insertBuilder(StringRef kind, const nb::callable &callable, bool replace, bool allowExisting) {
  AttributeBuilder &entry = attributeBuilder(kind);
  if (entry.callable && !replace && allowExisting)
    return;
  if (entry.callable && !replace)
    throwRuntimeError("an attribute builder for '{0}' is already registered; pass replace=True to "
                      "replace it",
                      kind);
  // The old callable dies last, since that can run Python code.
  AttributeBuilder replaced = std::exchange(entry, {callable});
}

void dropUserBuilders() {
  SmallVector<nb::object> dropped;
  for (auto &entry : registry())
    if (!entry.second.native)
      dropped.push_back(std::move(entry.second.callable));
}

struct NoPayload {
  int traverse(visitproc, void *) const { return 0; }
};

} // namespace

AttributeBuilder &attributeBuilder(StringRef kind) { return registry()[kind]; }

void bindAttributeBuilders(nb::module_ &ir) {
  registerStockBuilders();
  atInterpreterExit(dropUserBuilders);

  Class::create<NoPayload>(
      ir, "AttrBuilder",
      {.doc = "The functions with which op builders turn Python values into attributes."})
      .staticMethod(
          "contains", [](StringRef kind) { return findCallable(kind).is_valid(); },
          "attribute_kind"_a)
      .staticMethod(
          "get",
          [](const nb::str &kind) {
            nb::handle callable =
                findCallable(fromPython<StringRef>(kind, "attribute_kind", "text"));
            if (!callable) {
              PyErr_SetObject(PyExc_KeyError, kind.ptr());
              throw nb::python_error();
            }
            return nb::borrow(callable);
          },
          "attribute_kind"_a,
          nb::sig("def get(attribute_kind: str) -> collections.abc.Callable[..., typing.Any]"))
      .staticMethod("insert", insertBuilder, "attribute_kind"_a, "attr_builder"_a,
                    "replace"_a = false, "allow_existing"_a = false,
                    nb::sig("def insert(attribute_kind: str, attr_builder: "
                            "collections.abc.Callable[..., typing.Any], replace: bool = False, "
                            "allow_existing: bool = False) -> None"));

  ir.def(
      "register_attribute_builder",
      [](std::string kind, bool replace, bool allowExisting)
          ->Annotated<"collections.abc.Callable[[_F], _F]"> {
            return {nb::cpp_function(
                [kind = std::move(kind), replace, allowExisting](const nb::callable &builder) {
                  insertBuilder(kind, builder, replace, allowExisting);
                  return builder;
                })};
          },
      "kind"_a, "replace"_a = false, "allow_existing"_a = false,
      "A decorator that makes `function(value, context)` the builder of an ODS attribute kind.");
  ir.def(
      "_alias_attribute_builder",
      [](StringRef kind, const nb::callable &builder) {
        if (AttributeBuilder &entry = attributeBuilder(kind); !entry.callable)
          entry = {.callable = builder, .isAlias = true};
      },
      "kind"_a, "builder"_a, "Lets `AttrBuilder.get` find a builder under one more name.");
}

} // namespace keel
