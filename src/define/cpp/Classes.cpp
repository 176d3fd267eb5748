#include "define/cpp/Tables.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"

using namespace mlir;

namespace keel::define {

const BuiltinClass *findBuiltinClass(StringRef name) {
  static const auto *table = [] {
    auto *made = new ClassTable;
    KEEL_ADD_CLASSES(
        *made, Type, IntegerType, IndexType, FloatType, NoneType, ComplexType, FunctionType,
        GraphType, TupleType, OpaqueType, ShapedType, TensorType, RankedTensorType,
        UnrankedTensorType, BaseMemRefType, MemRefType, UnrankedMemRefType, VectorType,
        FixedVectorType, ScalableVectorType, BFloat16Type, Float16Type, FloatTF32Type, Float32Type,
        Float64Type, Float80Type, Float128Type, Float4E2M1FNType, Float6E2M3FNType,
        Float6E3M2FNType, Float8E3M4Type, Float8E4M3Type, Float8E4M3B11FNUZType, Float8E4M3FNType,
        Float8E4M3FNUZType, Float8E5M2Type, Float8E5M2FNUZType, Float8E8M0FNUType);
    KEEL_ADD_CLASSES(*made, Attribute, AffineMapAttr, ArrayAttr, BoolAttr, DenseArrayAttr,
                     DenseBoolArrayAttr, DenseI8ArrayAttr, DenseI16ArrayAttr, DenseI32ArrayAttr,
                     DenseI64ArrayAttr, DenseF32ArrayAttr, DenseF64ArrayAttr, ElementsAttr,
                     DenseElementsAttr, DenseFPElementsAttr, DenseIntElementsAttr,
                     DenseIntOrFPElementsAttr, DenseResourceElementsAttr, DenseStringElementsAttr,
                     SparseElementsAttr, SplatElementsAttr, DictionaryAttr, DistinctAttr,
                     FlatSymbolRefAttr, SymbolRefAttr, FloatAttr, IntegerAttr, IntegerSetAttr,
                     LocationAttr, FileLineColLoc, FusedLoc, NameLoc, OpaqueAttr, StridedLayoutAttr,
                     StringAttr, TypeAttr, TypedAttr, UnitAttr);
    addDialectClasses(*made);
    return made;
  }();
  auto found = table->find(name);
  return found == table->end() ? nullptr : &found->second;
}

} // namespace keel::define
