// Arrays, dense arrays and dictionaries.

#include "builtin/Arguments.h"
#include "builtin/Attributes.h"
#include "builtin/Bindings.h"
#include "builtin/Concrete.h"
#include "builtin/Numbers.h"
#include "builtin/Sequence.h"
#include "context/Nesting.h"
#include "context/UniquerCache.h"
#include "ir/FastPath.h"
#include "ir/NamedAttribute.h"

#include <nanobind/stl/pair.h>

using namespace mlir;
using namespace nanobind::literals;

template <>
struct nanobind::detail::type_caster<NamedAttribute> {
  static constexpr auto Name = keel::qualifiedName<"NamedAttribute">;

  static handle from_cpp(NamedAttribute entry, rv_policy, cleanup_list *) noexcept {
    return keel::slotBarrier(
        "", [&] { return keel::wrapNamed(entry.getName(), entry.getValue()).object; });
  }
};

namespace keel {
namespace {

template <typename T>
using DenseArray = mlir::detail::DenseArrayAttrImpl<T>;

template <typename T>
T toElement(nb::handle value, MLIRContext *context) {
  if constexpr (std::is_same_v<T, bool>) {
    if (PyUnicode_Check(value.ptr()))
      throwWrongType("a value of type i1", "a bool", value);
    return bool(nb::bool_(value));
  } else if constexpr (std::is_integral_v<T>) {
    if (std::optional<int64_t> plain = smallInt(value.ptr()); plain && std::in_range<T>(*plain))
      return *plain;
    return toAPInt(value, IntegerType::get(context, 8 * sizeof(T))).getSExtValue();
  } else {
    return PyFloat_CheckExact(value.ptr())
               ? PyFloat_AS_DOUBLE(value.ptr())
               : toAPFloat(value, Float64Type::get(context)).convertToDouble();
  }
}

template <typename T>
DenseArray<T> concatenate(ArrayRef<T> start, nb::handle values, MLIRContext *context) {
  SmallVector<T, 8> elements(start);
  for (nb::handle value : itemsOf(values, "values"))
    elements.push_back(toElement<T>(value, context));
  // By bits, since 0.0 equals -0.0.
  ArrayRef<char> bytes(reinterpret_cast<const char *>(elements.data()), elements.size_in_bytes());
  return recentOr<DenseArray<T>>(
      Context::of(context), sampleOfList(elements),
      [&](DenseArray<T> array) { return array.getRawData() == bytes; },
      [&] { return DenseArray<T>::get(context, elements); });
}

template <typename T, Literal Name>
struct DenseArrayTraits {
  using Self = DenseArray<T>;
  using Result = Concrete<Self, Name>;
  static size_t size(Self self) { return self.size(); }
  static T item(Self self, size_t position) { return self[position]; }
  static Result collect(Self self, ArrayRef<T> items) {
    return Self::get(self.getContext(), items);
  }
};

template <typename T, Literal Name>
void bindDenseArray(nb::module_ &ir, const char *iteratorName) {
  using Traits = DenseArrayTraits<T, Name>;
  using Result = typename Traits::Result;
  Class cls = Result::create(ir, {.doc = "A flat array of numbers of one type."});
  addSequence<Traits>(cls, ir, iteratorName)
      .staticMethod(
          "get",
          [](const IterableOf<T> &values, DefaultContext context) {
            // Converting a value runs Python code, which could leave the context's last `with`.
            nb::object keepAlive = nb::borrow(context->object());
            Result result = toDenseArrayAttr<T>(values, *context);
            return nb::typed<nb::object, Result>(toPython(result));
          },
          "values"_a, contextArg())
      .method(
          "__add__",
          [](DenseArray<T> self, const IterableOf<T> &values) -> Result {
            return concatenate<T>(self, values, self.getContext());
          },
          nb::is_operator());
}

using PyArrayAttr = Concrete<ArrayAttr, "ArrayAttr">;

struct ArrayTraits {
  using Self = ArrayAttr;
  static size_t size(Self self) { return self.size(); }
  static Attribute item(Self self, size_t position) { return self[position]; }
  static PyArrayAttr collect(Self self, ArrayRef<Attribute> items) {
    return ArrayAttr::get(self.getContext(), items);
  }
};

void bindArrayAttr(nb::module_ &ir) {
  Class cls = PyArrayAttr::create(ir, {.doc = "A sequence of attributes."});
  addSequence<ArrayTraits>(cls, ir, "ArrayAttributeIterator")
      .staticMethod(
          "get",
          [](const IterableOf<Attribute> &attributes, DefaultContext context) -> PyArrayAttr {
            Parts<Attribute> elements(attributes, "attributes");
            return toArrayAttr(elements, contextFor(context, elements));
          },
          "attributes"_a, contextArg())
      .method(
          "__add__",
          [](ArrayAttr self, const IterableOf<Attribute> &attributes) -> PyArrayAttr {
            Parts<Attribute> elements(attributes, "attributes");
            elements.insert(elements.begin(), self.begin(), self.end());
            return toArrayAttr(elements, Context::of(self.getContext()));
          },
          nb::is_operator());
}

using PyDictAttr = Concrete<DictionaryAttr, "DictAttr">;

struct DictionaryTraits {
  using Self = DictionaryAttr;
  static size_t size(Self self) { return self.size(); }
  static NamedAttribute item(Self self, size_t position) { return self.getValue()[position]; }
  static PyDictAttr collect(Self self, ArrayRef<NamedAttribute> items) {
    return DictionaryAttr::get(self.getContext(), items);
  }
};

template <auto Project>
auto mapEntries(DictionaryAttr self) {
  return llvm::map_to_vector<4>(self, Project);
}

StringRef keyOf(NamedAttribute entry) { return entry.getName().getValue(); }
Attribute valueOf(NamedAttribute entry) { return entry.getValue(); }
auto itemOf(NamedAttribute entry) { return std::pair(keyOf(entry), valueOf(entry)); }

void bindDictAttr(nb::module_ &ir) {
  Class cls = PyDictAttr::create(
      ir, {.doc = "Attributes by name. An integer index, and iteration, give NamedAttribute."});
  cls.method("__getitem__", [](DictionaryAttr self, StringRef name) {
    Attribute found = self.get(name);
    if (!found)
      throwKeyError("there is no attribute '{0}'", name);
    return found;
  });
  addIndexing<DictionaryTraits>(cls, ir, "DictAttrIterator")
      .staticMethod(
          "get",
          [](const nb::typed<nb::dict, nb::str, Attribute> &value,
             DefaultContext context) -> PyDictAttr { return toDictionaryAttr(value, context); },
          "value"_a = nb::dict(), contextArg())
      .method("__contains__",
              [](DictionaryAttr self, StringRef name) { return self.contains(name); })
      .method("keys", mapEntries<keyOf>)
      .method("values", mapEntries<valueOf>)
      .method("items", mapEntries<itemOf>);
}

} // namespace

ArrayAttr toArrayAttr(ArrayRef<Attribute> elements, Context &context) {
  context.ownAll(elements, "an element");
  auto matches = [&](ArrayAttr array) { return array.getValue() == elements; };
  return recentOr<ArrayAttr>(context, sampleOfList(elements), matches, [&] {
    auto array = ArrayAttr::get(context.get(), elements);
    checkNesting(array);
    return array;
  });
}

DictionaryAttr toDictionaryAttr(nb::handle dict, DefaultContext context) {
  if (!PyDict_Check(dict.ptr()))
    throwWrongType("value", "a dict", dict);
  nb::dict snapshot = nb::borrow<nb::dict>(stealOrThrow(PyDict_Copy(dict.ptr())));
  Parts<Attribute> values(snapshot.values(), "value.values()");
  Context &owner = contextFor(context, values);
  SmallVector<NamedAttribute, 8> entries;
  for (auto [key, value] : snapshot) {
    StringRef name;
    if (!nb::try_cast(key, name))
      throwRuntimeError("a key must be a str, not {0}", Py_TYPE(key.ptr())->tp_name);
    if (name.empty())
      throwValueError("a key must not be empty");
    entries.emplace_back(stringAttr(owner, name),
                         owner.own(values[entries.size()], "the value of '" + name + "'"));
  }
  if (auto twice = DictionaryAttr::findDuplicate(entries, /*isSorted=*/false))
    throwValueError("the key '{0}' occurs twice", keyOf(*twice));
  // Looking for a duplicate has sorted them.
  auto matches = [&](DictionaryAttr known) { return known.getValue() == ArrayRef(entries); };
  return recentOr<DictionaryAttr>(owner, sampleOfList(values), matches, [&] {
    auto dictionary = DictionaryAttr::get(owner.get(), entries);
    checkNesting(dictionary);
    return dictionary;
  });
}

template <typename T>
DenseArray<T> toDenseArrayAttr(nb::handle values, Context &context) {
  return concatenate<T>({}, values, context.get());
}
template DenseBoolArrayAttr toDenseArrayAttr(nb::handle, Context &);
template DenseI8ArrayAttr toDenseArrayAttr(nb::handle, Context &);
template DenseI16ArrayAttr toDenseArrayAttr(nb::handle, Context &);
template DenseI32ArrayAttr toDenseArrayAttr(nb::handle, Context &);
template DenseI64ArrayAttr toDenseArrayAttr(nb::handle, Context &);
template DenseF32ArrayAttr toDenseArrayAttr(nb::handle, Context &);
template DenseF64ArrayAttr toDenseArrayAttr(nb::handle, Context &);

void bindContainerAttributes(nb::module_ &ir) {
  bindArrayAttr(ir);
  bindDictAttr(ir);
  bindDenseArray<bool, "DenseBoolArrayAttr">(ir, "DenseBoolArrayIterator");
  bindDenseArray<int8_t, "DenseI8ArrayAttr">(ir, "DenseI8ArrayIterator");
  bindDenseArray<int16_t, "DenseI16ArrayAttr">(ir, "DenseI16ArrayIterator");
  bindDenseArray<int32_t, "DenseI32ArrayAttr">(ir, "DenseI32ArrayIterator");
  bindDenseArray<int64_t, "DenseI64ArrayAttr">(ir, "DenseI64ArrayIterator");
  bindDenseArray<float, "DenseF32ArrayAttr">(ir, "DenseF32ArrayIterator");
  bindDenseArray<double, "DenseF64ArrayAttr">(ir, "DenseF64ArrayIterator");
}

} // namespace keel
