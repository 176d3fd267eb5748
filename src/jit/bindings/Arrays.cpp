#include "jit/bindings/Arrays.h"

#include "jit/runtime/Footprint.h"
#include "python/Conversions.h"

#include <nanobind/ndarray.h>

#define NPY_NO_DEPRECATED_API NPY_1_25_API_VERSION
#define NPY_TARGET_VERSION NPY_1_25_API_VERSION
#include <numpy/arrayobject.h>

#include <bit>

namespace keel::jit {
namespace {

using enum Element::Kind;
using mlir::ShapedType;

/// The fields before a descriptor's sizes.
struct DescriptorHead {
  void *allocated;
  char *aligned;
  int64_t offset;
};
constexpr size_t headFields = 3;

struct UnrankedDescriptor {
  int64_t rank;
  const void *ranked;
};

/// What MLIR stores as the allocation of a global. Arguments get it too: neither may be freed.
constexpr int64_t notAllocated = 0xdeadbeef;

PyArrayObject *asArray(nb::handle array) { return reinterpret_cast<PyArrayObject *>(array.ptr()); }

llvm::ArrayRef<npy_intp> shapeOf(PyArrayObject *array) {
  return {PyArray_DIMS(array), size_t(PyArray_NDIM(array))};
}

llvm::ArrayRef<npy_intp> stridesOf(PyArrayObject *array) {
  return {PyArray_STRIDES(array), size_t(PyArray_NDIM(array))};
}

std::string attributeText(nb::handle array, const char *name) {
  return nb::str(nb::handle(array.attr(name))).c_str();
}

/// A new reference.
PyArray_Descr *dtypeOf(Element element) {
  static constexpr int signedTypes[] = {NPY_INT8, NPY_INT16, NPY_INT32, NPY_INT64};
  static constexpr int unsignedTypes[] = {NPY_UINT8, NPY_UINT16, NPY_UINT32, NPY_UINT64};
  static constexpr int floatTypes[] = {NPY_NOTYPE, NPY_FLOAT16, NPY_FLOAT32, NPY_FLOAT64};
  int size = std::countr_zero(element.bytes);
  switch (element.kind) {
  case Bool:
    return PyArray_DescrFromType(NPY_BOOL);
  case Signless:
  case Signed:
    return PyArray_DescrFromType(signedTypes[size]);
  case Unsigned:
    return PyArray_DescrFromType(unsignedTypes[size]);
  case Float:
    return PyArray_DescrFromType(floatTypes[size]);
  case Complex:
    return PyArray_DescrFromType(element.bytes == 8 ? NPY_COMPLEX64 : NPY_COMPLEX128);
  case BFloat:
    break;
  }
  PyArray_Descr *dtype = nullptr;
  nb::object scalar = nb::module_::import_("ml_dtypes").attr("bfloat16");
  if (!PyArray_DescrConverter(scalar.ptr(), &dtype))
    throw nb::python_error();
  return dtype;
}

bool holds(PyArrayObject *array, Element element) {
  if (PyArray_ITEMSIZE(array) != element.bytes)
    return false;
  switch (element.kind) {
  case Bool:
    return PyArray_ISBOOL(array);
  case Signless:
    return PyArray_ISINTEGER(array);
  case Signed:
    return PyArray_ISSIGNED(array);
  case Unsigned:
    return PyArray_ISUNSIGNED(array);
  case Float:
    return PyArray_ISFLOAT(array);
  case Complex:
    return PyArray_ISCOMPLEX(array);
  case BFloat:
    break;
  }
  return llvm::StringRef(PyArray_DESCR(array)->typeobj->tp_name).ends_with("bfloat16");
}

nb::object exportTensor(nb::handle producer) {
  nb::object method = producer.attr("__dlpack__");
  try {
    return method(nb::arg("max_version") = nb::make_tuple(1, 0));
  } catch (nb::python_error &error) {
    if (!error.matches(PyExc_TypeError))
      throw;
  }
  return method();
}

/// A new reference. Bits of bf16 come as uint16, so that taking them needs no ml_dtypes.
PyArray_Descr *dtypeOf(nb::dlpack::dtype type) {
  using Code = nb::dlpack::dtype_code;
  static constexpr std::tuple<Code, Element::Kind, unsigned, unsigned> known[] = {
      {Code::Bool, Bool, 8, 8},         {Code::Int, Signed, 8, 64},
      {Code::UInt, Unsigned, 8, 64},    {Code::Float, Float, 16, 64},
      {Code::Bfloat, Unsigned, 16, 16}, {Code::Complex, Complex, 64, 128}};
  for (auto [code, kind, least, most] : known)
    if (type.code == uint8_t(code) && type.lanes == 1 && std::has_single_bit(type.bits) &&
        type.bits >= least && type.bits <= most)
      return dtypeOf(Element{kind, type.bits / 8U});
  return nullptr;
}

[[noreturn]] void throwWrongDtype(const Parameter &parameter, llvm::StringRef dtype) {
  throwTypeError("{0} has dtype {1}, but its type is {2}", parameter.label, dtype,
                 parameter.spelling);
}

nb::object checkDtype(nb::object array, const Parameter &parameter) {
  if (!holds(asArray(array), parameter.element))
    throwWrongDtype(parameter, attributeText(array, "dtype"));
  return array;
}

/// NumPy's own from_dlpack knows no bf16, and makes what comes without a version read-only.
nb::object viewOfDLPack(nb::handle producer, const Parameter &parameter, bool mayWrite) {
  nb::object capsule = exportTensor(producer);
  nb::ndarray<nb::device::cpu> writable;
  nb::ndarray<nb::device::cpu, nb::ro> tensor;
  mayWrite = mayWrite && nb::try_cast(capsule, writable, /*convert=*/false);
  if (mayWrite)
    tensor = decltype(tensor)(writable);
  else if (!nb::try_cast(capsule, tensor, /*convert=*/false))
    throwTypeError("{0} is no DLPack tensor on the CPU", parameter.label);

  PyArray_Descr *dtype = dtypeOf(tensor.dtype());
  if (!dtype)
    throwWrongDtype(parameter, llvm::formatv("{0} of DLPack", int(tensor.dtype().code)).str());
  auto strides = llvm::map_to_vector<4>(
      llvm::ArrayRef(tensor.stride_ptr(), tensor.ndim()),
      [&](int64_t stride) -> npy_intp { return stride * tensor.itemsize(); });
  // Given a null pointer, as an empty tensor may have, NumPy allocates for itself.
  nb::object array = stealOrThrow(
      PyArray_NewFromDescr(&PyArray_Type, dtype, tensor.ndim(), tensor.shape_ptr(), strides.data(),
                           const_cast<void *>(tensor.data()),
                           mayWrite && tensor.data() ? NPY_ARRAY_WRITEABLE : 0, nullptr));
  nb::capsule owner(new auto(tensor),
                    [](void *held) noexcept { delete static_cast<decltype(tensor) *>(held); });
  if (PyArray_SetBaseObject(asArray(array), owner.release().ptr()) < 0)
    throw nb::python_error();
  if (tensor.dtype().code != uint8_t(nb::dlpack::dtype_code::Bfloat))
    return checkDtype(array, parameter);
  if (parameter.element.kind != BFloat)
    throwWrongDtype(parameter, "bfloat16");
  return array;
}

/// An ndarray on the memory of `object`, whose elements are those of `parameter`.
nb::object viewOf(nb::handle object, const Parameter &parameter) {
  if (PyArray_Check(object.ptr()))
    return checkDtype(nb::borrow(object), parameter);
  try {
    if (PyArray_IsScalar(object.ptr(), Generic)) {
      nb::object array = stealOrThrow(PyArray_FromScalar(object.ptr(), nullptr));
      PyArray_CLEARFLAGS(asArray(array), NPY_ARRAY_WRITEABLE);
      return checkDtype(array, parameter);
    }
    bool hasDLPack = nb::hasattr(object, "__dlpack__"),
         hasBuffer = PyObject_CheckBuffer(object.ptr());
    if (hasBuffer) {
      if (nb::object memory = nb::steal(PyMemoryView_FromObject(object.ptr())))
        return checkDtype(stealOrThrow(PyArray_FROM_O(memory.ptr())), parameter);
      if (!hasDLPack || !PyErr_ExceptionMatches(PyExc_Exception))
        throw nb::python_error();
      PyErr_Clear();
    }
    // A JAX array is immutable, but only its buffer says so, and one of bf16 has none to give.
    if (hasDLPack)
      return viewOfDLPack(object, parameter, /*mayWrite=*/!hasBuffer);
  } catch (nb::python_error &error) {
    if (!error.matches(PyExc_Exception) || error.matches(PyExc_MemoryError))
      throw;
    throwTypeError("{0} cannot be read as an array on the CPU: {1}", parameter.label,
                   nb::str(error.value()).c_str());
  }
  throwWrongType(parameter.label, "an array for " + parameter.spelling, object);
}

void checkShape(nb::handle array, const Parameter &parameter) {
  auto fits = [](npy_intp size, int64_t wanted) {
    return ShapedType::isDynamic(wanted) || size == wanted;
  };
  if (parameter.ranked && !llvm::equal(shapeOf(asArray(array)), parameter.shape, fits))
    throwValueError("{0} has shape {1}, but its type is {2}{3}", parameter.label,
                    attributeText(array, "shape"), parameter.spelling,
                    shapeOf(asArray(array)).size() == parameter.shape.size()
                        ? ""
                        : ", of rank " + std::to_string(parameter.shape.size()));
}

/// Why the code cannot use the memory of `array` as it lies, or null if it can.
const char *layoutMismatch(PyArrayObject *array, const Parameter &parameter) {
  if (!PyArray_ISNOTSWAPPED(array))
    return "its byte order is not the processor's";
  if (!PyArray_ISALIGNED(array))
    return "its elements are not aligned";
  if (parameter.contiguous)
    return PyArray_IS_C_CONTIGUOUS(array) ? nullptr : "it is not C-contiguous";
  if (PyArray_SIZE(array) == 0)
    return nullptr;
  int64_t bytes = parameter.element.bytes;
  for (auto [dimension, stride] : llvm::enumerate(stridesOf(array))) {
    if (PyArray_DIM(array, dimension) == 1)
      continue;
    if (stride % bytes != 0)
      return "its strides are no multiples of its item size";
    int64_t wanted = parameter.ranked ? parameter.strides[dimension] : ShapedType::kDynamic;
    if (!ShapedType::isDynamic(wanted) && stride / bytes != wanted)
      return "its strides differ";
  }
  return nullptr;
}

Footprint footprintOf(PyArrayObject *array) {
  Footprint footprint{reinterpret_cast<intptr_t>(PyArray_DATA(array)), PyArray_ITEMSIZE(array), {}};
  for (auto [size, stride] : llvm::zip(shapeOf(array), stridesOf(array)))
    footprint.dimensions.push_back({size, stride});
  return footprint;
}

/// Tells NumPy that the data of an array come from malloc.
PyObject *mallocHandler() {
  static PyDataMem_Handler handler = {
      "keel",
      1,
      {nullptr, [](void *, size_t size) { return std::malloc(size); },
       [](void *, size_t count, size_t size) { return std::calloc(count, size); },
       [](void *, void *data, size_t size) { return std::realloc(data, size); },
       [](void *, void *data, size_t) { std::free(data); }}};
  static PyObject *capsule = makeCapsule(&handler, "mem_handler").release().ptr();
  return capsule;
}

} // namespace

void importNumPy() {
  if (PyArray_ImportNumPyAPI() < 0)
    throw nb::python_error();
}

nb::object unwrapNumPyScalar(nb::handle object) {
  bool plain = PyLong_Check(object.ptr()) || PyFloat_Check(object.ptr());
  return !plain && PyArray_CheckScalar(object.ptr()) ? object.attr("item")() : nb::borrow(object);
}

nb::object toArray(nb::handle object, const Parameter &parameter) {
  nb::object array = viewOf(object, parameter);
  checkShape(array, parameter);
  if (const char *mismatch = layoutMismatch(asArray(array), parameter)) {
    if (parameter.kind == ValueType::Kind::Tensor)
      return copyArray(array);
    throwValueError("{0} cannot be passed in place as {1}: {2}", parameter.label,
                    parameter.spelling, mismatch);
  }
  if (parameter.written && !PyArray_ISWRITEABLE(asArray(array)))
    throwValueError("{0} is read-only, but the function may write to it", parameter.label);
  if (parameter.written && !parameter.contiguous && footprintOf(asArray(array)).overlapsItself())
    throwValueError("{0} has elements that overlap, but the function may write to it",
                    parameter.label);
  return array;
}

nb::object copyArray(nb::handle array) {
  PyArray_Descr *dtype = PyArray_DescrNewByteorder(PyArray_DESCR(asArray(array)), NPY_NATIVE);
  if (!dtype)
    throw nb::python_error();
  return stealOrThrow(PyArray_FromArray(
      asArray(array), dtype, NPY_ARRAY_CARRAY | NPY_ARRAY_ENSURECOPY | NPY_ARRAY_ENSUREARRAY));
}

bool mayOverlap(nb::handle first, nb::handle second) {
  return footprintOf(asArray(first)).spanOverlaps(footprintOf(asArray(second)));
}

void describeArray(nb::handle object, const Parameter &parameter, Descriptor &descriptor) {
  PyArrayObject *array = asArray(object);
  int64_t bytes = parameter.element.bytes, rank = PyArray_NDIM(array);
  int64_t offset = ShapedType::isDynamic(parameter.offset) ? 0 : parameter.offset;
  descriptor.resize_for_overwrite(headFields + 2 * rank);
  descriptor[0] = notAllocated;
  descriptor[1] = reinterpret_cast<intptr_t>(PyArray_DATA(array)) - offset * bytes;
  descriptor[2] = offset;

  // NumPy's strides mean nothing where a size is 0 or 1, but MLIR computes with them.
  int64_t *sizes = descriptor.data() + headFields, *strides = sizes + rank;
  int64_t denseStride = 1;
  for (int64_t dimension = rank - 1; dimension >= 0; --dimension) {
    sizes[dimension] = PyArray_DIM(array, dimension);
    if (!parameter.strides.empty() && !ShapedType::isDynamic(parameter.strides[dimension]))
      strides[dimension] = parameter.strides[dimension];
    else if (PyArray_IS_C_CONTIGUOUS(array))
      strides[dimension] = denseStride;
    else
      strides[dimension] = PyArray_STRIDE(array, dimension) / bytes;
    denseStride *= sizes[dimension];
  }
}

int64_t rankOf(const Descriptor &descriptor) { return (descriptor.size() - headFields) / 2; }

nb::object ResultArrays::take(const ValueType &type, const void *result) {
  int64_t rank = type.shape.size(), bytes = type.element.bytes;
  if (!type.ranked) {
    rank = static_cast<const UnrankedDescriptor *>(result)->rank;
    result = static_cast<const UnrankedDescriptor *>(result)->ranked;
  }
  DescriptorHead head = *static_cast<const DescriptorHead *>(result);
  head.allocated = call.resolve(head.allocated);
  if (!call.owns(head.allocated) && !llvm::is_contained(taken, head.allocated) &&
      reinterpret_cast<intptr_t>(head.allocated) != notAllocated)
    throwRuntimeError("the returned {0} was freed", type.spelling);

  const int64_t *sizes = static_cast<const int64_t *>(result) + headFields;
  auto strides =
      llvm::map_to_vector<4>(llvm::ArrayRef(sizes + rank, rank),
                             [&](uint64_t stride) -> npy_intp { return stride * bytes; });
  char *data =
      head.aligned + (llvm::is_contained(llvm::ArrayRef(sizes, rank), 0) ? 0 : head.offset * bytes);
  nb::object array =
      stealOrThrow(PyArray_NewFromDescr(&PyArray_Type, dtypeOf(type.element), rank, sizes,
                                        strides.data(), data, NPY_ARRAY_WRITEABLE, nullptr));
  if (data != head.allocated || !call.owns(data) || !PyArray_IS_C_CONTIGUOUS(asArray(array)))
    return copyArray(array);

  // NumPy has no call that gives an array a buffer, only one that swaps the allocator for a while.
  reinterpret_cast<PyArrayObject_fields *>(array.ptr())->mem_handler = Py_NewRef(mallocHandler());
  PyArray_ENABLEFLAGS(asArray(array), NPY_ARRAY_OWNDATA);
  call.release(data);
  taken.push_back(data);
  return array;
}

} // namespace keel::jit
