#include "extras/OpInterfaces.h"

#include "extras/Bindings.h"
#include "extras/Inlining.h"
#include "passes/RewriteLog.h"

#include "mlir/Interfaces/CallInterfaces.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "llvm/ADT/SmallVectorExtras.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel {
namespace {

using Values = SmallVector<Value>;
using ValueOrAttribute = std::variant<ValueRef, Attribute>;

// What MLIR answers, as handles.

template <typename T>
  requires llvm::is_one_of<T, bool, SmallVector<Type>>::value
T hold(T answer, Tree &) {
  return answer;
}
std::optional<ValueRef> hold(std::optional<Value> value, Tree &tree) {
  return value && *value ? std::optional(ValueRef::reached(*value, tree)) : std::nullopt;
}
SmallVector<ValueRef> hold(const Values &values, Tree &tree) {
  return llvm::map_to_vector(values, [&](Value value) { return ValueRef::reached(value, tree); });
}
ValueOrAttribute hold(OpFoldResult either, Tree &tree) {
  if (auto value = dyn_cast<Value>(either))
    return ValueRef::reached(value, tree);
  return cast<Attribute>(either);
}
RegionRef hold(Region *region, Tree &tree) {
  return {OpRef(region->getParentOp(), tree), region->getRegionNumber()};
}
template <typename T, unsigned size>
  requires llvm::is_one_of<T, OpFoldResult, Region *, std::optional<Value>>::value
auto hold(const SmallVector<T, size> &items, Tree &tree) {
  return llvm::map_to_vector(items, [&](const T &item) { return hold(item, tree); });
}
template <typename T>
auto hold(const std::optional<T> &maybe, Tree &tree) {
  return maybe ? std::optional(hold(*maybe, tree)) : std::nullopt;
}

/// Interfaces take the shape of their op on trust, so it is checked first; but not all inside it,
/// which may be much, and unfinished.
template <typename Interface, typename Question>
auto ask(const OpRef &ref, Question question) {
  Boundary call(Context::of(ref));
  Operation *op = ref.get();
  std::optional<decltype(question(Interface()))> answer;
  if (!call.run([&] {
        return verifyWithoutRegions(op) && (answer.emplace(question(cast<Interface>(op))), true);
      }))
    call.fail("Only a valid op can be asked");
  return std::move(*answer);
}

/// The getter of a property.
template <typename Interface, typename Question>
auto getter(Question question) {
  return [question](Self<InterfaceOf<Interface>> self) {
    OpRef op = self->op;
    return hold(ask<Interface>(op, question), op.tree());
  };
}

template <typename Range>
Values valuesOf(const Range &range) {
  return {range.begin(), range.end()};
}

void bindLoops(nb::module_ &ir) {
  using Loop = LoopLikeOpInterface;
  createInterfaceClass<Loop>(ir, "LoopLikeOpInterface", "What a loop tells about itself.")
      .property("regions", getter<Loop>([](Loop loop) { return loop.getLoopRegions(); }),
                "The regions that run repeatedly.")
      .property("induction_vars",
                getter<Loop>([](Loop loop) { return loop.getLoopInductionVars(); }),
                "None for a loop that does not count.")
      .property("lower_bounds", getter<Loop>([](Loop loop) { return loop.getLoopLowerBounds(); }),
                "A value or a constant attribute for each induction variable, or None.")
      .property("upper_bounds", getter<Loop>([](Loop loop) { return loop.getLoopUpperBounds(); }),
                "As lower_bounds.")
      .property("steps", getter<Loop>([](Loop loop) { return loop.getLoopSteps(); }),
                "As lower_bounds.")
      .property("inits", getter<Loop>([](Loop loop) { return valuesOf(loop.getInits()); }),
                "The first values of what the loop carries.")
      .property("region_iter_args",
                getter<Loop>([](Loop loop) { return valuesOf(loop.getRegionIterArgs()); }),
                "The block arguments that hold what the loop carries.")
      .property("yielded_values",
                getter<Loop>([](Loop loop) { return valuesOf(loop.getYieldedValues()); }),
                "What goes to the next iteration.")
      .property("results", getter<Loop>([](Loop loop) {
                  std::optional<ResultRange> results = loop.getLoopResults();
                  return results ? std::optional(valuesOf(*results)) : std::nullopt;
                }),
                "The last values of what the loop carries, or None if it does not give them.")
      .property(
          "static_trip_count",
          [](Self<InterfaceOf<Loop>> self) {
            auto count = ask<Loop>(self->op, [](Loop loop) { return loop.getStaticTripCount(); });
            return count ? count->tryZExtValue() : std::nullopt;
          },
          "How often the body runs, or None if that is not known.")
      .method(
          "is_defined_outside_of_loop",
          [](Self<InterfaceOf<Loop>> self, const ValueRef &ref) {
            checkSameContext(self->op.context(), ref, "value");
            Value value = ref.get();
            Operation *home = opAround(value);
            return !home || (isa<OpResult>(value) ? !self->op->isProperAncestor(home)
                                                  : !self->op->isAncestor(home));
          },
          "value"_a, "Whether `value` is the same in every iteration for that reason.");
}

void bindCalls(nb::module_ &ir) {
  using Call = CallOpInterface;
  auto checked = [](Self<InterfaceOf<Call>> self) {
    OpRef op = self->op;
    return ask<Call>(op, [](Call) { return true; }), op;
  };
  createInterfaceClass<Call>(ir, "CallOpInterface", "What a call tells about itself.")
      .property("callee", getter<Call>([](Call call) {
                  CallInterfaceCallable callee = call.getCallableForCallee();
                  return isa<Value>(callee) ? OpFoldResult(cast<Value>(callee))
                                            : OpFoldResult(cast<SymbolRefAttr>(callee));
                }),
                "A symbol reference, or the value of an indirect call.")
      .property("arg_operands",
                getter<Call>([](Call call) { return valuesOf(call.getArgOperands()); }),
                "What is passed to the callee.")
      .method(
          "resolve_callable",
          [=](Self<InterfaceOf<Call>> self) {
            OpRef call = checked(self);
            Operation *callee = findCallee(call);
            return callee ? std::optional(OpRef::reached(callee, call.tree())) : std::nullopt;
          },
          "The op that is called, or None if it cannot be found.")
      .method(
          "inline", [=](Self<InterfaceOf<Call>> self) { return inlineCall(checked(self)); },
          "Replaces the call with a copy of the callee's body, and returns the values that stand "
          "for its results.");

  using Callable = CallableOpInterface;
  createInterfaceClass<Callable>(ir, "CallableOpInterface", "What a call can lead to.")
      .property("callable_region", getter<Callable>([](Callable callable) {
                  Region *region = callable.getCallableRegion();
                  return region ? std::optional(region) : std::nullopt;
                }),
                "The body, or None for a declaration.")
      .property("argument_types", getter<Callable>([](Callable callable) {
                  return SmallVector<Type>(callable.getArgumentTypes());
                }),
                "The types that it takes.")
      .property("result_types", getter<Callable>([](Callable callable) {
                  return SmallVector<Type>(callable.getResultTypes());
                }),
                "The types that it gives.");
}

void bindBranches(nb::module_ &ir) {
  using Branch = BranchOpInterface;
  createInterfaceClass<Branch>(ir, "BranchOpInterface", "What a branch passes to its successors.")
      .method(
          "get_successor_operands",
          [](Self<InterfaceOf<Branch>> self, Py_ssize_t index) {
            unsigned successor = checkIndex(index, self->op->getNumSuccessors());
            return getter<Branch>([=](Branch branch) {
              SuccessorOperands operands = branch.getSuccessorOperands(successor);
              SmallVector<std::optional<Value>> values(operands.getProducedOperandCount());
              llvm::append_range(values, operands.getForwardedOperands());
              return values;
            })(self);
          },
          "index"_a,
          "What each argument of a successor gets; None where the branch itself makes the value.")
      .method(
          "get_successor_block_argument",
          [](Self<InterfaceOf<Branch>> self, Py_ssize_t index) {
            unsigned operand = checkIndex(index, self->op->getNumOperands());
            return getter<Branch>([=](Branch branch) {
              return std::optional<Value>(branch.getSuccessorBlockArgument(operand));
            })(self);
          },
          "operand_index"_a, "The block argument that an operand goes to, or None.");
}

void bindDestinationStyle(nb::module_ &ir) {
  using Op = DestinationStyleOpInterface;
  createInterfaceClass<Op>(ir, "DestinationStyleOpInterface",
                           "An op that writes into some of its operands, or into copies of them.")
      .property("inputs", getter<Op>([](Op op) { return valuesOf(op.getDpsInputs()); }),
                "The operands that are only read.")
      .property("inits", getter<Op>([](Op op) { return valuesOf(op.getDpsInits()); }),
                "The destinations. Each tensor among them is tied to a result, in order.")
      .property("has_pure_tensor_semantics",
                getter<Op>([](Op op) { return op.hasPureTensorSemantics(); }),
                "Whether it has tensor operands and no memref.")
      .property("has_pure_buffer_semantics",
                getter<Op>([](Op op) { return op.hasPureBufferSemantics(); }),
                "Whether it has memref operands and no tensor.");
}

} // namespace

void bindOpInterfaces(nb::module_ &ir) {
  bindLoops(ir);
  bindCalls(ir);
  bindBranches(ir);
  bindDestinationStyle(ir);
}

} // namespace keel
