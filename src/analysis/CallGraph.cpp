// analysis.CallGraph.

#include "analysis/Analysis.h"
#include "analysis/Bindings.h"

#include "mlir/Analysis/CallGraph.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/CallInterfaces.h"
#include "llvm/ADT/SCCIterator.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel {
namespace {

/// MLIR's graph has no node for a declaration, and its edges lead one way and forget their calls.
struct Calls : NeedsValidIR {
  struct Function {
    SetVector<Operation *> callees, callers, callSites;
    bool hasUnknownCallees = false;
    bool isRecursive = false;
  };

  explicit Calls(Operation *scope) {
    scope->walk<WalkOrder::PreOrder>([&](CallableOpInterface callable) {
      functions.try_emplace(callable);
      if (!callable.getCallableRegion())
        components.push_back({callable});
    });
    SymbolTableCollection symbols;
    scope->walk<WalkOrder::PreOrder>([&](CallOpInterface call) { addCall(call, symbols); });
    findComponents(CallGraph(scope));
  }

  void addCall(CallOpInterface call, SymbolTableCollection &symbols) {
    Operation *callee =
        dyn_cast_if_present<CallableOpInterface>(call.resolveCallableInTable(&symbols));
    Operation *caller = call->getParentOfType<CallableOpInterface>();
    targets[call] = callee;
    if (Function *from = find(caller); from && callee)
      from->callees.insert(callee);
    else if (from)
      from->hasUnknownCallees = true;
    if (Function *to = find(callee)) {
      to->callSites.insert(call);
      if (caller)
        to->callers.insert(caller);
    }
  }

  void findComponents(const CallGraph &graph) {
    for (auto component = llvm::scc_begin(&graph); !component.isAtEnd(); ++component) {
      if (component->front()->isExternal())
        continue;
      auto &members = components.emplace_back();
      for (const CallGraphNode *node : *component) {
        members.push_back(node->getCallableRegion()->getParentOp());
        functions[members.back()].isRecursive = component.hasCycle();
      }
      // The entries lie in the order of the IR.
      llvm::sort(members, [&](Operation *a, Operation *b) { return find(a) < find(b); });
    }
  }

  Function *find(Operation *op) {
    auto *found = functions.find(op);
    return found == functions.end() ? nullptr : &found->second;
  }

  llvm::MapVector<Operation *, Function> functions;
  DenseMap<Operation *, Operation *> targets;
  std::vector<SmallVector<Operation *, 1>> components;
};

using Info = Analysis<Calls>;
using Ops = std::vector<OpRef>;

template <auto field>
auto ofFunction(Info &self, const OpRef &given) {
  auto calls = self.current();
  Operation *op = self.member(given, "function");
  Calls::Function *function = calls->find(op);
  if (!function)
    throwValueError("function is a {0}, which cannot be called", op->getName());
  if constexpr (std::is_same_v<decltype(field), bool Calls::Function::*>)
    return function->*field;
  else
    return handlesTo<OpRef>(function->*field, self.tree());
}

std::optional<OpRef> resolve(Info &self, const OpRef &given) {
  auto calls = self.current();
  Operation *op = self.member(given, "call");
  auto target = calls->targets.find(op);
  if (target == calls->targets.end())
    throwValueError("call is a {0}, which calls nothing", op->getName());
  return target->second ? std::optional(OpRef(target->second, self.tree())) : std::nullopt;
}

Ops allFunctions(Info &self) {
  auto calls = self.current();
  return handlesTo<OpRef>(llvm::make_first_range(calls->functions), self.tree());
}

std::vector<Ops> components(Info &self) {
  auto calls = self.current();
  std::vector<Ops> groups;
  for (ArrayRef<Operation *> members : calls->components)
    groups.push_back(handlesTo<OpRef>(members, self.tree()));
  return groups;
}

} // namespace

void bindCallGraph(nb::module_ &analysis) {
  using Function = Calls::Function;
  createAnalysis<Calls>(analysis, "CallGraph", "Which functions call which.")
      .def_prop_ro("functions", allFunctions, "All ops that can be called, declarations too.")
      .def("callees", ofFunction<&Function::callees>, "function"_a,
           "The functions that `function` calls by name.")
      .def("callers", ofFunction<&Function::callers>, "function"_a,
           "The functions that call `function` by name.")
      .def("call_sites", ofFunction<&Function::callSites>, "function"_a,
           "The ops that call `function` by name.")
      .def("has_unknown_callees", ofFunction<&Function::hasUnknownCallees>, "function"_a,
           "Whether `function` makes a call whose target is not known, such as an indirect one.")
      .def("is_recursive", ofFunction<&Function::isRecursive>, "function"_a,
           "Whether calls by name lead from `function` back to itself.")
      .def("resolve", resolve, "call"_a, "The function that `call` calls, if that is known.")
      .def("strongly_connected_components", components,
           "The functions in groups that call each other, with callees before their callers.");
}

} // namespace keel
