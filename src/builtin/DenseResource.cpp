// ir.DenseResourceElementsAttr, whose elements stay in the memory of a Python object.

#include "builtin/Bindings.h"
#include "builtin/Concrete.h"
#include "builtin/Dtypes.h"
#include "builtin/Numbers.h"
#include "builtin/Scalars.h"
#include "context/Boundary.h"
#include "context/Nesting.h"

#include <nanobind/stl/optional.h>

#include "mlir/IR/AsmState.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel {
namespace {

using PyResourceAttr = Concrete<DenseResourceElementsAttr, "DenseResourceElementsAttr">;

constexpr size_t maxAlignment = 1 << 21;

void checkSize(size_t size, Type type) {
  size_t count = countElements(type);
  Type element = cast<ShapedType>(type).getElementType();
  if (!isNumeric(element))
    return;
  size_t needed = count * storedSize(element);
  // Consumers of resources often pack elements that are smaller than a byte.
  bool isPacked =
      element.isIntOrFloat() && size == llvm::divideCeil(count * storedWidth(element), 8);
  if (size != needed && !isPacked)
    throwValueError("array has {0} bytes, but {1} needs {2}", size, type, needed);
}

/// A context that held a view of an attribute would hold itself, out of the collector's sight.
bool viewsAnAttribute(nb::handle array) {
  nb::object owner = nb::borrow(array);
  for (int step = 0; step < 64 && !owner.is_none(); ++step) {
    if (PyObject_TypeCheck(owner.ptr(), familyClass<Attribute>))
      return true;
    owner = nb::getattr(owner, PyMemoryView_Check(owner.ptr()) ? "obj" : "base", nb::none());
  }
  return false;
}

AsmResourceBlob makeBlob(nb::handle array, Type type, std::optional<size_t> alignment,
                         bool isMutable) {
  auto source = std::make_unique<TypedBuffer>(array, "array");
  const Buffer &buffer = *source->buffer;
  if (!buffer.isContiguous() || source->isBigEndian || source->holdsObjects)
    throwValueError("array must be C-contiguous and hold little-endian numbers");
  checkSize(buffer->len, type);
  size_t align = alignment.value_or(llvm::MinAlign(buffer->itemsize, 16));
  if (!llvm::isPowerOf2_64(align) || align > maxAlignment)
    throwValueError("alignment must be a power of two up to {0}, not {1}", maxAlignment, align);

  if (!llvm::isAddrAligned(llvm::Align(align), buffer->buf) || (isMutable && buffer->readonly) ||
      viewsAnAttribute(array))
    return HeapAsmResourceBlob::allocateAndCopyWithAlign(buffer.bytes(), align, isMutable);
  ArrayRef<char> bytes = buffer.bytes();
  auto release = [source = source.release()](void *, size_t, size_t) {
    Boundary::cleanUp([&] { delete source; });
  };
  return AsmResourceBlob(bytes, align, release, isMutable);
}

PyResourceAttr getFromBuffer(nb::handle array, StringRef name, Type type,
                             std::optional<size_t> alignment, bool isMutable,
                             DefaultContext context) {
  Context &owner = context.orThatOf(type.getContext());
  AsmResourceBlob blob = makeBlob(array, owner.own(type, "type"), alignment, isMutable);
  auto attribute = DenseResourceElementsAttr::get(cast<ShapedType>(type), name, std::move(blob));
  checkNesting(attribute);
  return attribute;
}

} // namespace

void bindDenseResource(nb::module_ &ir) {
  PyResourceAttr::create(ir, {.doc = "Elements that are kept outside the IR, under a name."})
      .staticMethod("get_from_buffer", getFromBuffer, "array"_a, "name"_a, "type"_a,
                    "alignment"_a = nb::none(), "is_mutable"_a = false, contextArg(),
                    "Shares the array's memory, and keeps the array alive with the context.");
}

} // namespace keel
