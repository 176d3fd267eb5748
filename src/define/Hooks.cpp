#include "define/Hooks.h"

#include "define/Callbacks.h"
#include "define/OpModel.h"
#include "ir/Handles.h"
#include "lifetime/OutsideUses.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Dominance.h"
#include "llvm/ADT/ScopeExit.h"

using namespace mlir;

namespace keel::define {
namespace {

struct Kept : Context::State {
  int traverse(visitproc visit, void *arg) override { return visit(objects.ptr(), arg); }

  nb::list objects;
  /// Those of ops that C++ or IRDL has defined.
  DenseMap<OperationName, std::unique_ptr<Hooks>> otherHooks;
};

/// The trees that a verifier of this thread is looking at. Printing an op verifies it.
thread_local SmallVector<const Tree *, 2> treesBeingVerified;

/// The op, and for each operand field its constant, None, or a list of those.
nb::list withConstants(const OpModel &model, const OpRef &op, ArrayRef<Attribute> constants) {
  Layout layout = *model.layOut(op.get());
  nb::list arguments;
  arguments.append(wrap(op));
  for (auto [field, span] : llvm::zip_equal(model.fields, layout)) {
    if (field.kind != Kind::Operand)
      continue;
    ArrayRef<Attribute> own = constants.slice(span.start, span.size);
    arguments.append(field.arity >= Arity::Many
                         ? toPython(llvm::to_vector<4>(own))
                         : toPython(own.empty() ? Attribute() : own.front()));
  }
  return arguments;
}

bool canSee(Operation *op, Value value) {
  auto uses = [&](Operation *user) { return llvm::is_contained(user->getOperands(), value); };
  if (uses(op))
    return true;
  if (op->isAncestor(opAround(value)))
    return false;
  Operation *around = op;
  while (around->getParentRegion() != value.getParentRegion()) {
    around = around->getParentOp();
    if (!around || around->hasTrait<OpTrait::IsIsolatedFromAbove>())
      return false;
  }
  // The usual answer comes from one op further up, and needs no dominator tree.
  return llvm::any_of(op->getOperands(),
                      [&](Value operand) {
                        return operand.getDefiningOp() && uses(operand.getDefiningOp());
                      }) ||
         (around->getParentOp() && DominanceInfo().properlyDominates(value, op));
}

/// Whether a Python value, of which `constant` was made, is no number of the result's `type`.
bool isWrongNumber(nb::handle given, Attribute constant, Type type) {
  if (unwrap<Attribute>(given) || !type.isIntOrIndexOrFloat())
    return false;
  // False is most likely meant as "no fold".
  return PyBool_Check(given.ptr()) ? !type.isInteger(1)
                                   : !isa<IntegerAttr, FloatAttr>(constant) ||
                                         cast<TypedAttr>(constant).getType() != type;
}

OpFoldResult readFolded(nb::handle given, const OpRef &ref, unsigned index) {
  constexpr StringRef what = "what fold() returned";
  Context &context = Context::of(ref);
  Type type = ref->getResult(index).getType();
  if (!asValue(given) && !asOp(given)) {
    Attribute constant = Syntax().convert(given, type, context);
    if (isWrongNumber(given, constant, type))
      throwTypeError("{0} is {1}, but the result of {2} is of type {3}; None means no fold", what,
                     nb::repr(given).c_str(), ref->getName(), type);
    if (retyped(constant, type) != constant)
      throwValueError("{0} is {1}, but the result of {2} is of type {3}", what, constant,
                      ref->getName(), type);
    return constant;
  }
  ValueRef chosen = toValue(given, what);
  checkSameContext(context, chosen, what);
  Value value = chosen.get();
  Operation *op = ref.get();
  if (value.getType() != type)
    throwValueError("{0} is of type {1}, but the result of {2} is of type {3}", what,
                    value.getType(), op->getName(), type);
  if (!canSee(op, value))
    throwValueError("{0} is not a value that {1} can see; a new op needs canonicalize()", what,
                    op->getName());
  return value;
}

/// A module that Python may see, and whose handles die with it.
OpRef makeScratch(Location location, Context &context) {
  return OpRef::adopt(ModuleOp::create(location), context);
}
Block &bodyOf(const OpRef &scratch) { return scratch->getRegion(0).front(); }

} // namespace

nb::handle keep(Context &context, nb::handle object) {
  context.state<Kept>().objects.append(object);
  return object;
}

Hooks &hooksOf(Context &context, OperationName name) {
  if (OpModel *model = OpModel::of(name))
    return model->hooks;
  std::unique_ptr<Hooks> &hooks = context.state<Kept>().otherHooks[name];
  return *(hooks ? hooks : hooks = std::make_unique<Hooks>());
}

LogicalResult callVerifiers(Operation *op, const SmallVectorImpl<nb::handle> &verifiers) {
  if (verifiers.empty())
    return success();
  bool isValid = true, hasSaidWhy = false;
  bool returned = askPython(op, "a verifier", [&](const OpRef &ref) {
    if (llvm::is_contained(treesBeingVerified, &ref.tree()))
      return;
    treesBeingVerified.push_back(&ref.tree());
    auto leave = llvm::scope_exit([] { treesBeingVerified.pop_back(); });
    Boundary listening(Context::of(ref));
    // A verifier may attach another.
    for (nb::handle verifier : llvm::to_vector(verifiers))
      isValid = isValid && asVerdict(invoke(verifier, {wrap(ref)}), verifier);
    hasSaidWhy = listening.hasErrors();
    listening.finish();
  });
  if (returned && !isValid && !hasSaidWhy)
    return op->emitOpError("was rejected by its verifier");
  return success(returned && isValid);
}

LogicalResult callFold(const OpModel &model, Operation *op, ArrayRef<Attribute> constants,
                       SmallVectorImpl<OpFoldResult> &results) {
  SmallVector<OpFoldResult, 2> folded;
  bool returned = askPython(op, "a folder", [&](const OpRef &ref) {
    nb::object result = model.hooks.fold(*withConstants(model, ref, constants));
    if (result.is_none())
      return;
    bool isList = PyList_Check(result.ptr()) || PyTuple_Check(result.ptr());
    nb::tuple items = isList ? itemsOf(result, "results") : nb::make_tuple(result);
    if (items.size() != op->getNumResults())
      throwValueError("{0} has {1} results, but its fold() returned {2}", op->getName(),
                      op->getNumResults(), items.size());
    for (unsigned index : llvm::seq(op->getNumResults()))
      folded.push_back(readFolded(items[index], ref, index));
  });
  if (returned)
    results.append(folded);
  return success(returned && !folded.empty());
}

Block *callSuccessorFor(const OpModel &model, Operation *op, ArrayRef<Attribute> constants) {
  Block *chosen = nullptr;
  askPython(op, "an analysis", [&](const OpRef &ref) {
    nb::object result = model.hooks.successorFor(*withConstants(model, ref, constants));
    if (result.is_none())
      return;
    Block *block =
        fromPython<BlockRef>(result, "what successor_for() returned", "a Block or None").get();
    if (!llvm::is_contained(op->getSuccessors(), block))
      throwValueError("what successor_for() returned is not a successor of {0}", op->getName());
    chosen = block;
  });
  return chosen;
}

bool callCanInline(const OpModel &model, Operation *op) {
  bool isAllowed = !model.hooks.canInline;
  if (!isAllowed)
    askPython(op, "the inliner", [&](const OpRef &ref) {
      isAllowed = asVerdict(invoke(model.hooks.canInline, {wrap(ref)}), model.hooks.canInline);
    });
  return isAllowed;
}

LogicalResult callInferResultTypes(const OpModel &model, OperationName name, Location location,
                                   TypeRange operands, ArrayRef<NamedAttribute> attributes,
                                   SmallVectorImpl<Type> &types) {
  return success(askPython(location.getContext(), "type inference", [&](Context &context) {
    OpRef scratch = makeScratch(location, context);
    auto builder = OpBuilder::atBlockEnd(&bodyOf(scratch));
    OperationState state(
        location, name,
        UnrealizedConversionCastOp::create(builder, location, operands, ValueRange()).getResults(),
        {}, attributes);
    for (unsigned i = 0; i < model.spec.numFixedRegions; ++i)
      state.addRegion();
    nb::object result =
        invoke(model.hooks.inferResultTypes, {wrap(OpRef(builder.create(state), scratch.tree()))});
    constexpr StringRef what = "what infer_result_types() returned";
    bool isOne = unwrap<Type>(result) || !nb::isinstance<nb::iterable>(result);
    for (nb::handle item : isOne ? nb::make_tuple(result) : itemsOf(result, what))
      types.push_back(context.own(fromPython<Type>(item, what, "a Type or a list of them"), what));
    const ods::Groups &groups = model.spec.results;
    if (types.size() < groups.numFixed || (types.size() > groups.numFixed && !groups.numVariable))
      throwValueError("{0} has {1} results, but its infer_result_types() returned {2}", name,
                      groups.numFixed, types.size());
  }));
}

Operation *callMaterializer(nb::handle function, Operation *around, Attribute value, Type type,
                            Location location) {
  Operation *made = nullptr;
  askPython(around, "a folder", [&](const OpRef &ref) {
    OpRef scratch = makeScratch(location, Context::of(ref));
    nb::object result = invoke(function, {wrap(BlockRef(&bodyOf(scratch), scratch.tree())),
                                          wrap(location), wrap(value), wrap(type)});
    if (result.is_none())
      return;
    Operation *op = toValue(result, "what materialize_constant() returned").get().getDefiningOp();
    if (!op || op->getContext() != type.getContext() || !op->hasTrait<OpTrait::ConstantLike>() ||
        op->getNumOperands() || op->getNumRegions() || op->getNumSuccessors() ||
        !llvm::equal(op->getResultTypes(), ArrayRef(type)))
      throwValueError(
          "materialize_constant() must return None, or a constant op with a result of type {0}",
          type);
    made = op->clone();
  });
  return made;
}

} // namespace keel::define
