#include "dialects/LinalgDimensions.h"

#include "context/Boundary.h"
#include "context/Verify.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace mlir::linalg;
using namespace nanobind::literals;

namespace keel {
namespace {

/// The result of an analysis, and the context in which its parts become attributes.
template <typename Dimensions>
struct Inferred {
  Dimensions dimensions;
  nb::object contextObject;
  MLIRContext *context;
};

template <typename Dimensions>
std::optional<Inferred<Dimensions>> inferred(FailureOr<Dimensions> result, MLIRContext *context) {
  if (failed(result))
    return std::nullopt;
  return Inferred<Dimensions>{*result, nb::borrow(Context::of(context).object()), context};
}

template <typename Dimensions, typename Number>
auto arrayGetter(SmallVector<Number, 2> Dimensions::*field) {
  return [field](const Inferred<Dimensions> &self) {
    constexpr bool isLoop = std::is_unsigned_v<Number>;
    using Element = std::conditional_t<isLoop, int32_t, int64_t>;
    using Result = std::conditional_t<isLoop, Annotated<"mlir.ir.DenseI32ArrayAttr">,
                                      Annotated<"mlir.ir.DenseI64ArrayAttr">>;
    return Result{wrap(mlir::detail::DenseArrayAttrImpl<Element>::get(
        self.context, llvm::to_vector_of<Element>(self.dimensions.*field)))};
  };
}

bool areMapsOfTwoInputsAndAnOutput(ArrayRef<AffineMap> maps) {
  if (maps.size() != 3)
    return false;
  Context::of(maps[0].getContext()).ownAll(maps, "indexing_maps");
  return llvm::all_equal({maps[0].getNumDims(), maps[1].getNumDims(), maps[2].getNumDims()});
}

void bindContractions(nb::module_ &module) {
  using Dimensions = ContractionDimensions;
  nb::class_<Inferred<Dimensions>>(module, "ContractionDimensions",
                                   "The loops of a contraction, by their role in a batched matmul.")
      .def_prop_ro("batch", arrayGetter(&Dimensions::batch))
      .def_prop_ro("m", arrayGetter(&Dimensions::m))
      .def_prop_ro("n", arrayGetter(&Dimensions::n))
      .def_prop_ro("k", arrayGetter(&Dimensions::k));

  module.def(
      "isa_contraction_op",
      [](const OpRef &op) { return isaContractionOpInterface(verifiedStructuredOp(op)); }, "op"_a,
      "Whether the op is a contraction, named or generic.");
  module.def(
      "infer_contraction_dimensions",
      [](const OpRef &ref) {
        LinalgOp op = verifiedStructuredOp(ref);
        return op ? inferred(inferContractionDims(op), op.getContext()) : std::nullopt;
      },
      "op"_a, "Sorts the loops of a structured op with two inputs and one output, or gives None.");
  module.def(
      "infer_contraction_dimensions_from_maps",
      [](const SmallVector<AffineMap> &maps) -> std::optional<Inferred<Dimensions>> {
        if (!areMapsOfTwoInputsAndAnOutput(maps))
          return std::nullopt;
        return inferred(inferContractionDims(maps), maps[0].getContext());
      },
      "indexing_maps"_a, "Sorts loops by the maps of two inputs and one output, or gives None.");
}

/// MLIR analyses only ops, so this gives it a linalg.generic that has the maps and no body.
std::optional<Inferred<ConvolutionDimensions>>
inferConvolutionFromMaps(const SmallVector<AffineMap> &maps) {
  if (!areMapsOfTwoInputsAndAnOutput(maps) || !maps[2].isProjectedPermutation() ||
      llvm::any_of(maps, [](AffineMap map) { return map.getNumSymbols() != 0; }))
    return std::nullopt;
  Context &context = Context::of(maps[0].getContext());
  OperationName name = context.operationName(GenericOp::getOperationName());
  if (!name.isRegistered())
    throwValueError("this context does not have the linalg dialect");

  OpBuilder builder(context.get());
  Block operands;
  for (AffineMap map : maps) {
    SmallVector<int64_t> shape(map.getNumResults(), ShapedType::kDynamic);
    operands.addArgument(MemRefType::get(shape, builder.getF32Type()), builder.getUnknownLoc());
  }
  SmallVector<utils::IteratorType> iterators;
  for (unsigned loop = 0; loop < maps[2].getNumDims(); ++loop)
    iterators.push_back(maps[2].isFunctionOfDim(loop) ? utils::IteratorType::parallel
                                                      : utils::IteratorType::reduction);
  OwningOpRef<GenericOp> op =
      GenericOp::create(builder, builder.getUnknownLoc(), operands.getArguments().drop_back(),
                        operands.getArguments().take_back(), maps, iterators);
  FailureOr<ConvolutionDimensions> found = failure();
  if (!Boundary(context).run([&] { found = inferConvolutionDims(*op); }))
    return std::nullopt;
  return inferred(found, context.get());
}

void bindConvolutions(nb::module_ &module) {
  using Dimensions = ConvolutionDimensions;
  nb::class_<Inferred<Dimensions>>(module, "ConvolutionDimensions",
                                   "The loops of a convolution by role, and its steps.")
      .def_prop_ro("batch", arrayGetter(&Dimensions::batch))
      .def_prop_ro("output_image", arrayGetter(&Dimensions::outputImage))
      .def_prop_ro("output_channel", arrayGetter(&Dimensions::outputChannel))
      .def_prop_ro("filter_loop", arrayGetter(&Dimensions::filterLoop))
      .def_prop_ro("input_channel", arrayGetter(&Dimensions::inputChannel))
      .def_prop_ro("depth", arrayGetter(&Dimensions::depth))
      .def_prop_ro("strides", arrayGetter(&Dimensions::strides))
      .def_prop_ro("dilations", arrayGetter(&Dimensions::dilations));

  module.def(
      "isa_convolution_op",
      [](const OpRef &ref) {
        LinalgOp op = verifiedStructuredOp(ref);
        return op && isaConvolutionOpInterface(op);
      },
      "op"_a, "Whether the op is a convolution or a pooling, named or generic.");
  module.def(
      "infer_convolution_dimensions",
      [](const OpRef &ref) {
        LinalgOp op = verifiedStructuredOp(ref);
        return op ? inferred(inferConvolutionDims(op), op.getContext()) : std::nullopt;
      },
      "op"_a, "Sorts the loops of a convolution or a pooling, or gives None.");
  module.def("infer_convolution_dimensions_from_maps", inferConvolutionFromMaps, "indexing_maps"_a,
             "Sorts loops by the maps of an input, a filter and an output, or gives None.");
}

} // namespace

LinalgOp verifiedStructuredOp(const OpRef &op) {
  if (!isa<LinalgOp>(op.get()))
    return nullptr;
  verifyOrThrow(op);
  return cast<LinalgOp>(op.get());
}

void bindLinalgDimensions(nb::module_ &module) {
  bindContractions(module);
  bindConvolutions(module);
}

} // namespace keel
