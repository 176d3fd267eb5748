#include "context/Plain.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"

using namespace mlir;

namespace keel {
namespace {

bool isScalar(Type type) {
  if (auto integer = dyn_cast<IntegerType>(type))
    return integer.getWidth() != 0 && integer.getWidth() <= 64;
  return isa<Float32Type, IndexType, Float64Type, Float16Type, BFloat16Type>(type);
}

class Inspector {
public:
  bool accepts(Type type) {
    if (!type || --budget < 0)
      return false;
    if (isScalar(type) || isa<NoneType>(type))
      return true;
    if (auto tensor = dyn_cast<RankedTensorType>(type))
      return !tensor.getEncoding() && accepts(tensor.getElementType());
    if (auto vector = dyn_cast<VectorType>(type))
      return accepts(vector.getElementType());
    if (auto memref = dyn_cast<MemRefType>(type))
      return isPlainLayout(memref.getLayout()) && accepts(memref.getElementType()) &&
             (!memref.getMemorySpace() || accepts(memref.getMemorySpace()));
    auto function = dyn_cast<FunctionType>(type);
    return function && acceptsAll(function.getInputs()) && acceptsAll(function.getResults());
  }

  bool accepts(Attribute attribute) {
    if (!attribute || --budget < 0)
      return false;
    if (auto string = dyn_cast<StringAttr>(attribute))
      return accepts(string.getType());
    if (auto integer = dyn_cast<IntegerAttr>(attribute))
      return isScalar(integer.getType());
    if (auto real = dyn_cast<FloatAttr>(attribute))
      return isScalar(real.getType());
    if (auto type = dyn_cast<TypeAttr>(attribute))
      return accepts(type.getValue());
    if (auto array = dyn_cast<ArrayAttr>(attribute))
      return acceptsAll(array.getValue());
    if (auto dictionary = dyn_cast<DictionaryAttr>(attribute))
      return llvm::all_of(dictionary, [&](NamedAttribute entry) { return accepts(entry); });
    if (auto symbol = dyn_cast<FlatSymbolRefAttr>(attribute))
      return accepts(symbol.getAttr());
    if (auto place = dyn_cast<FileLineColRange>(attribute))
      return accepts(place.getFilename());
    if (auto named = dyn_cast<NameLoc>(attribute))
      return accepts(named.getName()) && accepts(LocationAttr(named.getChildLoc()));
    return isa<UnitAttr, UnknownLoc>(attribute);
  }

private:
  bool accepts(NamedAttribute entry) {
    return accepts(entry.getName()) && accepts(entry.getValue());
  }

  template <typename Part>
  bool acceptsAll(ArrayRef<Part> parts) {
    return llvm::all_of(parts, [&](Part part) { return accepts(part); });
  }

  static bool isPlainLayout(Attribute layout) {
    auto map = dyn_cast<AffineMapAttr>(layout);
    return map ? map.getValue().isIdentity() : isa<StridedLayoutAttr>(layout);
  }

  int budget = 32;
};

} // namespace

bool isPlain(Type type) { return Inspector().accepts(type); }
bool isPlain(Attribute attribute) { return Inspector().accepts(attribute); }

} // namespace keel
