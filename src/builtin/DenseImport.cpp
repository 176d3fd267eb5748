#include "builtin/DenseImport.h"

#include "builtin/Dtypes.h"
#include "builtin/Numbers.h"
#include "builtin/Scalars.h"
#include "builtin/Shapes.h"
#include "context/Boundary.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace keel {
namespace {

Type itemType(Context &context, const Dtype *dtype) { return dtype->type(context.get()); }

/// Carries the items of an array, step by step, into the storage of an attribute. It copies them
/// only in the steps that change them.
class Importer {
public:
  Importer(nb::handle array, const DenseOptions &options, MLIRContext *context);

  DenseElementsAttr run();

private:
  Type chooseElementType(const DenseOptions &options) const;
  ShapedType chooseType(const DenseOptions &options) const;

  bool holdsPackedBits() const;
  bool holdsPiecesOfElements() const;
  bool repeatsOneItem() const;

  void gather();
  void swapBytes();
  void convertObjects();
  void convertNumbers(bool inPieces);
  DenseElementsAttr finishPackedBits();
  DenseElementsAttr finish();

  void replaceData(Bytes bytes) { data = storage = std::move(bytes); }

  nb::handle array;
  TypedBuffer source;
  const Py_buffer &view;
  MLIRContext *context;
  /// What the array's items are; null if they are not numbers.
  Type item;
  Type element;
  ShapedType type;
  bool shapeIsGiven;
  int64_t itemCount;
  int64_t elementCount;

  Bytes storage;
  ArrayRef<char> data;
};

Importer::Importer(nb::handle array, const DenseOptions &options, MLIRContext *context)
    : array(array), source(array, "array"), view(**source.buffer), context(context) {
  if (view.itemsize <= 0)
    throwValueError("the items of array are empty");
  item = source.dtype ? remembered<itemType>(Context::of(context), source.dtype) : Type();
  element = chooseElementType(options);
  type = chooseType(options);
  shapeIsGiven = options.shape || isa_and_present<ShapedType>(options.type);
  itemCount = view.len / view.itemsize;
  elementCount = countElements(type);
}

Type Importer::chooseElementType(const DenseOptions &options) const {
  if (options.type) {
    checkDenseNumbers(getElementTypeOrSelf(options.type));
    return getElementTypeOrSelf(options.type);
  }
  if (!item)
    throwValueError("no element type corresponds to array items of format '{0}'; pass type",
                    source.description);
  if (options.signless && item.isInteger())
    return IntegerType::get(context, storedWidth(item));
  return item;
}

ShapedType Importer::chooseType(const DenseOptions &options) const {
  if (auto shaped = dyn_cast_if_present<ShapedType>(options.type)) {
    if (options.shape)
      throwValueError("shape cannot be given when type, {0}, has a shape", shaped);
    return shaped;
  }
  SmallVector<int64_t, 6> shape = options.shape.value_or(
      SmallVector<int64_t, 6>(view.shape, view.shape + (view.shape ? view.ndim : 0)));
  if (llvm::any_of(shape, [](int64_t size) { return size < 0; }))
    throwValueError("the sizes in shape must be static and not negative");
  return shapedType<RankedTensorType>(Context::of(context), shape, element, [] { return true; });
}

/// As numpy.packbits(bitorder="little") writes them, or one byte of equal bits.
bool Importer::holdsPackedBits() const {
  if (!shapeIsGiven || !element.isInteger(1) || !item || !item.isInteger(8) || itemCount == 0)
    return false;
  uint8_t first = *static_cast<const uint8_t *>(view.buf);
  return itemCount == llvm::divideCeilSigned(elementCount, 8) ||
         (itemCount == 1 && elementCount > 0 && (first == 0 || first == 0xff));
}

/// Whether several items make one element: its bytes or words, or its real and imaginary part.
bool Importer::holdsPiecesOfElements() const {
  if (!shapeIsGiven || source.holdsObjects || itemCount == 0)
    return false;
  int64_t size = storedSize(element);
  if (item && !item.isInteger())
    return item.isFloat() && isa<ComplexType>(element) &&
           (itemCount == 2 * elementCount || itemCount == 2);
  if (view.itemsize >= size || (item && storedWidth(item) % 8 != 0))
    return false;
  bool couldBeValues =
      itemCount == elementCount && element.isIntOrIndex() && !PyBytes_Check(array.ptr());
  return view.len == elementCount * size ||
         (view.len == size && view.itemsize == 1 && !couldBeValues);
}

/// As numpy.broadcast_to makes them; such an array may stand for more than memory holds.
bool Importer::repeatsOneItem() const {
  return view.strides && itemCount > 1 && llvm::all_of(llvm::seq(view.ndim), [&](int dim) {
           return view.shape[dim] == 1 || view.strides[dim] == 0;
         });
}

void Importer::gather() {
  if (source.buffer->isContiguous()) {
    data = source.buffer->bytes();
    return;
  }
  replaceData(allocateBytes(view.len));
  if (PyBuffer_ToContiguous(storage.data(), &view, view.len, 'C') < 0)
    throw nb::python_error();
}

void Importer::swapBytes() {
  if (!item && StringRef(source.description).contains('{'))
    throwValueError("array holds big-endian records");
  size_t size = view.itemsize / (isa_and_present<ComplexType>(item) ? 2 : 1);
  if (storage.empty())
    replaceData(data.vec());
  for (auto scalar = storage.begin(); scalar != storage.end(); scalar += size)
    std::reverse(scalar, scalar + size);
}

void Importer::convertObjects() {
  if (isa<ComplexType>(element))
    throwValueError("an array of objects cannot give elements of type {0}", element);
  nb::object flat = nb::module_::import_("numpy").attr("asarray")(array).attr("flat");
  size_t size = storedSize(element);
  Bytes bytes(data.size() / view.itemsize * size);
  for (size_t i = 0; i < bytes.size() / size; ++i) {
    nb::object number = flat[nb::int_(i)];
    auto floatType = dyn_cast<FloatType>(element);
    storeScalar(floatType ? toAPFloat(number, floatType).bitcastToAPInt()
                          : toAPInt(number, element),
                &bytes[i * size]);
  }
  replaceData(std::move(bytes));
}

void Importer::convertNumbers(bool inPieces) {
  Type to = scalarTypeOf(element);
  Type from = item ? scalarTypeOf(item) : Type();
  size_t stride = view.itemsize / (item != from ? 2 : 1);
  bool matches = true;
  if (from && from.isFloat()) {
    matches = to.isFloat() && (inPieces || isa<ComplexType>(item) == isa<ComplexType>(element));
  } else if (!from || inPieces || !element.isIntOrIndex()) {
    // Bit patterns. Signed integers for a float that NumPy has are far more likely a mistake.
    bool looksLikeValues =
        from && (storedWidth(from) % 8 != 0 ||
                 (from.isSignedInteger() && (to.isF16() || to.isF32() || to.isF64())));
    matches = inPieces || (stride == storedSize(element) && !looksLikeValues);
    stride = storedSize(to);
    from = IntegerType::get(context, 8 * stride, IntegerType::Unsigned);
  } else if (from.isSignlessInteger(1)) {
    if (to.isInteger(1))
      return;
    // Any byte but zero is true.
    replaceData(unpackBits(packBits(data), data.size()));
    from = IntegerType::get(context, 8, IntegerType::Unsigned);
  }
  if (!matches)
    throwValueError("an array of {0} cannot give elements of type {1}; convert the values with "
                    "astype(), or pass their bits as unsigned integers of the same size",
                    source.dtype ? source.dtype->name : source.description, element);
  bool sameBits = storedWidth(to) == 8 * stride && (from == to || from.isInteger(8 * stride));
  if (!sameBits)
    replaceData(convertScalars(data, from, stride, to));
}

DenseElementsAttr Importer::finishPackedBits() {
  gather();
  // Stray bits after the last element would make equal attributes compare unequal. For a lone
  // element, MLIR takes any byte but zero as true.
  unsigned used = elementCount % 8;
  if (used && elementCount > 1 && itemCount == llvm::divideCeilSigned(elementCount, 8)) {
    replaceData(data.vec());
    storage.back() &= llvm::maskTrailingOnes<uint8_t>(used);
  }
  return DenseElementsAttr::getFromRawBuffer(type, data);
}

DenseElementsAttr Importer::finish() {
  if (element.isInteger(1)) {
    if (data.size() == 1)
      replaceData({data[0] ? char(0xff) : char(0)});
    else
      replaceData(packBits(data));
  }
  return DenseElementsAttr::getFromRawBuffer(type, data);
}

DenseElementsAttr Importer::run() {
  if (holdsPackedBits())
    return finishPackedBits();
  bool inPieces = holdsPiecesOfElements();
  if (!inPieces && itemCount != elementCount && itemCount != 1)
    throwValueError("array has {0} items, but {1} has {2} elements", itemCount, type, elementCount);
  if (elementCount == 0)
    return finish();

  if (!inPieces && repeatsOneItem())
    data = {static_cast<const char *>(view.buf), size_t(view.itemsize)};
  else
    gather();
  if (source.holdsObjects) {
    convertObjects();
    return finish();
  }
  if (source.isBigEndian)
    swapBytes();
  convertNumbers(inPieces);
  return finish();
}

} // namespace

void checkDenseNumbers(Type element) {
  if (!isNumeric(element))
    throwValueError("elements must be integers, floats or complex numbers, not {0}", element);
  if (storedWidth(scalarTypeOf(element)) < (isa<ComplexType>(element) ? 2 : 1))
    throwValueError("MLIR cannot store dense elements of type {0}", element);
}

DenseElementsAttr importDense(nb::handle array, const DenseOptions &options, MLIRContext *context) {
  return Importer(array, options, context).run();
}

} // namespace keel
