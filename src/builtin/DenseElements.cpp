// ir.DenseElementsAttr and its subclasses.

#include "builtin/Arguments.h"
#include "builtin/Bindings.h"
#include "builtin/DenseExport.h"
#include "builtin/DenseImport.h"
#include "builtin/Scalars.h"
#include "builtin/Sequence.h"
#include "context/Nesting.h"

#include <nanobind/stl/optional.h>

using namespace mlir;
using namespace nanobind::literals;

namespace keel {
namespace {

/// The element type of a number, a string, or an array of a real and an imaginary part.
Type elementTypeOf(Attribute value) {
  if (isa<IntegerAttr, FloatAttr, StringAttr>(value))
    return cast<TypedAttr>(value).getType();
  if (auto parts = dyn_cast<ArrayAttr>(value);
      parts && parts.size() == 2 && llvm::all_of(parts, llvm::IsaPred<IntegerAttr, FloatAttr>)) {
    Type scalar = elementTypeOf(parts[0]);
    if (scalar.isIntOrFloat() && scalar == elementTypeOf(parts[1]))
      return ComplexType::get(scalar);
  }
  throwValueError("{0} cannot be a dense element", value);
}

/// `values` are all the elements, or one for all.
DenseElementsAttr fromAttributes(Type type, ArrayRef<Attribute> values) {
  int64_t count = countElements(type);
  if (int64_t(values.size()) != count && values.size() != 1)
    throwValueError("there are {0} attributes, but {1} has {2} elements", values.size(), type,
                    count);
  auto shaped = cast<ShapedType>(type);
  Type element = shaped.getElementType();
  if (isNumeric(element))
    checkDenseNumbers(element);
  for (Attribute value : values) {
    Type found = elementTypeOf(value);
    bool isString = isa<StringAttr>(value);
    if (isString == isNumeric(element) || (found != element && !(isString && isa<NoneType>(found))))
      throwValueError("{0} is not an element of {1}", value, type);
  }
  auto attribute = DenseElementsAttr::get(shaped, values);
  checkNesting(attribute);
  return attribute;
}

bool isAttributeList(PyObject *object) {
  return PySequence_Check(object) && !PyObject_CheckBuffer(object) && !PyUnicode_Check(object);
}

/// Leaves arrays to the next overload, without the cost of an exception.
struct AttributeList : nb::object {
  using handle = nb::handle;
  NB_OBJECT_DEFAULT(AttributeList, object, "collections.abc.Sequence[mlir.ir.Attribute]",
                    isAttributeList)
};

DenseElementsAttr getFromList(const AttributeList &attrs, std::optional<Type> type,
                              DefaultContext context) {
  Parts<Attribute> values(attrs, "attrs");
  if (!type && values.empty())
    throwValueError("attrs must not be empty unless type is given");
  Context &owner = context.orThatOf(type ? type->getContext() : values[0].getContext());
  owner.ownAll(values, "attrs");
  if (type)
    return fromAttributes(owner.own(*type, "type"), values);
  Type element = elementTypeOf(values[0]);
  if (!TensorType::isValidElementType(element))
    throwValueError("{0} has no type that a tensor can hold; pass type", values[0]);
  return fromAttributes(RankedTensorType::get(int64_t(values.size()), element), values);
}

/// Adds `get` and `get_splat` to the class of Kind. Release 22 has only those of the base class, so
/// elements of another kind are no error, and come back as that class.
template <typename Kind, Literal Name>
void addConstructors(Class &cls) {
  static constexpr auto narrow = [](DenseElementsAttr attribute) {
    auto kind = dyn_cast<Kind>(attribute);
    return kind ? toPython(Concrete<Kind, Name>(kind)) : toPython(PyDenseElementsAttr(attribute));
  };
  auto signature = [](StringRef parameters) {
    return llvm::formatv("def {0} -> mlir.ir.{1}", parameters, Name.text).str();
  };
  std::string listSignature = signature(
      "get(attrs: collections.abc.Sequence[mlir.ir.Attribute], type: mlir.ir.Type | None = None, "
      "context: mlir.ir.Context | None = None)");
  std::string arraySignature = signature(
      "get(array: object, signless: bool = True, type: mlir.ir.Type | None = None, shape: "
      "collections.abc.Sequence[int] | None = None, context: mlir.ir.Context | None = None)");
  std::string splatSignature =
      signature("get_splat(shaped_type: mlir.ir.Type, element_attr: mlir.ir.Attribute)");

  auto fromList = [](const AttributeList &attrs, std::optional<Type> type, DefaultContext context) {
    return narrow(getFromList(attrs, type, context));
  };
  auto fromArray = [](nb::handle array, bool signless, std::optional<Type> type,
                      std::optional<SmallVector<int64_t, 6>> shape, DefaultContext context) {
    Context &owner = type ? context.orThatOf(type->getContext()) : *context;
    nb::object keepAlive = nb::borrow(owner.object());
    DenseOptions options{signless, type ? owner.own(*type, "type") : Type(), std::move(shape)};
    return narrow(importDense(array, options, owner.get()));
  };
  auto splat = [](Type type, Attribute value) {
    return narrow(fromAttributes(type, Context::of(type.getContext()).own(value, "element_attr")));
  };
  cls.staticMethod("get", fromList, "attrs"_a, "type"_a = nb::none(), contextArg(),
                   nb::sig(listSignature.c_str()))
      .staticMethod("get", fromArray, "array"_a, "signless"_a = true, "type"_a = nb::none(),
                    "shape"_a = nb::none(), contextArg(), nb::sig(arraySignature.c_str()))
      .staticMethod("get_splat", splat, "shaped_type"_a, "element_attr"_a,
                    nb::sig(splatSignature.c_str()));
}

Attribute splatValue(DenseElementsAttr self) {
  if (!self.isSplat())
    throwValueError("the attribute is not a splat");
  if (isNumeric(self.getElementType()))
    checkDenseNumbers(self.getElementType());
  return *self.value_begin<Attribute>();
}

struct ElementTraits {
  using Self = DenseElementsAttr;
  using Item = nb::any;
  static size_t size(Self self) { return countElements(self.getType()); }
  static Item item(Self self, size_t position) {
    return nb::borrow<Item>(denseElementAt(self, position));
  }
  static SmallVector<Item> collect(Self, ArrayRef<Item> items) { return SmallVector<Item>(items); }
};

} // namespace

void bindDenseElements(nb::module_ &ir) {
  TypeID typeID = DenseIntOrFPElementsAttr::getTypeID();
  PyType_Slot slots[] = {slot(Py_bf_getbuffer, getDenseBuffer),
                         slot(Py_bf_releasebuffer, releaseDenseBuffer)};
  Class cls = PyDenseElementsAttr::create(
      ir, {.doc = "The elements of a tensor or vector. They are indexed flat, in row-major order; "
                  "numpy.asarray() gives them their shape.",
           .typeID = typeID,
           .slots = slots});
  addConstructors<DenseElementsAttr, "DenseElementsAttr">(cls);
  addSequence<ElementTraits>(cls, ir, "DenseElementsIterator")
      .property("is_splat", [](DenseElementsAttr self) { return self.isSplat(); })
      .method("get_splat_value", splatValue)
      .method(
          "__array__",
          [](DenseElementsAttr self, nb::handle dtype, std::optional<bool> copy) {
            return nb::borrow<nb::any>(denseToArray(self, dtype, copy));
          },
          "dtype"_a = nb::none(), "copy"_a = nb::none());

  Class integers = Concrete<DenseIntElementsAttr, "DenseIntElementsAttr">::create(
      ir, {.doc = "Dense elements of an integer or index type.",
           .base = cls.pointer(),
           .typeID = typeID});
  addConstructors<DenseIntElementsAttr, "DenseIntElementsAttr">(integers);
  Class floats = Concrete<DenseFPElementsAttr, "DenseFPElementsAttr">::create(
      ir,
      {.doc = "Dense elements of a floating-point type.", .base = cls.pointer(), .typeID = typeID});
  addConstructors<DenseFPElementsAttr, "DenseFPElementsAttr">(floats);
}

} // namespace keel
