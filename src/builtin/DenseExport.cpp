#include "builtin/DenseExport.h"

#include "builtin/Attributes.h"
#include "builtin/Dtypes.h"
#include "builtin/Numbers.h"
#include "builtin/Scalars.h"
#include "ir/Uniqued.h"

using namespace mlir;

namespace keel {
namespace {

/// One-bit elements as bytes. They last as long as the attribute's own storage, because NumPy can
/// go on using a buffer that it has released.
struct UnpackedBits : Context::State {
  llvm::DenseMap<Attribute, Bytes> ofAttribute;
};

bool holdsNumbers(DenseElementsAttr attribute) {
  Type element = attribute.getElementType();
  // MLIR parses complex<i1> but cannot read it back.
  return isa<DenseIntOrFPElementsAttr>(attribute) &&
         (element.isInteger(1) || storedWidth(scalarTypeOf(element)) > 1);
}

/// The elements in whole bytes, or only the first of a splat.
ArrayRef<char> bytesOf(DenseElementsAttr attribute) {
  static constexpr char bools[] = {0, 1};
  ArrayRef<char> raw = attribute.getRawData();
  if (raw.empty())
    return ArrayRef(bools).take_front(0);
  if (!attribute.getElementType().isInteger(1))
    return raw;
  if (attribute.isSplat())
    return bools[raw[0] & 1];
  Bytes &bytes = Context::of(attribute.getContext()).state<UnpackedBits>().ofAttribute[attribute];
  if (bytes.empty())
    bytes = unpackBits(raw, attribute.getNumElements());
  return bytes;
}

nb::object scalarAt(const char *source, Type scalar) {
  APInt bits = loadScalar(source, scalar);
  if (auto floatType = dyn_cast<FloatType>(scalar))
    return nb::float_(toDouble(APFloat(floatType.getFloatSemantics(), bits)));
  return toPythonInt(bits, scalar);
}

/// MLIR stores an x87 long double without the padding that C gives it.
bool isPadded(Type element) { return scalarTypeOf(element).isF80(); }

[[noreturn]] void refuseBuffer(const llvm::formatv_object_base &cause) {
  throwError(PyExc_BufferError, cause);
}

void fillBuffer(nb::handle self, Py_buffer &view, int flags) {
  auto attribute = fromPython<DenseElementsAttr>(self, "self", "a DenseElementsAttr");
  Type element = attribute.getElementType();
  auto wants = [&](int flag) { return (flags & flag) == flag; };
  if (wants(PyBUF_WRITABLE))
    refuseBuffer(llvm::formatv("attributes are read-only"));
  const Dtype *dtype = findDtype(element);
  if (!holdsNumbers(attribute) ||
      (wants(PyBUF_FORMAT) && (!dtype || !dtype->format || isPadded(element))))
    refuseBuffer(llvm::formatv("no buffer format describes {0}; use numpy.asarray()", element));

  ArrayRef<int64_t> shape = attribute.getType().getShape();
  Py_ssize_t size = storedSize(element);
  view.len = countElements(attribute.getType()) * size;
  view.buf = const_cast<char *>(bytesOf(attribute).data());
  view.itemsize = size;
  view.readonly = true;
  view.ndim = shape.size();
  view.format = wants(PyBUF_FORMAT) ? const_cast<char *>(dtype->format) : nullptr;
  view.shape = const_cast<int64_t *>(shape.data());
  view.suboffsets = nullptr;

  auto strides = std::make_unique<Py_ssize_t[]>(shape.size());
  if (!attribute.isSplat() || view.len <= size) {
    size_t stride = size;
    for (size_t dim = shape.size(); dim-- > 0; stride *= shape[dim])
      strides[dim] = stride;
  }
  view.strides = strides.get();
  char order = wants(PyBUF_F_CONTIGUOUS) ? 'F' : 'C';
  bool needsOrder = !wants(PyBUF_STRIDES) || wants(PyBUF_C_CONTIGUOUS) ||
                    wants(PyBUF_F_CONTIGUOUS) || wants(PyBUF_ANY_CONTIGUOUS);
  if (needsOrder && !PyBuffer_IsContiguous(&view, order))
    refuseBuffer(llvm::formatv("the elements are not contiguous in that order, or are a splat"));
  if (!wants(PyBUF_STRIDES))
    view.strides = nullptr;
  if (!wants(PyBUF_ND)) {
    view.shape = nullptr;
    view.ndim = 1;
  }
  view.internal = strides.release();
  view.obj = self.inc_ref().ptr();
}

/// NumPy's name or ml_dtypes' class for `dtype`; None if that is not installed.
nb::object numpyDtype(const Dtype *dtype) {
  if (!dtype)
    return nb::none();
  if (dtype->format)
    return nb::str(dtype->name);
  if (nb::module_::import_("importlib.util").attr("find_spec")("ml_dtypes").is_none())
    return nb::none();
  return nb::getattr(nb::module_::import_("ml_dtypes"), dtype->name, nb::none());
}

/// The narrowest of NumPy's own types that holds every value of `element`, or null.
Type widen(Type element) {
  MLIRContext *context = element.getContext();
  Type scalar = scalarTypeOf(element);
  unsigned width = storedWidth(scalar);
  if (scalar.isFloat() && width < 32) {
    Type f32 = Float32Type::get(context);
    return scalar == element ? f32 : ComplexType::get(f32);
  }
  if (auto integer = dyn_cast<IntegerType>(element); integer && width < 64)
    return IntegerType::get(context, std::max(8U, std::bit_ceil(width)), integer.getSignedness());
  return {};
}

Bytes padLongDoubles(ArrayRef<char> data, size_t size) {
  Bytes padded(data.size() / size * sizeof(long double));
  for (size_t i = 0; i < data.size() / size; ++i)
    std::memcpy(&padded[i * sizeof(long double)], &data[i * size], size);
  return padded;
}

struct FlatArray {
  nb::object array;
  bool isCopy;
};

/// The stored elements as an array of one dimension.
FlatArray storedElements(DenseElementsAttr attribute, const nb::module_ &numpy) {
  Type element = attribute.getElementType();
  Type scalar = scalarTypeOf(element);
  int64_t count = countElements(attribute.getType());
  if (attribute.isSplat())
    count = std::min<int64_t>(count, 1);
  auto fromBytes = [&](ArrayRef<char> bytes, nb::handle dtype) {
    return numpy.attr("frombuffer")(nb::bytes(bytes.data(), bytes.size()), dtype);
  };

  if (holdsNumbers(attribute)) {
    ArrayRef<char> bytes = bytesOf(attribute).take_front(count * storedSize(element));
    nb::object dtype = numpyDtype(findDtype(element));
    if (!dtype.is_none() && isPadded(element))
      return {fromBytes(padLongDoubles(bytes, storedSize(scalar)), dtype), true};
    if (!dtype.is_none() && attribute.isSplat())
      return {fromBytes(bytes, dtype), false};
    if (!dtype.is_none())
      return {numpy.attr("ndarray")(count, dtype, toPython(PyDenseElementsAttr(attribute))), false};
    if (Type wide = widen(element)) {
      Bytes widened = convertScalars(bytes, scalar, storedSize(scalar), scalarTypeOf(wide));
      return {fromBytes(widened, numpyDtype(findDtype(wide))), true};
    }
    if (scalar.isFloat())
      throwTypeError("no NumPy dtype holds the values of {0}", element);
  }
  nb::object objects = numpy.attr("empty")(count, "object");
  for (int64_t i = 0; i < count; ++i)
    objects[nb::int_(i)] = denseElementAt(attribute, i);
  return {objects, true};
}

} // namespace

nb::object denseElementAt(DenseElementsAttr attribute, size_t position) {
  if (attribute.isSplat())
    position = 0;
  if (isa<DenseStringElementsAttr>(attribute))
    return decodeText(attribute.getRawStringData()[position]);
  Type element = attribute.getElementType();
  if (!holdsNumbers(attribute))
    throwTypeError("MLIR cannot read dense elements of type {0}", element);
  ArrayRef<char> raw = attribute.getRawData();
  if (element.isInteger(1)) {
    int bit = raw[position / 8] >> position % 8 & 1;
    return nb::int_(element.isSignedInteger() ? -bit : bit);
  }
  const char *source = &raw[position * storedSize(element)];
  Type scalar = scalarTypeOf(element);
  nb::object first = scalarAt(source, scalar);
  if (scalar == element)
    return first;
  nb::object second = scalarAt(source + storedSize(scalar), scalar);
  if (scalar.isInteger())
    return nb::make_tuple(first, second);
  return stealOrThrow(PyComplex_FromDoubles(nb::cast<double>(first), nb::cast<double>(second)));
}

int getDenseBuffer(PyObject *self, Py_buffer *view, int flags) {
  view->obj = nullptr;
  return slotBarrier("DenseElementsAttr", [&] {
    fillBuffer(self, *view, flags);
    return 0;
  });
}

void releaseDenseBuffer(PyObject *, Py_buffer *view) {
  delete[] static_cast<Py_ssize_t *>(view->internal);
}

nb::object denseToArray(DenseElementsAttr attribute, nb::handle dtype, std::optional<bool> copy) {
  using namespace nanobind::literals;
  nb::module_ numpy = nb::module_::import_("numpy");
  auto [stored, isCopy] = storedElements(attribute, numpy);
  nb::object shape = toPython(llvm::to_vector(attribute.getType().getShape()));
  nb::object array = nb::len(stored) == 1
                         ? numpy.attr("broadcast_to")(stored.attr("reshape")(nb::tuple()), shape)
                         : stored.attr("reshape")(shape);
  nb::object result =
      numpy.attr(copy.value_or(false) ? "array" : "asarray")(array, "dtype"_a = dtype);
  if (copy == false && (isCopy || !result.is(array)))
    throwValueError("reading elements of type {0} needs a copy", attribute.getElementType());
  return result;
}

} // namespace keel
