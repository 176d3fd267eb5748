// rewrite.PDLModule, and Python functions as its constraints and rewrites.

#include "context/Verify.h"
#include "ir/Handles.h"
#include "lifetime/EditSupport.h"
#include "lifetime/OutsideUses.h"
#include "passes/Bindings.h"
#include "passes/Owners.h"
#include "passes/PatternSets.h"
#include "passes/Rewriter.h"

#include "mlir/Dialect/PDL/IR/PDLOps.h"
#include "mlir/Dialect/PDL/IR/PDLTypes.h"
#include "llvm/ADT/TypeSwitch.h"

#include <variant>

using namespace mlir;
using namespace nanobind::literals;

namespace keel {
namespace {

using Kind = PDLValue::Kind;
using Types = SmallVector<Type>;
using Values = SmallVector<ValueRef>;

/// A PDLValue that stays safe while Python code runs.
using Item = std::variant<std::monostate, Attribute, AsOperation, Type, Types, ValueRef, Values>;

Kind kindOf(Type type) {
  return llvm::TypeSwitch<Type, Kind>(type)
      .Case([](pdl::AttributeType) { return Kind::Attribute; })
      .Case([](pdl::OperationType) { return Kind::Operation; })
      .Case([](pdl::TypeType) { return Kind::Type; })
      .Case([](pdl::RangeType range) {
        return isa<pdl::TypeType>(range.getElementType()) ? Kind::TypeRange : Kind::ValueRange;
      })
      .Default(Kind::Value);
}

Item readItem(PDLValue value, Tree &tree) {
  if (!value)
    return {};
  switch (value.getKind()) {
  case Kind::Attribute:
    return value.cast<Attribute>();
  case Kind::Operation:
    return AsOperation{OpRef::reached(value.cast<Operation *>(), tree)};
  case Kind::Type:
    return value.cast<Type>();
  case Kind::TypeRange:
    return Types(value.cast<TypeRange>());
  case Kind::Value:
    return ValueRef::reached(value.cast<Value>(), tree);
  case Kind::ValueRange:
    return Values(llvm::map_range(value.cast<ValueRange>(),
                                  [&](Value each) { return ValueRef::reached(each, tree); }));
  }
  llvm_unreachable("a PDLValue has no other kind");
}

Item readItem(nb::handle object, Kind kind, Context &context) {
  auto readType = [&](nb::handle type) {
    return context.own(fromPython<Type>(type, "this result", "a Type"), "the type");
  };
  switch (kind) {
  case Kind::Attribute:
    return context.own(fromPython<Attribute>(object, "this result", "an Attribute"),
                       "the attribute");
  case Kind::Operation:
    return fromPython<AsOperation>(object, "this result", "an Operation");
  case Kind::Type:
    return readType(object);
  case Kind::TypeRange: {
    Types types;
    for (nb::handle type : itemsOf(object, "this result"))
      types.push_back(readType(type));
    return types;
  }
  case Kind::Value:
    return toValue(object, "this result");
  case Kind::ValueRange: {
    Values values;
    appendValues(object, "this result", values);
    return values;
  }
  }
  llvm_unreachable("a PDLValue has no other kind");
}

/// A Python function, and what one place in the PDL module expects of it.
struct NativeCall {
  std::string name;
  bool isRewrite;
  SmallVector<Kind> resultKinds;
  /// Whether the pattern goes on to use ops or values that it got before the call.
  bool isFollowed;
  PyObject *callable;

  bool operator==(const NativeCall &) const = default;
  LogicalResult operator()(PatternRewriter &given, PDLResultList &results,
                           ArrayRef<PDLValue> arguments) const;
};

/// What a function has appended to its PDLResultList.
struct Results {
  const NativeCall &call;
  OpRef scope;
  SmallVector<Item, 1> items;

  Kind nextKind() const {
    if (items.size() == call.resultKinds.size())
      throwValueError("the pattern expects only {0} results of '{1}'", items.size(), call.name);
    return call.resultKinds[items.size()];
  }

  void deliver(PDLResultList &results) const {
    if (items.size() != call.resultKinds.size())
      throwValueError("the pattern expects {0} results of '{1}', but got {2}",
                      call.resultKinds.size(), call.name, items.size());
    auto checkInserted = [&](Operation *op) {
      if (rootOf(op) != rootOf(scope.get()))
        throwValueError("a result of '{0}' is not in the IR that is being rewritten", call.name);
      return op;
    };
    auto getValue = [&](const ValueRef &value) {
      checkInserted(opAround(value.get()));
      return value.get();
    };
    auto push = llvm::makeVisitor(
        [](std::monostate) {}, [&](Attribute attribute) { results.push_back(attribute); },
        [&](const AsOperation &op) { results.push_back(checkInserted(op.op.get())); },
        [&](Type type) { results.push_back(type); },
        [&](const Types &types) { results.push_back(TypeRange(types)); },
        [&](const ValueRef &value) { results.push_back(getValue(value)); },
        [&](const Values &values) {
          results.push_back(ValueRange(SmallVector<Value>(llvm::map_range(values, getValue))));
        });
    for (const Item &item : items)
      std::visit(push, item);
  }
};

void append(const Lent<Results> &self, nb::handle object) {
  OpRef scope = self.get().scope;
  Kind kind = self.get().nextKind();
  Item item = readItem(object, kind, Context::of(scope));
  // Reading it may have run Python code.
  if (self.get().nextKind() != kind)
    throwRuntimeError("the list changed during the call");
  self.get().items.push_back(std::move(item));
}

LogicalResult NativeCall::operator()(PatternRewriter &given, PDLResultList &results,
                                     ArrayRef<PDLValue> arguments) const {
  Rewriter *rewriter = Rewriter::of(given);
  if (!rewriter)
    return failure();
  Transformation &run = rewriter->run();
  bool applied = false;
  bool returned = run.callBack([&] {
    SmallVector<Item, 4> items;
    for (PDLValue argument : arguments)
      items.push_back(readItem(argument, run.op().tree()));
    Results appended{*this, run.op(), {}};
    auto countErasures = [&] { return rewriter->edits().erasures() + erasedArguments; };
    unsigned erasures = countErasures();
    applied = rewriter->callPython(/*mayEdit=*/isRewrite, [&](nb::handle lent) {
      nb::list list;
      for (const Item &item : items)
        list.append(std::visit([](const auto &each) { return toPython(each); }, item));
      return invoke(callable, {lent, Loan(appended).object(), list});
    });
    if (applied && isFollowed && countErasures() != erasures)
      throwValueError("'{0}' erased IR, so the pattern cannot go on to use the ops and values "
                      "that it had before; call it last",
                      name);
    if (applied)
      appended.deliver(results);
  });
  return success(returned && applied);
}

bool usesEarlierIRAfter(Operation *call) {
  auto isEarlierIR = [&](Value value) {
    Operation *definer = value.getDefiningOp();
    bool earlier = definer->getBlock() != call->getBlock() || definer->isBeforeInBlock(call);
    return earlier && llvm::is_contained({Kind::Operation, Kind::Value, Kind::ValueRange},
                                         kindOf(value.getType()));
  };
  for (Operation *later = call->getNextNode(); later; later = later->getNextNode())
    if (llvm::any_of(later->getOperands(), isEarlierIR))
      return true;
  return false;
}

class PdlModule {
public:
  explicit PdlModule(const ModuleRef &module) : module(module.op) { module.get(); }

  void addConstraint(StringRef name, const nb::callable &function) {
    constraints[toPython(name)] = function;
  }
  void addRewrite(StringRef name, const nb::callable &function) {
    rewrites[toPython(name)] = function;
  }

  FrozenPatterns freeze() const {
    Context &context = Context::of(module);
    FrozenPatterns frozen{nb::borrow(context.object()), nb::list(), {}};
    verifyOrThrow(module, "The PDL module is invalid");
    context.loadAllDialects();
    // Freezing lowers the module and then destroys it.
    PDLPatternModule pdl(cast<ModuleOp>(module->clone()));
    bindCalls(pdl, frozen.callables);

    Boundary call(context);
    call.finish(call.run([&] { frozen.patterns = RewritePatternSet(std::move(pdl)); }),
                "The PDL module cannot be compiled");
    return frozen;
  }

  int traverse(visitproc visit, void *arg) const {
    Py_VISIT(constraints.ptr());
    Py_VISIT(rewrites.ptr());
    return module.traverse(visit, arg);
  }

private:
  NativeCall describeCall(Operation *op, StringRef name) const {
    bool isRewrite = !isa<pdl::ApplyNativeConstraintOp>(op);
    PyObject *callable =
        PyDict_GetItem((isRewrite ? rewrites : constraints).ptr(), toPython(name).ptr());
    if (!callable)
      throwValueError("no {0} function '{1}' is registered, which {2} at {3} calls",
                      isRewrite ? "rewrite" : "constraint", name, op->getName(), op->getLoc());
    return {name.str(), isRewrite, SmallVector<Kind>(llvm::map_range(op->getResultTypes(), kindOf)),
            isRewrite && usesEarlierIRAfter(op), callable};
  }

  /// MLIR does not tell a function who calls it, so each way of calling one gets its own name.
  void bindCalls(PDLPatternModule &pdl, nb::list &callables) const {
    llvm::StringMap<SmallVector<NativeCall, 1>> calls;
    pdl.getModule().walk([&](Operation *op) {
      if (!isa<pdl::ApplyNativeConstraintOp, pdl::ApplyNativeRewriteOp, pdl::RewriteOp>(op))
        return;
      auto name = op->getAttrOfType<StringAttr>("name");
      if (!name)
        return;
      NativeCall call = describeCall(op, name);
      SmallVector<NativeCall, 1> &ways = calls[name];
      size_t index = llvm::find(ways, call) - ways.begin();
      std::string alias = llvm::formatv("{0}#{1}", name.getValue(), index);
      op->setAttr("name", StringAttr::get(op->getContext(), alias));
      if (index < ways.size())
        return;
      ways.push_back(call);
      callables.append(nb::handle(call.callable));
      if (call.isRewrite)
        pdl.registerRewriteFunction(alias, PDLRewriteFunction(call));
      else
        pdl.registerConstraintFunction(alias, PDLConstraintFunction(call));
    });
  }

  OpRef module;
  nb::dict constraints;
  nb::dict rewrites;
};

} // namespace

void bindPdl(nb::module_ &rewrite) {
  nb::class_<Lent<Results>>(rewrite, "PDLResultList",
                            "Takes the results of a PDL function; valid during that call.")
      .def("append", append,
           "Gives the next result: an Attribute, Operation, Type or Value, or for a range a "
           "sequence of types or values.");

  nb::class_<PdlModule>(rewrite, "PDLModule", "Patterns written in the PDL dialect.",
                        collectable<PdlModule>())
      .def(nb::init<const ModuleRef &>(), "module"_a)
      .def("register_constraint_function", &PdlModule::addConstraint, "name"_a, "fn"_a,
           "Provides `fn(rewriter, results, values)` for pdl.apply_native_constraint. It returns "
           "True to reject the match, and cannot edit the IR.")
      .def("register_rewrite_function", &PdlModule::addRewrite, "name"_a, "fn"_a,
           "Provides `fn(rewriter, results, values)` for pdl.apply_native_rewrite and pdl.rewrite.")
      .def("freeze", &PdlModule::freeze,
           "Compiles the patterns for a driver. The module stays as it is.");
}

} // namespace keel
