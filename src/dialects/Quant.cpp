#include "builtin/Concrete.h"
#include "dialects/Bindings.h"
#include "dialects/Support.h"

#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/IR/TypeUtilities.h"

namespace keel {

using mlir::Type;
using mlir::quant::QuantizedType;
using Any = mlir::quant::AnyQuantizedType;
using Calibrated = mlir::quant::CalibratedQuantizedType;
using PerAxis = mlir::quant::UniformQuantizedPerAxisType;
using SubChannel = mlir::quant::UniformQuantizedSubChannelType;
using Table = Concrete<mlir::DenseElementsAttr, "DenseElementsAttr">;
using Uniform = mlir::quant::UniformQuantizedType;

KEEL_PYTHON_NAME(Any, "mlir._mlir_libs._mlir.quant.AnyQuantizedType");
KEEL_PYTHON_NAME(Calibrated, "mlir._mlir_libs._mlir.quant.CalibratedQuantizedType");
KEEL_PYTHON_NAME(PerAxis, "mlir._mlir_libs._mlir.quant.UniformQuantizedPerAxisType");
KEEL_PYTHON_NAME(SubChannel, "mlir._mlir_libs._mlir.quant.UniformQuantizedSubChannelType");
KEEL_PYTHON_NAME(Uniform, "mlir._mlir_libs._mlir.quant.UniformQuantizedType");

/// `to` if `candidate` is `from`, or a tensor or vector of `to` if it is one of `from`. MLIR's own
/// casts skip the check on a container's elements, and one returns the container unchanged.
static Type replaceElement(Type candidate, Type from, Type to) {
  if (!from || !to)
    throwTypeError("the quantized type lacks the storage or expressed type for this cast");
  if (candidate == from)
    return to;
  auto shaped = llvm::dyn_cast<mlir::ShapedType>(candidate);
  if (!llvm::isa<mlir::TensorType, mlir::VectorType>(candidate) || shaped.getElementType() != from)
    throwTypeError("{0} is neither {1} nor a tensor or vector of it", candidate, from);
  if (llvm::isa<mlir::VectorType>(shaped) && !mlir::VectorType::isValidElementType(to))
    throwTypeError("a vector cannot hold {0}", to);
  return shaped.clone(to);
}

static QuantizedType quantizedElement(Type type) {
  auto element = llvm::dyn_cast<QuantizedType>(mlir::getElementTypeOrSelf(type));
  if (!element)
    throwTypeError("{0} is neither a quantized type nor a tensor or vector of one", type);
  return element;
}

static unsigned checkWidth(unsigned width) {
  if (width == 0 || width > 64)
    throwValueError("integral_width must be from 1 to 64, not {0}", width);
  return width;
}

static void bindCasts(Class &cls) {
  cls.method(
         "cast_from_storage_type",
         [](QuantizedType self, Type candidate) {
           return replaceElement(candidate, self.getStorageType(), self);
         },
         nb::arg("candidate"))
      .method(
          "cast_from_expressed_type",
          [](QuantizedType self, Type candidate) {
            return replaceElement(candidate, self.getExpressedType(), self);
          },
          nb::arg("candidate"))
      .method(
          "cast_expressed_to_storage_type",
          [](QuantizedType self, Type candidate) {
            return replaceElement(candidate, self.getExpressedType(), self.getStorageType());
          },
          nb::arg("candidate"))
      .staticMethod(
          "cast_to_storage_type",
          [](Type type) {
            QuantizedType element = quantizedElement(type);
            return replaceElement(type, element, element.getStorageType());
          },
          nb::arg("type"))
      .staticMethod(
          "cast_to_expressed_type",
          [](Type type) {
            QuantizedType element = quantizedElement(type);
            return replaceElement(type, element, element.getExpressedType());
          },
          nb::arg("type"));
}

static Class createQuantizedType(nb::module_ &module) {
  Class cls = createSubclass<QuantizedType>(
      module, "QuantizedType", {.doc = "Real numbers stored as integers.", .downcast = false});
  cls.set("FLAG_SIGNED", nb::int_(unsigned(mlir::quant::QuantizationFlags::Signed)))
      .staticMethod(
          "default_minimum_for_integer",
          [](bool isSigned, unsigned width) {
            return QuantizedType::getDefaultMinimumForInteger(isSigned, checkWidth(width));
          },
          nb::arg("is_signed"), nb::arg("integral_width"))
      .staticMethod(
          "default_maximum_for_integer",
          [](bool isSigned, unsigned width) -> uint64_t {
            return QuantizedType::getDefaultMaximumForInteger(isSigned, checkWidth(width));
          },
          nb::arg("is_signed"), nb::arg("integral_width"))
      .property("flags", [](QuantizedType self) { return self.getFlags(); })
      .property("is_signed", [](QuantizedType self) { return self.isSigned(); })
      .property("expressed_type",
                [](QuantizedType self) { return std::optional(self.getExpressedType()); })
      .property("storage_type",
                [](QuantizedType self) { return std::optional(self.getStorageType()); })
      .property("storage_type_min", [](QuantizedType self) { return self.getStorageTypeMin(); })
      .property("storage_type_max", [](QuantizedType self) { return self.getStorageTypeMax(); })
      .property("storage_type_integral_width",
                [](QuantizedType self) {
                  if (!self.getStorageType())
                    throwValueError("{0} has no storage type", Type(self));
                  return self.getStorageTypeIntegralWidth();
                })
      .property("quantized_element_type", [](QuantizedType self) -> Type { return self; })
      .method(
          "is_compatible_expressed_type",
          [](QuantizedType self, Type candidate) {
            return self.isCompatibleExpressedType(candidate);
          },
          nb::arg("candidate"));
  bindCasts(cls);
  return cls;
}

/// A T whose parameters are its flags, its two types and then `rest`.
template <typename T, typename... Rest>
static T getQuantized(DefaultContext given, unsigned flags, Type storage, Type expressed,
                      Rest... rest) {
  Context &context = given.orThatOf(storage.getContext());
  context.own(storage, "storage_type");
  context.own(expressed, "expressed_type");
  return buildDialectObject<T>(context, [&](auto emitError) {
    return T::getChecked(emitError, flags, storage, expressed, rest...);
  });
}

static Any getAny(unsigned flags, Type storage, Type expressed, int64_t min, int64_t max,
                  DefaultContext context) {
  return getQuantized<Any>(context, flags, storage, expressed, min, max);
}

static Uniform getUniform(unsigned flags, Type storage, Type expressed, double scale,
                          int64_t zeroPoint, int64_t min, int64_t max, DefaultContext context) {
  return getQuantized<Uniform>(context, flags, storage, expressed, scale, zeroPoint, min, max);
}

static PerAxis getPerAxis(unsigned flags, Type storage, Type expressed,
                          const std::vector<double> &scales, const std::vector<int64_t> &zeroPoints,
                          int32_t dimension, int64_t min, int64_t max, DefaultContext context) {
  if (scales.empty() || scales.size() != zeroPoints.size())
    throwValueError("scales and zero_points must be equally many and not empty, not {0} and {1}",
                    scales.size(), zeroPoints.size());
  return getQuantized<PerAxis>(context, flags, storage, expressed, llvm::ArrayRef(scales),
                               llvm::ArrayRef(zeroPoints), dimension, min, max);
}

static mlir::DenseElementsAttr parameterTable(Type storage, mlir::Attribute attribute,
                                              const char *argument) {
  Context::of(storage.getContext()).own(attribute, argument);
  auto table = llvm::dyn_cast<mlir::DenseIntOrFPElementsAttr>(attribute);
  if (!table || table.empty() || table.getType().getRank() == 0)
    throwValueError("{0} must be dense elements with at least one axis and one number, not {1}",
                    argument, attribute);
  return table;
}

static SubChannel getSubChannel(unsigned flags, Type storage, Type expressed,
                                mlir::Attribute scales, mlir::Attribute zeroPoints,
                                const std::vector<int32_t> &dimensions,
                                const std::vector<int64_t> &blockSizes, int64_t min, int64_t max,
                                DefaultContext context) {
  return getQuantized<SubChannel>(context, flags, storage, expressed,
                                  parameterTable(storage, scales, "scales"),
                                  parameterTable(storage, zeroPoints, "zero_points"),
                                  llvm::ArrayRef(dimensions), llvm::ArrayRef(blockSizes), min, max);
}

static Calibrated getCalibrated(Type expressed, double min, double max, DefaultContext given) {
  Context &context = given.orThatOf(expressed.getContext());
  context.own(expressed, "expressed_type");
  return buildDialectObject<Calibrated>(context, [&](auto emitError) {
    return Calibrated::getChecked(emitError, expressed, min, max);
  });
}

void bindQuant(nb::module_ &module) {
  PyTypeObject *base = createQuantizedType(module).pointer();
  nb::arg flags("flags"), storage("storage_type"), expressed("expressed_type"),
      min("storage_type_min"), max("storage_type_max");

  createSubclass<Any>(module, "AnyQuantizedType",
                      {.doc = "A quantized type whose mapping is left open.", .base = base})
      .staticMethod("get", getAny, flags, storage, expressed, min, max, contextArg());

  createSubclass<Uniform>(module, "UniformQuantizedType",
                          {.doc = "One scale and zero point for a whole tensor.", .base = base})
      .staticMethod("get", getUniform, flags, storage, expressed, nb::arg("scale"),
                    nb::arg("zero_point"), min, max, contextArg())
      .property("scale", [](Uniform self) { return self.getScale(); })
      .property("zero_point", [](Uniform self) { return self.getZeroPoint(); })
      .property("is_fixed_point", [](Uniform self) { return self.isFixedPoint(); });

  createSubclass<PerAxis>(module, "UniformQuantizedPerAxisType",
                          {.doc = "A scale and zero point for each slice.", .base = base})
      .staticMethod("get", getPerAxis, flags, storage, expressed, nb::arg("scales"),
                    nb::arg("zero_points"), nb::arg("quantized_dimension"), min, max, contextArg())
      .property("scales", [](PerAxis self) { return self.getScales().vec(); })
      .property("zero_points", [](PerAxis self) { return self.getZeroPoints().vec(); })
      .property("quantized_dimension", [](PerAxis self) { return self.getQuantizedDimension(); })
      .property("is_fixed_point", [](PerAxis self) { return self.isFixedPoint(); });

  createSubclass<SubChannel>(module, "UniformQuantizedSubChannelType",
                             {.doc = "A scale and zero point for each block.", .base = base})
      .staticMethod("get", getSubChannel, flags, storage, expressed, nb::arg("scales"),
                    nb::arg("zero_points"), nb::arg("quantized_dimensions"), nb::arg("block_sizes"),
                    min, max, contextArg())
      .property("scales", [](SubChannel self) -> Table { return self.getScales(); })
      .property("zero_points", [](SubChannel self) -> Table { return self.getZeroPoints(); })
      .property("quantized_dimensions",
                [](SubChannel self) { return self.getQuantizedDimensions().vec(); })
      .property("block_sizes", [](SubChannel self) { return self.getBlockSizes().vec(); });

  createSubclass<Calibrated>(module, "CalibratedQuantizedType",
                             {.doc = "The range that a value was seen to have.", .base = base})
      .staticMethod("get", getCalibrated, expressed, nb::arg("min"), nb::arg("max"), contextArg())
      .property("min", [](Calibrated self) { return self.getMin(); })
      .property("max", [](Calibrated self) { return self.getMax(); });
}

} // namespace keel
