// Vectors, tensors and memrefs.

#include "builtin/Affine.h"
#include "builtin/Arguments.h"
#include "builtin/Bindings.h"
#include "builtin/Concrete.h"
#include "builtin/Shapes.h"
#include "context/Nesting.h"
#include "ir/FastPath.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>

#include "mlir/IR/BuiltinTypes.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel {
namespace {

using Sizes = llvm::SmallVector<int64_t, 6>;
using Flags = llvm::SmallVector<bool, 8>;
using MaybeAttribute = std::optional<Attribute>;
using PyShapedType = Concrete<ShapedType, "ShapedType">;

ShapedType ranked(ShapedType type) {
  if (!type.hasRank())
    throwValueError("{0} has no rank", type);
  return type;
}

int64_t dimSize(ShapedType type, Py_ssize_t dim) {
  return type.getDimSize(checkIndex(dim, ranked(type).getRank()));
}

/// Looking up the interface takes longer than all the rest of reading a shape.
ArrayRef<int64_t> sizesOf(Type type) {
  return llvm::TypeSwitch<Type, ArrayRef<int64_t>>(type)
      .Case<RankedTensorType, MemRefType, VectorType>(
          [](auto builtin) { return builtin.getShape(); })
      .Case([](ShapedType other) { return ranked(other).getShape(); })
      .Default([](Type) -> ArrayRef<int64_t> { throwTypeError("the object is not initialized"); });
}

nb::object shapeOf(Type type) {
  ArrayRef<int64_t> shape = sizesOf(type);
  nb::object list = stealOrThrow(PyList_New(shape.size()));
  for (auto [dim, size] : llvm::enumerate(shape))
    PyList_SET_ITEM(list.ptr(), dim, stealOrThrow(PyLong_FromLongLong(size)).release().ptr());
  return list;
}

void bindShapedType(nb::module_ &ir) {
  Class cls =
      PyShapedType::create(ir, {.doc = "A vector, tensor or memref type.", .downcast = false});
  addFastProperty<Type, shapeOf>(cls, "ShapedType.shape", "The size of each dimension.");
  cls.property("element_type", [](ShapedType self) { return self.getElementType(); })
      .property("has_rank", [](ShapedType self) { return self.hasRank(); })
      .property("has_static_shape", [](ShapedType self) { return self.hasStaticShape(); })
      .property("rank", [](ShapedType self) { return ranked(self).getRank(); })
      .method("get_dim_size", dimSize, "dim"_a)
      .method(
          "is_dynamic_dim",
          [](ShapedType self, Py_ssize_t dim) { return ShapedType::isDynamic(dimSize(self, dim)); },
          "dim"_a)
      .method(
          "is_static_dim",
          [](ShapedType self, Py_ssize_t dim) { return ShapedType::isStatic(dimSize(self, dim)); },
          "dim"_a)
      .method(
          "is_dynamic_stride_or_offset",
          [](ShapedType self, int64_t size) { return ranked(self).isDynamic(size); }, "dim_size"_a)
      .method(
          "is_static_stride_or_offset",
          [](ShapedType self, int64_t size) { return ranked(self).isStatic(size); }, "dim_size"_a)
      .staticMethod("is_dynamic_size", ShapedType::isDynamic, "dim_size"_a)
      .staticMethod("is_static_size", ShapedType::isStatic, "dim_size"_a)
      .staticMethod("get_dynamic_size", [] { return ShapedType::kDynamic; })
      .staticMethod("get_dynamic_stride_or_offset", [] { return ShapedType::kDynamic; });
}

/// The last parameter of a constructor: `loc` for get() and `context` for get_unchecked(), which
/// checks just the same.
LocationAttr siteOf(Context &context, DefaultLocation loc) { return errorLocation(context, loc); }
LocationAttr siteOf(Context &context, DefaultContext given) {
  if (&given.orThatOf(context.get()) != &context)
    throwValueError("element_type belongs to another context");
  return {};
}

/// Calls T::getChecked(`parameters`), in the context of `element`.
template <typename T, typename Site, typename... Parameters>
T build(Type element, Site site, const Parameters &...parameters) {
  Context &context = Context::of(element.getContext());
  T type = buildChecked(
      context, "Invalid type",
      [&](auto emitError) { return T::getChecked(emitError, parameters...); },
      siteOf(context, site));
  checkNesting(type);
  return type;
}

Attribute optionalPart(Type element, MaybeAttribute part, StringRef argument) {
  return part ? Context::of(element.getContext()).own(*part, argument) : Attribute();
}

MaybeAttribute orNone(Attribute attribute) { return attribute ? attribute : MaybeAttribute(); }

Flags scalableFlags(size_t rank, const std::optional<Flags> &flags,
                    const std::optional<Sizes> &dims) {
  if (flags && dims)
    throwValueError("give scalable or scalable_dims, not both");
  if (flags && flags->size() != rank)
    throwValueError("scalable has {0} entries for {1} dimensions", flags->size(), rank);
  Flags result = flags.value_or(Flags(rank, false));
  for (int64_t dim : dims.value_or(Sizes())) {
    if (size_t(dim) >= rank)
      throwValueError("scalable_dims names dimension {0} of a vector of rank {1}", dim, rank);
    result[dim] = true;
  }
  return result;
}

using PyVectorType = Concrete<VectorType, "VectorType">;
using PyRankedTensorType = Concrete<RankedTensorType, "RankedTensorType">;
using PyUnrankedTensorType = Concrete<UnrankedTensorType, "UnrankedTensorType">;
using PyMemRefType = Concrete<MemRefType, "MemRefType">;
using PyUnrankedMemRefType = Concrete<UnrankedMemRefType, "UnrankedMemRefType">;

template <typename Site>
PyVectorType getVector(const Sizes &shape, Type element, const std::optional<Flags> &scalable,
                       const std::optional<Sizes> &scalableDims, Site site) {
  Flags flags = scalableFlags(shape.size(), scalable, scalableDims);
  return build<VectorType>(element, site, ArrayRef(shape), element, ArrayRef(flags));
}

template <typename Site>
PyRankedTensorType getTensor(const Sizes &shape, Type element, MaybeAttribute encoding, Site site) {
  return build<RankedTensorType>(element, site, ArrayRef(shape), element,
                                 optionalPart(element, encoding, "encoding"));
}

template <typename Site>
PyUnrankedTensorType getUnrankedTensor(Type element, Site site) {
  return build<UnrankedTensorType>(element, site, element);
}

template <typename Site>
PyMemRefType getMemRef(const Sizes &shape, Type element, MaybeAttribute layout,
                       MaybeAttribute memorySpace, Site site) {
  auto interface =
      dyn_cast_if_present<MemRefLayoutAttrInterface>(optionalPart(element, layout, "layout"));
  if (layout && !interface)
    throwValueError("layout must be an affine map or a strided layout, not {0}", *layout);
  return build<MemRefType>(element, site, ArrayRef(shape), element, interface,
                           optionalPart(element, memorySpace, "memory_space"));
}

template <typename Site>
PyUnrankedMemRefType getUnrankedMemRef(Type element, MaybeAttribute memorySpace, Site site) {
  return build<UnrankedMemRefType>(element, site, element,
                                   optionalPart(element, memorySpace, "memory_space"));
}

StridedLayoutAttr stridedLayout(Context &context, MemRefType type) {
  Sizes strides;
  int64_t offset = 0;
  auto compute = [&] { return succeeded(type.getStridesAndOffset(strides, offset)); };
  bool isPlain = isa<StridedLayoutAttr>(type.getLayout()) || type.getLayout().isIdentity();
  if (!(isPlain ? compute() : simplifying(compute)))
    throwRuntimeError("the layout of {0} is not strided", type);
  return StridedLayoutAttr::get(context.get(), offset, strides);
}

std::pair<Sizes, int64_t> stridesAndOffset(MemRefType type) {
  StridedLayoutAttr layout = remembered<stridedLayout>(Context::of(type.getContext()), type);
  return {Sizes(layout.getStrides()), layout.getOffset()};
}

/// `get(shape, element)` for a list or tuple of ints and a scalar, which every shaped type takes.
template <typename Result, typename T = decltype(Result::value)>
nb::object fastRanked(ArrayRef<PyObject *> arguments) {
  // A vector's further parameters are keywords, and the others take None for each.
  constexpr size_t most = std::is_same_v<T, VectorType> ? 2 : std::is_same_v<T, MemRefType> ? 5 : 4;
  while (arguments.size() > 2 && arguments.size() <= most && arguments.back() == Py_None)
    arguments = arguments.drop_back();
  if (arguments.size() != 2 ||
      !(PyList_CheckExact(arguments[0]) || PyTuple_CheckExact(arguments[0])))
    return {};
  std::optional<Type> element = unwrap<Type>(arguments[1]);
  if (!element)
    return {};
  Sizes shape;
  for (PyObject *item : ArrayRef(PySequence_Fast_ITEMS(arguments[0]), Py_SIZE(arguments[0]))) {
    std::optional<int64_t> size = smallInt(item);
    if (!size)
      return {};
    shape.push_back(*size);
  }
  Context &context = *payloadOf<Uniqued>(arguments[1]).context;
  auto isValid = [](int64_t size) {
    return size > 0 ||
           (!std::is_same_v<T, VectorType> && (size == 0 || ShapedType::isDynamic(size)));
  };
  T type = shapedType<T>(context, shape, *element, [&] {
    return element->isIntOrIndexOrFloat() && llvm::all_of(shape, isValid);
  });
  return type ? wrapIn(context, Result::cls, type) : nb::object();
}

template <typename Result, typename AtLocation, typename InContext, typename... Arguments>
Class bindShaped(nb::module_ &ir, const char *doc, AtLocation get, InContext getUnchecked,
                 const Arguments &...arguments) {
  Class cls = Result::create(ir, {.doc = doc, .base = PyShapedType::cls});
  cls.staticMethod("get", get, arguments..., locationArg())
      .staticMethod("get_unchecked", getUnchecked, arguments..., contextArg());
  if constexpr (!llvm::is_one_of<Result, PyUnrankedTensorType, PyUnrankedMemRefType>::value)
    addFastPath<fastRanked<Result>>(cls, "get");
  return cls;
}

} // namespace

void bindShapedTypes(nb::module_ &ir) {
  bindShapedType(ir);

  bindShaped<PyVectorType>(ir, "A vector, some of whose sizes may scale with the machine.",
                           getVector<DefaultLocation>, getVector<DefaultContext>, "shape"_a,
                           "element_type"_a, nb::kw_only(), "scalable"_a = nb::none(),
                           "scalable_dims"_a = nb::none())
      .property("scalable", [](VectorType self) { return self.isScalable(); })
      .property("scalable_dims", [](VectorType self) { return Flags(self.getScalableDims()); });

  bindShaped<PyRankedTensorType>(ir, "A tensor of known rank.", getTensor<DefaultLocation>,
                                 getTensor<DefaultContext>, "shape"_a, "element_type"_a,
                                 "encoding"_a = nb::none())
      .property("encoding", [](RankedTensorType self) { return orNone(self.getEncoding()); });

  bindShaped<PyUnrankedTensorType>(ir, "A tensor of any rank.", getUnrankedTensor<DefaultLocation>,
                                   getUnrankedTensor<DefaultContext>, "element_type"_a);

  bindShaped<PyMemRefType>(ir, "A reference to memory of known rank.", getMemRef<DefaultLocation>,
                           getMemRef<DefaultContext>, "shape"_a, "element_type"_a,
                           "layout"_a = nb::none(), "memory_space"_a = nb::none())
      .property("layout", [](MemRefType self) -> Attribute { return self.getLayout(); })
      .property("affine_map", [](MemRefType self) { return self.getLayout().getAffineMap(); })
      .property("memory_space", [](MemRefType self) { return orNone(self.getMemorySpace()); })
      .method("get_strides_and_offset", stridesAndOffset);

  bindShaped<PyUnrankedMemRefType>(
      ir, "A reference to memory of any rank.", getUnrankedMemRef<DefaultLocation>,
      getUnrankedMemRef<DefaultContext>, "element_type"_a, "memory_space"_a.none())
      .property("memory_space",
                [](UnrankedMemRefType self) { return orNone(self.getMemorySpace()); });
}

} // namespace keel
