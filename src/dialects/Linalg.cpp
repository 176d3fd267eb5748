// Bodies, maps and checks for linalg's structured ops.

#include "dialects/Bindings.h"

#include "compat/LinalgRegionBuilders.h"
#include "context/Boundary.h"
#include "context/Verify.h"
#include "dialects/LinalgDimensions.h"
#include "ir/Handles.h"
#include "lifetime/EditSupport.h"
#include "lifetime/TreeLock.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::linalg;
using namespace nanobind::literals;

namespace keel {
namespace {

/// What is wrong with an op, if anything.
using Problem = std::optional<std::string>;

template <typename... Args>
Problem problem(const char *format, Args &&...args) {
  return llvm::formatv(format, std::forward<Args>(args)...).str();
}

/// Runs a region builder on a block of its own. Returns null if it refuses the types.
std::unique_ptr<Block> buildBody(Operation *op, LinalgDialect::RegionBuilderFunType build,
                                 TypeRange types, bool trusted = false) {
  auto body = std::make_unique<Block>();
  body->addArguments(types, SmallVector<Location>(types.size(), op->getLoc()));
  ImplicitLocOpBuilder builder(op->getLoc(), op->getContext());
  builder.setInsertionPointToEnd(body.get());
  Boundary call(Context::of(op->getContext()));
  auto emitError = [&] { return call.emitError(op->getLoc()); };
  auto fill = [&] {
    return build(builder, *body, op->getAttrDictionary().getValue(), emitError), true;
  };
  if (!(trusted ? fill() : call.run(fill)) || call.hasErrors() || body->empty() ||
      !isa<YieldOp>(body->back()))
    return nullptr;
  return body;
}

/// `trusted` says that the builder has accepted these types and attributes before.
Problem fillRegion(const OpRef &ref, bool trusted = false) {
  Operation *op = ref.get();
  auto *dialect = dyn_cast_if_present<LinalgDialect>(op->getDialect());
  auto build = dialect ? dialect->getRegionBuilder(op->getName().getStringRef()) : nullptr;
  if (!build || !isa<LinalgOp>(op) || !cast<LinalgOp>(op).getRegionBuilder())
    return problem("it is not a named linalg op");
  if (op->getNumRegions() != 1 || !op->getRegion(0).empty())
    return problem("it must have one region, and that must be empty");
  if (auto elementwise = dyn_cast<ElementwiseOp>(op); elementwise && !elementwise.getKindAttr())
    return problem("it has no kind");
  if (unsigned expected = expectedOperandCount(op); expected != op->getNumOperands())
    return problem("expected {0} input(s) and 1 output, got {1} operand(s) in all", expected - 1,
                   op->getNumOperands());

  SmallVector<Type> types = llvm::map_to_vector(op->getOperandTypes(), [](Type type) {
    return isa<BaseMemRefType, TensorType>(type) ? cast<ShapedType>(type).getElementType() : type;
  });
  // The builders make complex ops, but linalg does not depend on that dialect.
  if (llvm::any_of(types, llvm::IsaPred<ComplexType>)) {
    Context::of(ref).loadDialectOf("complex.add");
    if (!op->getContext()->getLoadedDialect("complex"))
      return problem("this context does not have the complex dialect");
  }
  auto twin = trusted ? nullptr : dialect->getRegionBuilder(checkedTwinOf(op));
  std::unique_ptr<Block> body;
  if (!castsComplexIntegers(types) && (!twin || buildBody(op, twin, types)))
    body = buildBody(op, build, types, trusted);
  if (!body)
    return problem("it is not defined for the element types ({0})",
                   llvm::join(llvm::map_range(types, printed<Type>), ", "));

  TreeLock::checkInside(ref.context(), ref.get());
  adoptBlocks({ref, 0}, nullptr, body.release());
  return std::nullopt;
}

/// The sizes that an op's operands give to its loops.
class LoopSizes {
public:
  LoopSizes(LinalgOp op, ArrayRef<std::string> names)
      : op(op), names(names), maps(op.getIndexingMapsArray()) {}

  /// Nothing if the maps do not even fit the ranks.
  Problem findMismatch() {
    if (!llvm::equal(maps, op->getOpOperands(), [&](AffineMap map, OpOperand &operand) {
          return map.getNumResults() == op.getShape(&operand).size();
        }))
      return std::nullopt;
    Problem found = forEachStaticAxis(&LoopSizes::bindLoop);
    return found ? found : forEachStaticAxis(&LoopSizes::checkBounds);
  }

private:
  struct Axis {
    size_t operand, position;
    int64_t size;
  };

  ArrayRef<int64_t> shapeOf(size_t operand) { return op.getShape(&op->getOpOperand(operand)); }

  Problem forEachStaticAxis(Problem (LoopSizes::*check)(Axis, AffineExpr)) {
    for (auto [operand, map] : llvm::enumerate(maps))
      for (auto [position, size] : llvm::enumerate(shapeOf(operand)))
        if (ShapedType::isStatic(size))
          if (Problem found = (this->*check)({operand, position, size}, map.getResult(position)))
            return found;
    return std::nullopt;
  }

  Problem bindLoop(Axis axis, AffineExpr index) {
    if (!isa<AffineDimExpr>(index))
      return std::nullopt;
    Axis first = loops.try_emplace(index, axis).first->second;
    if (first.size == axis.size)
      return std::nullopt;
    return problem("dimension {0} of {1} is {2}, but must equal dimension {3} of {4}, which is {5}",
                   axis.position, names[axis.operand], axis.size, first.position,
                   names[first.operand], first.size);
  }

  Problem checkBounds(Axis axis, AffineExpr index) {
    DenseMap<AffineExpr, AffineExpr> lastIteration;
    for (auto [loop, source] : loops) {
      if (source.size == 0)
        return std::nullopt;
      lastIteration[loop] = getAffineConstantExpr(source.size - 1, index.getContext());
    }
    auto last = dyn_cast<AffineConstantExpr>(index.replace(lastIteration));
    if (!last || last.getValue() < axis.size)
      return std::nullopt;
    return problem("dimension {0} of {1} is {2}, but index {3} is used", axis.position,
                   names[axis.operand], axis.size, last.getValue());
  }

  LinalgOp op;
  ArrayRef<std::string> names;
  SmallVector<AffineMap> maps;
  DenseMap<AffineExpr, Axis> loops;
};

/// What keeps MLIR from even working out the maps of `op`, whose operands are called `names`.
Problem findUnreadableMaps(LinalgOp op, ArrayRef<std::string> names) {
  for (auto [name, type] : llvm::zip_equal(names, op->getOperandTypes()))
    if (isa<UnrankedTensorType, UnrankedMemRefType>(type))
      return problem("{0} must have a rank, got {1}", name, type);
  Boundary call(Context::of(op.getContext()));
  auto maps = op->getAttrOfType<ArrayAttr>("indexing_maps");
  if (maps ? !llvm::all_of(maps, llvm::IsaPred<AffineMapAttr>) : isa<GenericOp>(op))
    return problem("indexing_maps must hold affine maps");
  if (failed(OpTrait::impl::verifyOperandSizeAttr(op, "operandSegmentSizes")) ||
      op.getNumDpsInits() == 0)
    return problem("it has no output");
  for (OpOperand &output : op.getDpsInitsMutable())
    if (!isa<RankedTensorType, MemRefType>(output.get().getType()))
      return problem("{0} must be a tensor or a memref, got {1}", names[output.getOperandNumber()],
                     output.get().getType());
  if (failed(op.verifyIndexingMapRequiredAttributes()))
    call.fail("Invalid strides or dilations");
  return std::nullopt;
}

/// Checks `op`, whose operands are called `names`, for what MLIR's verifier would crash on, or
/// would miss because one size of a loop is dynamic. What the verifier reports is left to it.
Problem check(const OpRef &ref, const SmallVector<std::string> &names) {
  auto op = dyn_cast<LinalgOp>(ref.get());
  if (!op || names.size() != op->getNumOperands())
    return problem("expected a structured op and a name for each operand");
  // Other ops check their own shapes, and their maps exist only once they have.
  if (!op->hasTrait<OpTrait::AttrSizedOperandSegments>())
    return std::nullopt;
  if (Problem found = findUnreadableMaps(op, names))
    return found;

  Problem mismatch = LoopSizes(op, names).findMismatch();
  Boundary ignored(Context::of(ref));
  bool goesUnnoticed = mismatch && isValid(ignored, ref);
  // The cached maps would outlive a change to the strides.
  op->removeDiscardableAttr(LinalgDialect::kMemoizedIndexingMapsAttrName);
  return goesUnnoticed ? mismatch : std::nullopt;
}

SmallVector<std::string> operandNames(Operation *op) {
  SmallVector<std::string> names;
  for (unsigned input = 0; input + 1 < op->getNumOperands(); ++input)
    names.push_back(llvm::formatv("ins[{0}]", input));
  names.emplace_back("outs[0]");
  return names;
}

/// The named ops that have passed check(). Name, types and attributes settle all that it looks at,
/// and it costs several times as much as building the op.
struct CheckedSignatures : Context::State {
  DenseSet<std::tuple<OperationName, Type, Attribute>> signatures;
};

Problem completeNamed(const OpRef &ref) {
  Operation *op = ref.get();
  if (op->getNumOperands() == 0)
    return problem("it has no output");
  auto &checked = Context::of(ref).state<CheckedSignatures>().signatures;
  std::tuple<OperationName, Type, Attribute> signature(
      op->getName(),
      FunctionType::get(op->getContext(), op->getOperandTypes(), op->getResultTypes()),
      op->getAttrDictionary());
  bool trusted = checked.contains(signature);
  if (Problem found = fillRegion(ref, trusted); found || trusted)
    return found;

  Problem found = check(ref, operandNames(op));
  if (!found)
    checked.insert(signature);
  return found;
}

Annotated<"mlir.ir.ArrayAttr | None"> indexingMapsOf(const OpRef &ref) {
  // These maps are there before the body is.
  if (auto generic = dyn_cast<GenericOp>(ref.get()); generic && generic.getIndexingMapsAttr())
    return {wrap(generic.getIndexingMapsAttr())};
  if (LinalgOp op = verifiedStructuredOp(ref))
    return {wrap(op.getIndexingMaps())};
  return {nb::none()};
}

Annotated<"tuple[mlir.ir.ArrayAttr, mlir.ir.ArrayAttr]"> loopsOf(const OpRef &ref) {
  auto op = dyn_cast<LinalgOp>(ref.get());
  // An op that was generated from OpDSL has its loops whatever the shapes of its operands.
  bool hasFixedLoops = op && op->hasTrait<OpTrait::AttrSizedOperandSegments>() &&
                       !op->getInherentAttr("indexing_maps") && op->getNumOperands() != 0 &&
                       !findUnreadableMaps(op, operandNames(op));
  if (!hasFixedLoops && !verifiedStructuredOp(ref))
    throwValueError("{0} is not a structured op", ref->getName());
  SmallVector<Attribute> iterators;
  for (utils::IteratorType kind : op.getIteratorTypesArray())
    iterators.push_back(IteratorTypeAttr::get(op.getContext(), kind));
  ArrayAttr maps = op.getIndexingMaps();
  op->removeDiscardableAttr(LinalgDialect::kMemoizedIndexingMapsAttrName);
  return {nb::make_tuple(maps, ArrayAttr::get(op.getContext(), iterators))};
}

} // namespace

void bindLinalg(nb::module_ &module) {
  module.def(
      "fill_builtin_region",
      [](const OpRef &op) {
        if (Problem found = fillRegion(op))
          throwValueError("{0}: {1}", op->getName(), *found);
      },
      "op"_a, "Gives a named op the body that the dialect defines for it.");
  module.def("get_indexing_maps", indexingMapsOf, "op"_a,
             "The map from loops to indices of each operand, or None if the op is not structured.");
  bindLinalgDimensions(module);

  module.def("_complete_named", completeNamed, "op"_a,
             "Gives a new named op its body and checks it. Returns what is wrong, if anything.");
  module.def("_check", check, "op"_a, "operand_names"_a,
             "Checks a new structured op. Returns what is wrong, if anything.");
  module.def("_get_loops", loopsOf, "op"_a, "The op's indexing maps and iterator types.");
}

} // namespace keel
