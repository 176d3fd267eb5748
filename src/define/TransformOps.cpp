// Ops of the transform dialect that are written in Python.

#include "context/Defaults.h"
#include "context/Transformation.h"
#include "define/Attach.h"
#include "define/Bindings.h"
#include "define/Callbacks.h"
#include "extras/OpInterfaces.h"
#include "lifetime/UseCursor.h"
#include "ods/Effects.h"
#include "passes/PatternHost.h"
#include "passes/PatternSets.h"

#include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.h"
#include "llvm/ADT/ScopeExit.h"

using namespace mlir;
using namespace mlir::transform;
using namespace nanobind::literals;

namespace keel::define {

enum class Outcome : uint8_t { Success, SilenceableFailure, DefiniteFailure };

namespace {

struct TransformRewriterFace : LentRewriter {};

struct NoInsertionPoint final : PatternHost {
  Position insertionPoint() override {
    throwRuntimeError("a transform has no matched op to insert before; use an ir.InsertionPoint");
  }
};

template <typename Interface>
void checkKind(Value handle, StringRef argument, StringRef kind) {
  if (!isa<Interface>(handle.getType()))
    throwValueError("{0} is of type {1}, so it does not hold {2}", argument, handle.getType(),
                    kind);
}

/// The interpreter, as one op sees it.
struct State {
  TransformState &state;
  OpRef op, payload;

  /// Only these are sure to be mapped.
  template <typename Interface>
  Value operand(const ValueRef &handle, StringRef kind) const {
    if (!llvm::is_contained(op->getOperands(), handle.get()))
      throwValueError("handle must be an operand of {0}", op->getName());
    checkKind<Interface>(handle.get(), "handle", kind);
    return handle.get();
  }
};

/// What Python has set. It holds handles, since the function may yet erase what they stand for.
struct Results {
  struct Held {
    SmallVector<OpRef> ops;
    SmallVector<ValueRef> values;
    SmallVector<Attribute> parameters;
  };

  template <typename Interface>
  Held &at(const ValueRef &handle, StringRef kind) {
    auto result = dyn_cast<OpResult>(handle.get());
    if (!result || result.getOwner() != op.get())
      throwValueError("result must be a result of {0}", op->getName());
    checkKind<Interface>(result, "result", kind);
    return held[result.getResultNumber()];
  }

  /// What has been erased since drops out, as it does from any handle.
  void handOver(TransformResults &results, Operation *payload) const {
    auto check = [&](Operation *inside) {
      if (rootOf(inside) != rootOf(payload))
        throwValueError("a result of {0} holds {1}, which is not in the payload", op->getName(),
                        inside->getName());
    };
    SmallVector<SmallVector<MappedValue>> all(held.size());
    for (auto [mapped, each] : llvm::zip_equal(all, held)) {
      for (const OpRef &ref : each.ops)
        if (ref.isAlive())
          check(ref.get()), mapped.push_back(ref.get());
      for (const ValueRef &ref : each.values)
        if (ref.isAlive())
          check(opAround(ref.get())), mapped.push_back(ref.get());
      llvm::append_range(mapped, each.parameters);
    }
    for (auto [result, mapped] : llvm::zip(op->getResults(), all))
      results.setMappedValues(result, mapped);
  }

  OpRef op;
  std::vector<Held> held;
};

Outcome callApply(Transformation &run, Operation *op, TransformRewriter &rewriter,
                  TransformResults &results, TransformState &state) {
  Context &context = run.getContext();
  OpRef ref(op, context), payload(state.getTopLevel(), context);
  NoInsertionPoint host;
  Results set{ref, std::vector<Results::Held>(op->getNumResults())};
  State seen{state, ref, payload};
  auto outcome = Outcome::DefiniteFailure;
  auto call = [&] {
    nb::object result = invoke(hooksOf(context, op->getName()).transform.attr("apply"),
                               {wrap(ref), Loan<PatternHost, TransformRewriterFace>(host).object(),
                                Loan(set).object(), Loan(seen).object()});
    outcome = fromPython<Outcome>(result, "what apply() returned", "a DiagnosedSilenceableFailure");
  };
  run.open(payload.get(), dyn_cast_if_present<RewriterBase::Listener>(rewriter.getListener()), [&] {
    // A script that lies outside the payload has no other lock.
    &ref.tree() == &payload.tree() ? call() : whileReading(ref, "a transform", call);
  });
  set.handOver(results, payload.get());
  return outcome;
}

/// Keeps the functions of a set of patterns alive for as long as the set.
class KeepsFunctions final : public RewritePattern {
public:
  KeepsFunctions(OperationName root, nb::list functions)
      : RewritePattern(root.getStringRef(), PatternBenefit::impossibleToMatch(), root.getContext()),
        functions(std::move(functions)) {}
  ~KeepsFunctions() override {
    Boundary::cleanUp([&] { functions.reset(); });
  }
  LogicalResult matchAndRewrite(Operation *, PatternRewriter &) const override { return failure(); }

private:
  nb::object functions;
};

} // namespace

class TransformAdapter : public Op<TransformAdapter, TransformOpInterface::Trait,
                                   PatternDescriptorOpInterface::Trait> {
public:
  using Op::Op;
  static bool classof(Operation *) { return true; }

  DiagnosedSilenceableFailure apply(TransformRewriter &rewriter, TransformResults &results,
                                    TransformState &state);
  // An op overrides the default of an interface by hiding it.
  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method)
  bool allowsRepeatedHandleOperands();
  void populatePatterns(RewritePatternSet &patterns) { populate(patterns, nullptr); }
  void populatePatternsWithState(RewritePatternSet &patterns, TransformState &state) {
    populate(patterns, &state);
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

private:
  void populate(RewritePatternSet &patterns, TransformState *state);
};

} // namespace keel::define

MLIR_DECLARE_EXPLICIT_TYPE_ID(keel::define::TransformAdapter)
MLIR_DEFINE_EXPLICIT_TYPE_ID(keel::define::TransformAdapter)

namespace keel::define {

DiagnosedSilenceableFailure TransformAdapter::apply(TransformRewriter &rewriter,
                                                    TransformResults &results,
                                                    TransformState &state) {
  Operation *op = *this;
  Transformation *run = nullptr;
  bool isErased = false;
  auto outcome = Outcome::DefiniteFailure;
  bool returned = Boundary::callBack([&] {
    run = Transformation::innermost();
    if (!run)
      throwRuntimeError("{0} can be applied only by an interpreter that Python has started",
                        op->getName());
    OpRef watched(op, run->getContext());
    auto check = llvm::scope_exit([&] { isErased = !watched.isAlive(); });
    CallbackContext entered(run->getContext(), CallbackContext::Other::Replace);
    outcome = callApply(*run, op, rewriter, results, state);
  });
  if (isErased)
    run->strand();
  if (!returned)
    return DiagnosedSilenceableFailure::definiteFailure();
  if (outcome == Outcome::Success)
    return DiagnosedSilenceableFailure::success();
  if (outcome == Outcome::SilenceableFailure)
    return mlir::emitSilenceableFailure(op)
           << "'" << op->getName() << "' does not apply to its payload";
  return mlir::emitDefiniteFailure(op) << "'" << op->getName() << "' failed";
}

bool TransformAdapter::allowsRepeatedHandleOperands() {
  bool allows = false;
  askPython(*this, "a transform", [&](const OpRef &op) {
    nb::object method = nb::getattr(hooksOf(Context::of(op), op->getName()).transform,
                                    "allow_repeated_handle_operands", nb::none());
    allows = !method.is_none() && asVerdict(invoke(method, {wrap(op)}), method);
  });
  return allows;
}

void TransformAdapter::populate(RewritePatternSet &patterns, TransformState *state) {
  askPython(*this, "a transform", [&](const OpRef &op) {
    Context &context = Context::of(op);
    nb::handle target = hooksOf(context, op->getName()).patterns;
    nb::object set = toPython(PatternSet(context));
    if (nb::object method = nb::getattr(target, "populate_patterns_with_state", nb::none());
        state && !method.is_none()) {
      State seen{*state, op, OpRef(state->getTopLevel(), context)};
      invoke(method, {wrap(op), set, Loan(seen).object()});
    } else {
      invoke(target.attr("populate_patterns"), {wrap(op), set});
    }
    patterns.add<KeepsFunctions>(op->getName(), nb::cast<PatternSet &>(set).populate(patterns));
  });
}

namespace {

LogicalResult verifyTransform(Operation *op) {
  if (!isa<MemoryEffectOpInterface>(op))
    return op->emitOpError("is a transform, so it needs a MemoryEffectsOpInterface too");
  return transform::detail::verifyTransformOpInterface(op);
}

template <typename Interface>
constexpr Trait implemented(LogicalResult (*verify)(Operation *) = nullptr) {
  return {.interfaceID = TypeID::get<Interface>,
          .attach =
              [](OperationName op) {
                op.attachInterface<typename Interface::template Model<TransformAdapter>>();
              },
          .verify = verify};
}

const Trait transformTrait = implemented<TransformOpInterface>(verifyTransform);
const Trait patternsTrait = implemented<PatternDescriptorOpInterface>();

void bindState(nb::module_ &module) {
  nb::class_<Lent<State>>(
      module, "TransformState",
      "What the handles of a transform op hold. Valid during the call that receives it.")
      .def(
          "get_payload_ops",
          [](const Lent<State> &self, const ValueRef &handle) {
            const State &seen = self.get();
            return llvm::map_to_vector<4>(
                seen.state.getPayloadOps(seen.operand<TransformHandleTypeInterface>(handle, "ops")),
                [&](Operation *op) { return OpRef(op, seen.op.context()); });
          },
          "handle"_a)
      .def(
          "get_payload_values",
          [](const Lent<State> &self, const ValueRef &handle) {
            const State &seen = self.get();
            return llvm::map_to_vector<4>(
                seen.state.getPayloadValues(
                    seen.operand<TransformValueHandleTypeInterface>(handle, "values")),
                [&](Value value) { return ValueRef::reached(value, seen.payload.tree()); });
          },
          "handle"_a)
      .def(
          "get_params",
          [](const Lent<State> &self, const ValueRef &handle) {
            const State &seen = self.get();
            return llvm::to_vector<4>(seen.state.getParams(
                seen.operand<TransformParamTypeInterface>(handle, "parameters")));
          },
          "handle"_a);
}

template <typename Item>
auto readAll(nb::handle items, StringRef argument, StringRef expected) {
  SmallVector<Item> read;
  for (nb::handle item : itemsOf(items, argument))
    read.push_back(fromPython<Item>(item, "an item of " + argument, expected));
  return read;
}

void bindResults(nb::module_ &module) {
  using Ops = Annotated<"collections.abc.Iterable[mlir.ir._OperationBase]">;
  using Values = Annotated<"collections.abc.Iterable[mlir.ir.Value]">;
  using Attributes = Annotated<"collections.abc.Iterable[mlir.ir.Attribute]">;
  nb::class_<Lent<Results>>(
      module, "TransformResults",
      "Takes what the results of a transform op hold. One that is not set is empty.")
      .def(
          "set_ops",
          [](const Lent<Results> &self, const ValueRef &result, const Ops &given) {
            auto ops = readAll<OpRef>(given.object, "ops", "an op");
            for (const OpRef &op : ops)
              op.get(), checkSameContext(self.get().op.context(), op, "ops");
            std::swap(self.get().at<TransformHandleTypeInterface>(result, "ops").ops, ops);
          },
          "result"_a, "ops"_a)
      .def(
          "set_values",
          [](const Lent<Results> &self, const ValueRef &result, const Values &given) {
            auto values = readAll<ValueRef>(given.object, "values", "a Value");
            for (const ValueRef &value : values)
              value.get(), checkSameContext(self.get().op.context(), value, "values");
            std::swap(self.get().at<TransformValueHandleTypeInterface>(result, "values").values,
                      values);
          },
          "result"_a, "values"_a)
      .def(
          "set_params",
          [](const Lent<Results> &self, const ValueRef &result, const Attributes &given) {
            auto parameters = readAll<Attribute>(given.object, "params", "an Attribute");
            Context::of(self.get().op).ownAll(parameters, "params");
            self.get().at<TransformParamTypeInterface>(result, "parameters").parameters =
                parameters;
          },
          "result"_a, "params"_a);
}

using Effects = SmallVector<MemoryEffects::EffectInstance>;

/// Calls `add` for each of `items`, and gives the effects that it has added.
template <typename Handle>
ods::EffectList effectsOnEach(nb::handle items, StringRef argument, StringRef expected,
                              function_ref<OpRef(const Handle &, Effects &)> add) {
  nb::list all;
  for (nb::handle item : itemsOf(items, argument)) {
    Effects effects;
    OpRef op = add(fromPython<Handle>(item, "an item of " + argument, expected), effects);
    all.extend(ods::wrapEffects(effects, op).object);
  }
  return {all};
}

void bindEffectHelpers(nb::module_ &module) {
  using Operands = Annotated<"collections.abc.Iterable[mlir.ir.OpOperand]">;
  using Values = Annotated<"collections.abc.Iterable[mlir.ir.Value]">;
  for (auto [name, helper] :
       {std::pair("only_reads_handle", &onlyReadsHandle), {"consumes_handle", consumesHandle}})
    module.def(
        name,
        [helper](const Operands &operands) {
          return effectsOnEach<Self<Use>>(operands.object, "operands", "an OpOperand",
                                          [&](Self<Use> use, Effects &effects) {
                                            helper(use->get(), effects);
                                            return use->user;
                                          });
        },
        "operands"_a, "The effects of a transform op on these of its `op_operands`.");
  module.def(
      "produces_handle",
      [](const Values &results) {
        return effectsOnEach<ValueRef>(
            results.object, "results", "a Value", [](const ValueRef &ref, Effects &effects) {
              Value value = ref.get();
              if (auto argument = dyn_cast<BlockArgument>(value))
                producesHandle(MutableArrayRef(argument), effects);
              else
                producesHandle(ResultRange(cast<OpResult>(value)), effects);
              return OpRef(opAround(value), ref.tree());
            });
      },
      "results"_a, "The effects of a transform op on these of its results or block arguments.");
  for (auto [name, helper] :
       {std::pair("only_reads_payload", &onlyReadsPayload), {"modifies_payload", modifiesPayload}})
    module.def(
        name,
        [helper] {
          Effects effects;
          helper(effects);
          return ods::wrapEffects(effects);
        },
        "The effects of such a transform op on the payload.");
}

} // namespace

void bindTransformOps(nb::module_ &module) {
  nb::enum_<Outcome>(module, "DiagnosedSilenceableFailure", "How a transform op has ended.")
      .value("Success", Outcome::Success)
      .value("SilenceableFailure", Outcome::SilenceableFailure)
      .value("DefiniteFailure", Outcome::DefiniteFailure);
  nb::class_<TransformRewriterFace, LentRewriter> rewriter(
      module, "TransformRewriter", "Edits the payload, and keeps the handles to it up to date.");
  bindState(module);
  bindResults(module);
  bindEffectHelpers(module);

  Class transforms = createInterfaceClass<TransformOpInterface>(
      module, "TransformOpInterface", "An op that the transform interpreter applies.");
  addAttach({transforms.object(), transformTrait, &Hooks::transform, "apply"});
  Class patterns = createInterfaceClass<PatternDescriptorOpInterface>(
      module, "PatternDescriptorOpInterface",
      "An op that gives patterns to transform.apply_patterns.");
  addAttach({patterns.object(), patternsTrait, &Hooks::patterns, "populate_patterns"});
}

} // namespace keel::define
