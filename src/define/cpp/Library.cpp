#include "define/cpp/Tables.h"

#include "mlir/Dialect/Traits.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace keel::define {
namespace {

constexpr int64_t maxRepeats = 1 << 22;

#define KEEL_METHOD(Class, name) table.add(#name, [](Class self) { return self.name(); })

/// A call is undefined unless `condition` holds.
Datum onlyIf(bool condition, function_ref<Datum()> call) { return condition ? call() : Datum(); }

/// Nothing unless all the items are of that kind.
template <typename T>
std::optional<SmallVector<T>> allAs(const List &items) {
  SmallVector<T> converted;
  for (const Datum &item : items) {
    if (!item.as<T>())
      return std::nullopt;
    converted.push_back(*item.as<T>());
  }
  return converted;
}

void addTypeQueries(FunctionTable &table) {
  KEEL_METHOD(Type, isBF16), KEEL_METHOD(Type, isF16), KEEL_METHOD(Type, isTF32);
  KEEL_METHOD(Type, isF32), KEEL_METHOD(Type, isF64), KEEL_METHOD(Type, isF80);
  KEEL_METHOD(Type, isF128), KEEL_METHOD(Type, isFloat), KEEL_METHOD(Type, isIndex);
  KEEL_METHOD(Type, isInteger), KEEL_METHOD(Type, isSignlessInteger);
  KEEL_METHOD(Type, isSignedInteger), KEEL_METHOD(Type, isUnsignedInteger);
  KEEL_METHOD(Type, isSignlessIntOrIndex), KEEL_METHOD(Type, isSignlessIntOrIndexOrFloat);
  KEEL_METHOD(Type, isSignlessIntOrFloat), KEEL_METHOD(Type, isIntOrIndex);
  KEEL_METHOD(Type, isIntOrFloat), KEEL_METHOD(Type, isIntOrIndexOrFloat);
  KEEL_METHOD(Type, getContext), KEEL_METHOD(Attribute, getContext);
  table.add("isInteger", [](Type self, int64_t width) { return self.isInteger(width); });
  table.add("isSignlessInteger", [](Type self, int64_t n) { return self.isSignlessInteger(n); });
  table.add("isSignedInteger", [](Type self, int64_t n) { return self.isSignedInteger(n); });
  table.add("isUnsignedInteger", [](Type self, int64_t n) { return self.isUnsignedInteger(n); });
  auto widthOf = [](Type self) {
    return onlyIf(self.isIntOrFloat(), [&] { return self.getIntOrFloatBitWidth(); });
  };
  table.add("getIntOrFloatBitWidth", widthOf);
  table.add("getWidth", widthOf);
  table.add("getElementTypeBitWidth",
            [=](ShapedType self) { return widthOf(self.getElementType()); });
  table.add("getTypeID", [](Type self) {
    return reinterpret_cast<intptr_t>(self.getTypeID().getAsOpaquePointer());
  });
  KEEL_METHOD(IntegerType, isSignless), KEEL_METHOD(IntegerType, isSigned);
  KEEL_METHOD(IntegerType, isUnsigned), KEEL_METHOD(ComplexType, getElementType);
  KEEL_METHOD(FunctionType, getInputs), KEEL_METHOD(FunctionType, getResults);
  KEEL_METHOD(FunctionType, getNumInputs), KEEL_METHOD(FunctionType, getNumResults);
  KEEL_METHOD(TupleType, getTypes);
  table.add("getFlattenedTypes", [](TupleType self) { return getFlattenedTypes(self); });
  table.add("isOpaqueTypeWithName",
            [](Type self, const std::string &dialect, const std::string &name) {
              return isOpaqueTypeWithName(self, dialect, name);
            });
}

void addShapeQueries(FunctionTable &table) {
  KEEL_METHOD(ShapedType, getElementType), KEEL_METHOD(ShapedType, hasRank);
  KEEL_METHOD(ShapedType, hasStaticShape), KEEL_METHOD(VectorType, getScalableDims);
  KEEL_METHOD(VectorType, isScalable), KEEL_METHOD(VectorType, allDimsScalable);
  KEEL_METHOD(MemRefType, isStrided), KEEL_METHOD(BaseMemRefType, getMemorySpace);
  KEEL_METHOD(RankedTensorType, getEncoding);
  table.add("getRank",
            [](ShapedType self) { return onlyIf(self.hasRank(), [&] { return self.getRank(); }); });
  table.add("getShape", [](ShapedType self) {
    return onlyIf(self.hasRank(), [&] { return self.getShape(); });
  });
  table.add("getNumElements", [](ShapedType self) {
    return onlyIf(self.hasStaticShape(), [&] { return self.getNumElements(); });
  });
  auto sizeOf = [](ShapedType self, int64_t index) {
    return onlyIf(self.hasRank() && index >= 0 && index < self.getRank(),
                  [&] { return self.getDimSize(index); });
  };
  table.add("getDimSize", sizeOf);
  table.add("isDynamicDim", [=](ShapedType self, int64_t index) {
    Datum size = sizeOf(self, index);
    return onlyIf(size.is<int64_t>(), [&] { return size.equals(ShapedType::kDynamic); });
  });
  table.add("isDynamic", [](int64_t size) { return ShapedType::isDynamic(size); });
  table.add("getElementTypeOrSelf", [](Type self) { return getElementTypeOrSelf(self); });
  table.add("getElementTypeOrSelf", [](Value self) { return getElementTypeOrSelf(self); });
  table.add("getElementTypeOrSelf",
            [](TypedAttr self) { return getElementTypeOrSelf(self.getType()); });
  table.add("getBroadcastedType",
            [](Type left, Type right) { return OpTrait::util::getBroadcastedType(left, right); });
}

void addAttributeQueries(FunctionTable &table) {
  KEEL_METHOD(TypedAttr, getType), KEEL_METHOD(TypeAttr, getValue);
  KEEL_METHOD(StringAttr, getValue), KEEL_METHOD(ArrayAttr, getValue);
  KEEL_METHOD(IntegerAttr, getValue), KEEL_METHOD(FlatSymbolRefAttr, getValue);
  KEEL_METHOD(FloatAttr, getValueAsDouble), KEEL_METHOD(StringAttr, size);
  KEEL_METHOD(StringAttr, empty), KEEL_METHOD(DenseArrayAttr, size);
  KEEL_METHOD(DictionaryAttr, size), KEEL_METHOD(ElementsAttr, size);
  KEEL_METHOD(ElementsAttr, getNumElements), KEEL_METHOD(ElementsAttr, isSplat);
  KEEL_METHOD(ElementsAttr, getElementType);
  table.add("getValue", [](FloatAttr self) { return self.getValueAsDouble(); });
  table.add("convertToDouble", [](double self) { return self; });
  auto signedValue = [](const APInt &self) {
    return onlyIf(self.isSignedIntN(64), [&] { return self.getSExtValue(); });
  };
  auto unsignedValue = [](const APInt &self) {
    return onlyIf(self.isIntN(64), [&] { return self.getZExtValue(); });
  };
  table.add("getSExtValue", signedValue);
  table.add("getZExtValue", unsignedValue);
  for (StringRef name : {"getInt", "getSInt"})
    table.add(name, [=](IntegerAttr self) { return signedValue(self.getValue()); });
  table.add("getUInt", [=](IntegerAttr self) { return unsignedValue(self.getValue()); });
  KEEL_METHOD(const APInt &, isNegative), KEEL_METHOD(const APInt &, isNonNegative);
  KEEL_METHOD(const APInt &, isStrictlyPositive), KEEL_METHOD(const APInt &, isPowerOf2);
  KEEL_METHOD(const APInt &, isZero), KEEL_METHOD(const APInt &, isOne);
  KEEL_METHOD(const APInt &, getBitWidth);
  table.add("isNegative", [](double self) { return std::signbit(self); });
  table.add("isZero", [](double self) { return self == 0; });
  table.add("APInt", [](int64_t width, int64_t value) {
    return onlyIf(width > 0 && width <= IntegerType::kMaxWidth,
                  [&] { return APInt(width, value, /*isSigned=*/true, /*implicitTrunc=*/true); });
  });
  for (StringRef name : {"isPowerOf2_32", "isPowerOf2_64"})
    table.add(name, [](int64_t self) { return llvm::isPowerOf2_64(self); });
  table.add("bitEnumContainsAny", [](int64_t bits, int64_t bit) { return (bits & bit) != 0; });
  table.add("bitEnumContainsAll", [](int64_t bits, int64_t bit) { return (bits & bit) == bit; });
}

void addOpQueries(FunctionTable &table) {
  KEEL_METHOD(Value, getType), KEEL_METHOD(Value, getDefiningOp), KEEL_METHOD(Value, hasOneUse);
  KEEL_METHOD(Value, use_empty);
  for (StringRef name : {"getType", "getTypes"})
    table.add(name, [](const List &self) {
      auto values = allAs<Value>(self);
      return onlyIf(values.has_value(), [&] { return Datum(ValueRange(*values).getTypes()); });
    });
  table.add("getOperation", [](Operation *self) { return self; });
  table.add("getContext", [](Operation *self) { return self->getContext(); });
  table.add("getParentOp", [](Operation *self) { return self->getParentOp(); });
  table.add("getOperands", [](Operation *self) { return self->getOperands(); });
  table.add("getResults", [](Operation *self) { return self->getResults(); });
  table.add("getOperandTypes", [](Operation *self) { return self->getOperandTypes(); });
  table.add("getResultTypes", [](Operation *self) { return self->getResultTypes(); });
  table.add("getNumOperands", [](Operation *self) { return self->getNumOperands(); });
  table.add("getNumResults", [](Operation *self) { return self->getNumResults(); });
  table.add("getNumRegions", [](Operation *self) { return self->getNumRegions(); });
  table.add("getOperand", [](Operation *self, int64_t i) {
    return onlyIf(uint64_t(i) < self->getNumOperands(), [&] { return self->getOperand(i); });
  });
  table.add("getResult", [](Operation *self, int64_t i) {
    return onlyIf(uint64_t(i) < self->getNumResults(), [&] { return self->getResult(i); });
  });
  table.add("getAttr",
            [](Operation *self, const std::string &name) { return self->getAttr(name); });
  table.add("hasAttr",
            [](Operation *self, const std::string &name) { return self->hasAttr(name); });
  table.add("getNumArguments", [](Region *self) { return self->getNumArguments(); });
  table.add("getNumArguments", [](Block *self) { return self->getNumArguments(); });
  table.add("getArgumentTypes", [](Block *self) { return self->getArgumentTypes(); });
  table.add("hasOneBlock", [](Region *self) { return self->hasOneBlock(); });
}

void addRanges(FunctionTable &table) {
  KEEL_METHOD(const List &, size), KEEL_METHOD(const List &, empty);
  KEEL_METHOD(const std::string &, size), KEEL_METHOD(const std::string &, empty);
  for (StringRef name : {"asArrayRef", "begin", "getBlocks", "to_vector"})
    table.add(name, [](const List &self) { return self; });
  // A vector's constructor, whose count may come from a type of any size.
  table.add("repeat", [](int64_t count, const Datum &item) {
    return onlyIf(count >= 0 && count <= maxRepeats, [&] { return List(count, item); });
  });
  table.add("end", [](const List &) { return List(); });
  table.add("front", [](const List &self) { return self.empty() ? Datum() : self.front(); });
  table.add("back", [](const List &self) { return self.empty() ? Datum() : self.back(); });
  table.add("drop_front", [](const List &self) {
    return onlyIf(!self.empty(), [&] { return ArrayRef(self).drop_front(); });
  });
  table.add("drop_back", [](const List &self) {
    return onlyIf(!self.empty(), [&] { return ArrayRef(self).drop_back(); });
  });
  table.add("hasNItems", [](const List &self, int64_t n) { return std::ssize(self) == n; });
  table.add("hasNItemsOrMore", [](const List &self, int64_t n) { return std::ssize(self) >= n; });
  table.add("hasNItemsOrLess", [](const List &self, int64_t n) { return std::ssize(self) <= n; });
  table.add("hasSingleElement", [](const List &self) { return self.size() == 1; });
  for (StringRef name : {"eq", "equal", "equal_to"})
    table.add(name, [](const Datum &left, const Datum &right) { return left.equals(right); });
  table.add("is_contained", [](const List &self, const Datum &wanted) {
    return llvm::any_of(self, [&](const Datum &item) { return item.equals(wanted); });
  });
  table.add("all_equal", [](const List &self) {
    return llvm::all_of(self, [&](const Datum &item) { return item.equals(self.front()); });
  });
  table.add("is_sorted", [](const List &self) {
    if (auto integers = allAs<int64_t>(self))
      return llvm::is_sorted(*integers);
    auto reals = allAs<double>(self);
    return reals && llvm::is_sorted(*reals);
  });
  table.add("adjacent_find", [](const List &from, const List &) {
    return List(std::adjacent_find(from.begin(), from.end(), std::mem_fn(&Datum::equals)),
                from.end());
  });
  auto countIf = [](const List &self, const Lambda &test) {
    return llvm::count_if(self, [&](const Datum &item) { return test(item).isTrue(); });
  };
  table.add("count_if", countIf);
  table.add("all_of", [=](const List &self, const Lambda &test) {
    return countIf(self, test) == std::ssize(self);
  });
  table.add("any_of",
            [=](const List &self, const Lambda &test) { return countIf(self, test) > 0; });
  table.add("none_of",
            [=](const List &self, const Lambda &test) { return countIf(self, test) == 0; });
  table.add("map_range", [](const List &self, const Lambda &map) {
    return llvm::map_range(self, [&](const Datum &item) { return map(item); });
  });
  table.add("starts_with", [](const std::string &self, const std::string &part) {
    return self.starts_with(part);
  });
  table.add("ends_with",
            [](const std::string &self, const std::string &part) { return self.ends_with(part); });
}

Datum withElements(ShapedType self, Type element) {
  bool fits = isa<VectorType>(self)   ? VectorType::isValidElementType(element)
              : isa<TensorType>(self) ? TensorType::isValidElementType(element)
                                      : BaseMemRefType::isValidElementType(element);
  return onlyIf(fits, [&] { return self.clone(element); });
}

Datum makeInteger(MLIRContext *context, int64_t width,
                  IntegerType::SignednessSemantics sign = IntegerType::Signless) {
  return onlyIf(width >= 0 && width <= IntegerType::kMaxWidth,
                [&] { return IntegerType::get(context, width, sign); });
}

#define KEEL_BUILDER(name) table.add(#name, [](MLIRContext *self) { return Builder(self).name(); })

void addTypeBuilders(FunctionTable &table) {
  table.add("getContext", [](MLIRContext *self) { return self; });
  KEEL_BUILDER(getIndexType), KEEL_BUILDER(getNoneType), KEEL_BUILDER(getI1Type);
  KEEL_BUILDER(getI2Type), KEEL_BUILDER(getI4Type), KEEL_BUILDER(getI8Type);
  KEEL_BUILDER(getI16Type), KEEL_BUILDER(getI32Type), KEEL_BUILDER(getI64Type);
  KEEL_BUILDER(getBF16Type), KEEL_BUILDER(getF16Type), KEEL_BUILDER(getTF32Type);
  KEEL_BUILDER(getF32Type), KEEL_BUILDER(getF64Type), KEEL_BUILDER(getF80Type);
  KEEL_BUILDER(getF128Type);
  for (StringRef name : {"getIntegerType", "IntegerType::get"})
    table.add(name, [](MLIRContext *self, int64_t width) { return makeInteger(self, width); });
  table.add("getIntegerType", [](MLIRContext *self, int64_t width, int64_t isSigned) {
    return makeInteger(self, width, isSigned ? IntegerType::Signed : IntegerType::Unsigned);
  });
  table.add("ComplexType::get", [](Type element) {
    return onlyIf(element.isIntOrFloat(), [&] { return ComplexType::get(element); });
  });
  table.add("OpaqueType::get", [](StringAttr dialect, const std::string &text) {
    return OpaqueType::get(dialect, text);
  });
  table.add("VectorType::get", [](const List &shape, Type element) {
    auto sizes = allAs<int64_t>(shape);
    return onlyIf(sizes && llvm::all_of(*sizes, [](int64_t size) { return size > 0; }) &&
                      VectorType::isValidElementType(element),
                  [&] { return VectorType::get(*sizes, element); });
  });
  table.add("RankedTensorType::get", [](const List &shape, Type element) {
    auto sizes = allAs<int64_t>(shape);
    return onlyIf(
        sizes &&
            llvm::all_of(*sizes,
                         [](int64_t size) { return size >= 0 || ShapedType::isDynamic(size); }) &&
            TensorType::isValidElementType(element),
        [&] { return RankedTensorType::get(*sizes, element); });
  });
  table.add("clone", [](ShapedType self, Type element) { return withElements(self, element); });
  table.add("cloneWith", [](ShapedType self, const Datum &shape, Type element) {
    return onlyIf(shape.is<std::nullptr_t>() || shape.equals(List()),
                  [&] { return withElements(self, element); });
  });
  // Several dialects have a copy of this, and others take their formats from arith's.
  table.add("getI1SameShape", [](Type self) {
    Type bit = IntegerType::get(self.getContext(), 1);
    return isa<ShapedType>(self) ? withElements(cast<ShapedType>(self), bit) : Datum(bit);
  });
}

Datum makeNumber(Type type, const Datum &number) {
  if (isa<FloatType>(type) && number.as<double>())
    return FloatAttr::get(type, *number.as<double>());
  return onlyIf(type.isIntOrIndex() && number.as<int64_t>(),
                [&] { return IntegerAttr::get(type, *number.as<int64_t>()); });
}

template <typename Item, typename Stored, typename Result>
void addArrayBuilder(FunctionTable &table, StringRef name,
                     Result (Builder::*build)(ArrayRef<Stored>)) {
  table.add(name, [build](MLIRContext *self, const List &items) {
    auto converted = allAs<Item>(items);
    return onlyIf(converted.has_value(),
                  [&] { return (Builder(self).*build)(llvm::to_vector_of<Stored>(*converted)); });
  });
}

#define KEEL_ARRAY_BUILDER(Item, name) addArrayBuilder<Item>(table, #name, &Builder::name)

Datum makeElements(ShapedType type, const List &items) {
  List numbers;
  for (const Datum &item : items)
    numbers.push_back(makeNumber(type.getElementType(), item));
  auto values = allAs<Attribute>(numbers);
  return onlyIf(values && type.hasStaticShape() &&
                    (values->size() == 1 || std::ssize(*values) == type.getNumElements()),
                [&] { return DenseElementsAttr::get(type, *values); });
}

void addAttributeBuilders(FunctionTable &table) {
  KEEL_BUILDER(getUnitAttr);
  for (StringRef name : {"getBoolAttr", "BoolAttr::get"})
    table.add(name, [](MLIRContext *self, int64_t value) { return BoolAttr::get(self, value); });
  for (StringRef name : {"getStringAttr", "StringAttr::get"})
    table.add(name, [](MLIRContext *self, const std::string &text) {
      return StringAttr::get(self, text);
    });
  for (StringRef name : {"getIntegerAttr", "getFloatAttr"})
    table.add(name,
              [](MLIRContext *, Type type, const Datum &value) { return makeNumber(type, value); });
  for (StringRef name : {"IntegerAttr::get", "FloatAttr::get"})
    table.add(name, [](Type type, const Datum &value) { return makeNumber(type, value); });
  for (unsigned width : {8, 16, 32, 64})
    table.add(llvm::formatv("getI{0}IntegerAttr", width).str(),
              [=](MLIRContext *self, int64_t value) {
                return IntegerAttr::get(IntegerType::get(self, width), value);
              });
  table.add("getIndexAttr",
            [](MLIRContext *self, int64_t value) { return Builder(self).getIndexAttr(value); });
  table.add("getF32FloatAttr", [](MLIRContext *self, double value) {
    return FloatAttr::get(Float32Type::get(self), value);
  });
  table.add("getF64FloatAttr", [](MLIRContext *self, double value) {
    return FloatAttr::get(Float64Type::get(self), value);
  });
  table.add("TypeAttr::get", [](Type type) { return TypeAttr::get(type); });
  for (StringRef name : {"SymbolRefAttr::get", "FlatSymbolRefAttr::get"})
    table.add(name, [](MLIRContext *self, const std::string &text) {
      return SymbolRefAttr::get(self, text);
    });
  for (StringRef name : {"DenseElementsAttr::get", "DenseIntElementsAttr::get"})
    table.add(name, [](ShapedType type, const List &items) { return makeElements(type, items); });
  table.add("getDictionaryAttr", [](MLIRContext *self, const List &items) {
    return onlyIf(items.empty(), [&] { return DictionaryAttr::get(self); });
  });
  table.add("getAffineMapArrayAttr", [](MLIRContext *self, const List &items) {
    return onlyIf(items.empty(), [&] { return ArrayAttr::get(self, {}); });
  });
  table.add("getTypeArrayAttr", [](MLIRContext *self, const List &items) {
    auto types = allAs<Type>(items);
    return onlyIf(types.has_value(), [&] { return Builder(self).getTypeArrayAttr(*types); });
  });
  KEEL_ARRAY_BUILDER(Attribute, getArrayAttr), KEEL_ARRAY_BUILDER(std::string, getStrArrayAttr);
  KEEL_ARRAY_BUILDER(int64_t, getBoolArrayAttr), KEEL_ARRAY_BUILDER(int64_t, getIndexArrayAttr);
  KEEL_ARRAY_BUILDER(int64_t, getI32ArrayAttr), KEEL_ARRAY_BUILDER(int64_t, getI64ArrayAttr);
  KEEL_ARRAY_BUILDER(double, getF32ArrayAttr), KEEL_ARRAY_BUILDER(double, getF64ArrayAttr);
  KEEL_ARRAY_BUILDER(int64_t, getDenseBoolArrayAttr),
      KEEL_ARRAY_BUILDER(int64_t, getDenseI8ArrayAttr);
  KEEL_ARRAY_BUILDER(int64_t, getDenseI16ArrayAttr),
      KEEL_ARRAY_BUILDER(int64_t, getDenseI32ArrayAttr);
  KEEL_ARRAY_BUILDER(int64_t, getDenseI64ArrayAttr),
      KEEL_ARRAY_BUILDER(double, getDenseF32ArrayAttr);
  KEEL_ARRAY_BUILDER(double, getDenseF64ArrayAttr);
}

} // namespace

Function findFunction(StringRef name, size_t numArguments) {
  static const FunctionTable *table = [] {
    auto *made = new FunctionTable;
    for (auto add : {addTypeQueries, addShapeQueries, addAttributeQueries, addOpQueries, addRanges,
                     addTypeBuilders, addAttributeBuilders, addDialectFunctions})
      add(*made);
    return made;
  }();
  return table->find(name, numArguments);
}

} // namespace keel::define
