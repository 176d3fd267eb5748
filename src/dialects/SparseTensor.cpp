#include "dialects/Bindings.h"
#include "dialects/Support.h"
#include "platform/CrashGuard.h"

#include "mlir/Dialect/SparseTensor/IR/SparseTensor.h"

namespace keel {

using Encoding = mlir::sparse_tensor::SparseTensorEncodingAttr;
using LevelProperty = mlir::sparse_tensor::LevelPropNonDefault;
using mlir::sparse_tensor::LevelFormat;
using mlir::sparse_tensor::LevelType;

KEEL_PYTHON_NAME(Encoding, "mlir._mlir_libs._mlir.sparse_tensor.EncodingAttr");

static LevelType levelType(uint64_t bits) {
  if (!LevelType::isValidLvlBits(bits) || LevelType(bits).isa<LevelFormat::Undef>())
    throwValueError("{0} is not a level type: it needs one format, and properties that fit it",
                    bits);
  return LevelType(bits);
}

static uint64_t buildLevelType(LevelFormat format, const std::vector<LevelProperty> &properties,
                               uint64_t n, uint64_t m) {
  if (!llvm::isUInt<8>(n) || !llvm::isUInt<8>(m))
    throwValueError("n and m must be below 256, not {0} and {1}", n, m);
  uint64_t bits = llvm::to_underlying(format) | mlir::sparse_tensor::nToBits(n) |
                  mlir::sparse_tensor::mToBits(m);
  for (LevelProperty property : properties)
    bits |= llvm::to_underlying(property);
  return static_cast<uint64_t>(levelType(bits));
}

static bool isNumber(mlir::Attribute attribute) {
  return llvm::isa<mlir::IntegerAttr, mlir::FloatAttr>(attribute) ||
         attribute.getAbstractAttribute().getName() == "complex.number";
}

static Encoding getEncoding(const std::vector<uint64_t> &levelBits,
                            std::optional<mlir::AffineMap> dimToLevel,
                            std::optional<mlir::AffineMap> levelToDim, unsigned positionWidth,
                            unsigned coordinateWidth, std::optional<mlir::Attribute> explicitValue,
                            std::optional<mlir::Attribute> implicitValue, DefaultContext given) {
  Context &context = *given;
  auto ownOrNull = [&]<typename T>(std::optional<T> object, const char *argument) {
    return object ? context.own(*object, argument) : T();
  };
  auto levels = llvm::map_to_vector(levelBits, levelType);
  mlir::AffineMap forward = ownOrNull(dimToLevel, "dim_to_lvl");
  mlir::AffineMap backward = ownOrNull(levelToDim, "lvl_to_dim");
  auto numberOrNull = [&](std::optional<mlir::Attribute> value, const char *argument) {
    if (value && !isNumber(*value))
      throwValueError("{0} must be an integer, float or complex number, not {1}", argument, *value);
    return ownOrNull(value, argument);
  };
  mlir::Attribute stored = numberOrNull(explicitValue, "explicit_val");
  mlir::Attribute omitted = numberOrNull(implicitValue, "implicit_val");
  mlir::MLIRContext *loaded = contextFor<Encoding>(context);
  Boundary call(context);
  Encoding encoding;
  bool isValid = call.run([&] {
    encoding =
        Encoding::getChecked([&] { return call.emitError(); }, loaded, llvm::ArrayRef(levels),
                             forward, backward, positionWidth, coordinateWidth, stored, omitted);
    return encoding != nullptr;
  });
  // MLIR inverts the map before it checks that it can.
  if (call.crash())
    throwValueError("dim_to_lvl is neither a permutation nor a blocking of the dimensions");
  call.finish(isValid, "Invalid attribute");
  return withinNestingLimit(encoding);
}

/// The n and m of the last level, or zeros if it is not structured.
static std::pair<uint64_t, uint64_t> structure(Encoding encoding) {
  LevelType last = encoding.getLvlTypes().back();
  if (!last.isa<LevelFormat::NOutOfM>())
    return {0, 0};
  return {last.getN(), last.getM()};
}

void bindSparseTensor(nb::module_ &module) {
  nb::enum_<LevelFormat>(module, "LevelFormat", nb::is_arithmetic(), nb::is_flag())
      .value("dense", LevelFormat::Dense)
      .value("batch", LevelFormat::Batch)
      .value("n_out_of_m", LevelFormat::NOutOfM)
      .value("compressed", LevelFormat::Compressed)
      .value("singleton", LevelFormat::Singleton)
      .value("loose_compressed", LevelFormat::LooseCompressed);
  nb::enum_<LevelProperty>(module, "LevelProperty")
      .value("non_ordered", LevelProperty::Nonordered)
      .value("non_unique", LevelProperty::Nonunique)
      .value("soa", LevelProperty::SoA);

  createSubclass<Encoding>(module, "EncodingAttr", {.doc = "How a sparse tensor is stored."})
      .staticMethod("get", getEncoding, nb::arg("lvl_types"), nb::arg("dim_to_lvl").none(),
                    nb::arg("lvl_to_dim").none(), nb::arg("pos_width"), nb::arg("crd_width"),
                    nb::arg("explicit_val") = nb::none(), nb::arg("implicit_val") = nb::none(),
                    contextArg())
      .staticMethod("build_level_type", buildLevelType, nb::arg("lvl_fmt"),
                    nb::arg("properties") = std::vector<LevelProperty>(), nb::arg("n") = 0,
                    nb::arg("m") = 0, "The number that stands for a level in `lvl_types`.")
      .property("lvl_types",
                [](Encoding self) {
                  return llvm::map_to_vector(self.getLvlTypes(),
                                             [](LevelType level) { return uint64_t(level); });
                })
      .property("lvl_formats_enum",
                [](Encoding self) {
                  return llvm::map_to_vector(self.getLvlTypes(),
                                             [](LevelType level) { return level.getLvlFmt(); });
                })
      .property("dim_to_lvl", [](Encoding self) { return std::optional(self.getDimToLvl()); })
      .property("lvl_to_dim", [](Encoding self) { return std::optional(self.getLvlToDim()); })
      .property("pos_width", [](Encoding self) { return self.getPosWidth(); })
      .property("crd_width", [](Encoding self) { return self.getCrdWidth(); })
      .property("explicit_val", [](Encoding self) { return std::optional(self.getExplicitVal()); })
      .property("implicit_val", [](Encoding self) { return std::optional(self.getImplicitVal()); })
      .property("structured_n", [](Encoding self) { return structure(self).first; })
      .property("structured_m", [](Encoding self) { return structure(self).second; });
}

} // namespace keel
