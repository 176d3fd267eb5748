// MLIR's interfaces for defined ops. What C++ authors write by hand follows here from the op's
// members.

#include "define/Callbacks.h"
#include "define/DefinedDialect.h"
#include "define/OpModel.h"
#include "ir/Handles.h"
#include "ods/Effects.h"

#include "mlir/Bytecode/BytecodeImplementation.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/RegionKindInterface.h"
#include "mlir/Interfaces/CastInterfaces.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;

namespace keel::define {

/// The member that names the callee, if the op has the members of a call.
static std::optional<size_t> findCallee(const OpModel &model) {
  for (auto [index, member] : llvm::enumerate(model.spec.members))
    if (member.kind == Kind::Attribute && member.arity == Arity::One &&
        member.hint.ends_with("SymbolRefAttr"))
      return index;
  auto operands = model.membersOf(Kind::Operand);
  return operands.empty() || model.fields[*operands.begin()].mayBeAbsent()
             ? std::nullopt
             : std::optional(*operands.begin());
}

/// For each successor member, the operand member that it is given, if any. Nothing if the variadic
/// operands do not pair up with the successors in order.
static std::optional<SmallVector<std::optional<size_t>, 2>> findForwarded(const OpModel &model) {
  auto groups = llvm::filter_to_vector(model.membersOf(Kind::Operand), [&](size_t index) {
    return model.fields[index].arity >= Arity::Many;
  });
  ArrayRef<size_t> rest = groups;
  SmallVector<std::optional<size_t>, 2> forwarded;
  for (size_t successor : model.membersOf(Kind::Successor)) {
    bool isSingle = model.fields[successor].arity == Arity::One;
    bool isPaired = !rest.empty() &&
                    model.fields[rest.front()].arity == (isSingle ? Arity::Many : Arity::Nested);
    if (isSingle && !isPaired && !groups.empty())
      return std::nullopt;
    forwarded.push_back(isPaired ? std::optional(rest.consume_front()) : std::nullopt);
  }
  return rest.empty() && !forwarded.empty() ? std::optional(forwarded) : std::nullopt;
}

// An op overrides the default of an interface by hiding it.
// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method)

/// The C++ class of every defined op. Each gets only the interfaces that it has asked for.
class OpAdapter
    : public Op<OpAdapter, OpTrait::VariadicOperands, OpTrait::VariadicResults,
                OpTrait::VariadicRegions, OpTrait::VariadicSuccessors, SymbolOpInterface::Trait,
                SymbolUserOpInterface::Trait, ArgAndResultAttrsOpInterface::Trait,
                CallOpInterface::Trait, CallableOpInterface::Trait, FunctionOpInterface::Trait,
                BranchOpInterface::Trait, RegionBranchTerminatorOpInterface::Trait,
                LoopLikeOpInterface::Trait, RegionKindInterface::Trait,
                MemoryEffectOpInterface::Trait, ConditionallySpeculatable::Trait,
                BytecodeOpInterface::Trait, OpAsmOpInterface::Trait> {
public:
  using Op::Op;
  static bool classof(Operation *) { return true; }

  const OpModel &model() { return *OpModel::of((*this)->getName()); }

  using FunctionOpInterface::Trait<OpAdapter>::getNumResults;
  bool isDeclaration() { return model().has(traits::function) && isExternal(); }

  ArrayAttr getArgAttrsAttr() { return (*this)->getAttrOfType<ArrayAttr>(argumentAttrsName); }
  ArrayAttr getResAttrsAttr() { return (*this)->getAttrOfType<ArrayAttr>(resultAttrsName); }
  void setArgAttrsAttr(ArrayAttr value) { setOrRemove(argumentAttrsName, value); }
  void setResAttrsAttr(ArrayAttr value) { setOrRemove(resultAttrsName, value); }
  Attribute removeArgAttrsAttr() { return (*this)->removeAttr(argumentAttrsName); }
  Attribute removeResAttrsAttr() { return (*this)->removeAttr(resultAttrsName); }

  FunctionType getFunctionType() {
    auto held = (*this)->getAttrOfType<TypeAttr>(functionTypeName);
    return held ? dyn_cast<FunctionType>(held.getValue()) : FunctionType();
  }
  void setFunctionTypeAttr(TypeAttr type) { (*this)->setAttr(functionTypeName, type); }
  ArrayRef<Type> getArgumentTypes() {
    return getFunctionType() ? getFunctionType().getInputs() : ArrayRef<Type>();
  }
  ArrayRef<Type> getResultTypes() {
    return getFunctionType() ? getFunctionType().getResults() : ArrayRef<Type>();
  }
  Region *getCallableRegion() {
    return (*this)->getNumRegions() && !(*this)->getRegion(0).empty() ? &(*this)->getRegion(0)
                                                                      : nullptr;
  }

  CallInterfaceCallable getCallableForCallee() {
    if (callsValue())
      return (*this)->getNumOperands() ? (*this)->getOperand(0) : Value();
    return dyn_cast_if_present<SymbolRefAttr>(model().attributeOf(*this, *findCallee(model())));
  }
  void setCalleeFromCallable(CallInterfaceCallable callee) {
    if (callsValue() && isa<Value>(callee))
      (*this)->setOperand(0, llvm::cast<Value>(callee));
    else if (!callsValue() && isa<SymbolRefAttr>(callee))
      (*this)->setAttr(model().fields[*findCallee(model())].name,
                       llvm::cast<SymbolRefAttr>(callee));
  }
  OperandRange getArgOperands() { return getArgOperandsMutable(); }
  MutableOperandRange getArgOperandsMutable() { return operandsFrom(callsValue()); }
  LogicalResult verifySymbolUses(SymbolTableCollection &tables);

  SuccessorOperands getSuccessorOperands(unsigned index);
  Block *getSuccessorForOperands(ArrayRef<Attribute> constants) {
    if (model().hooks.successorFor && model().layOut(*this))
      return callSuccessorFor(model(), *this, constants);
    return (*this)->getNumSuccessors() == 1 ? (*this)->getSuccessor(0) : nullptr;
  }
  MutableOperandRange getMutableSuccessorOperands(RegionSuccessor) { return operandsFrom(0); }

  SmallVector<Region *> getLoopRegions() {
    return llvm::to_vector(llvm::make_pointer_range((*this)->getRegions()));
  }
  static RegionKind getRegionKind(unsigned) { return RegionKind::Graph; }
  static bool hasSSADominance(unsigned) { return false; }

  void getAsmResultNames(OpAsmSetValueNameFn setName) {
    if (std::optional<Layout> layout = model().layOut(*this))
      for (size_t member : model().membersOf(Kind::Result))
        if ((*layout)[member].size && !model().fields[member].name.empty())
          setName((*this)->getResult((*layout)[member].start), model().fields[member].name);
  }

  /// These two also serve ops that are not defined here.
  void getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects);
  Speculation::Speculatability getSpeculatability();

  static LogicalResult readProperties(DialectBytecodeReader &reader, OperationState &state);
  void writeProperties(DialectBytecodeWriter &writer);

private:
  bool callsValue() { return !model().fields[*findCallee(model())].isAttribute(); }
  void setOrRemove(StringRef name, Attribute value) {
    value ? (*this)->setAttr(name, value) : void((*this)->removeAttr(name));
  }
  MutableOperandRange operandsOf(size_t member, const Layout &layout);
  MutableOperandRange operandsFrom(unsigned first);
};
// NOLINTEND(bugprone-derived-method-shadowing-base-method)

} // namespace keel::define

MLIR_DECLARE_EXPLICIT_TYPE_ID(keel::define::OpAdapter)
MLIR_DEFINE_EXPLICIT_TYPE_ID(keel::define::OpAdapter)

namespace keel::define {

MutableOperandRange OpAdapter::operandsOf(size_t member, const Layout &layout) {
  SmallVector<MutableOperandRange::OperandSegment, 1> segments;
  if (Attribute sizes = model().sizesOf(*this, Kind::Operand))
    segments.emplace_back(model().spec.members[member].position,
                          NamedAttribute(ods::operandSizesName, sizes));
  return {*this, layout[member].start, layout[member].size, segments};
}

/// If they are one member, the size of its group follows their changes.
MutableOperandRange OpAdapter::operandsFrom(unsigned first) {
  unsigned total = (*this)->getNumOperands();
  first = std::min(first, total);
  if (std::optional<Layout> layout = model().layOut(*this))
    for (size_t member : model().membersOf(Kind::Operand))
      if (model().fields[member].arity == Arity::Many && (*layout)[member].start == first &&
          (*layout)[member].size == total - first)
        return operandsOf(member, *layout);
  return {*this, first, total - first};
}

SuccessorOperands OpAdapter::getSuccessorOperands(unsigned index) {
  if (std::optional<Layout> layout = model().layOut(*this))
    for (auto forwarded = *findForwarded(model());
         auto [successor, member] :
         llvm::zip_equal(model().membersOf(Kind::Successor), forwarded)) {
      unsigned inner = index - (*layout)[successor].start;
      if (!member || inner >= (*layout)[successor].size)
        continue;
      MutableOperandRange all = operandsOf(*member, *layout);
      if (model().fields[*member].arity != Arity::Nested)
        return SuccessorOperands(all);
      size_t holder = model().spec.members[*member].related;
      if (inner < model().innerSizesOf(*this, *member).size())
        return SuccessorOperands(
            all.split({model().fields[holder].name, model().attributeOf(*this, holder)})[inner]);
    }
  return SuccessorOperands(MutableOperandRange(*this, 0, 0));
}

LogicalResult OpAdapter::verifySymbolUses(SymbolTableCollection &tables) {
  auto name = dyn_cast_if_present<SymbolRefAttr>(getCallableForCallee());
  if (!name)
    return success();
  auto callee =
      dyn_cast_if_present<CallableOpInterface>(tables.lookupNearestSymbolFrom(*this, name));
  if (!callee)
    return model().isFromTableGen ? success()
                                  : emitOpError() << name << " does not name a function";
  // The inliner casts what differs, if the dialect has an op for that.
  bool mayDiffer = model().isFromTableGen || DefinedDialect::of((*this)->getDialect())->hasCast();
  auto fit = [&](Type one, Type other) { return mayDiffer || one == other; };
  if (llvm::equal(getArgOperands().getTypes(), callee.getArgumentTypes(), fit) &&
      llvm::equal((*this)->getResultTypes(), callee.getResultTypes(), fit))
    return success();
  return emitOpError("has the type ")
         << FunctionType::get(getContext(), getArgOperands().getTypes(), (*this)->getResultTypes())
         << ", but " << name << " has "
         << FunctionType::get(getContext(), callee.getArgumentTypes(), callee.getResultTypes());
}

static void addEffect(const OpModel &model, Operation *op, const Effect &effect,
                      const Layout &layout,
                      SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  auto add = [&](auto... target) {
    effects.emplace_back(effect.effect, target..., effect.stage, effect.isOnFullRegion,
                         effect.resource);
  };
  if (!effect.member)
    return add();
  const Field &field = model.fields[*effect.member];
  if (field.isAttribute()) {
    auto symbol = dyn_cast_if_present<SymbolRefAttr>(model.attributeOf(op, *effect.member));
    return symbol ? add(symbol) : add();
  }
  ods::Span span = layout[*effect.member];
  for (unsigned index : llvm::seq(span.start, span.start + span.size))
    field.kind == Kind::Operand  ? add(&op->getOpOperand(index))
    : field.kind == Kind::Result ? add(op->getOpResult(index))
                                 : add();
}

void OpAdapter::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  Operation *op = *this;
  const OpModel *own = OpModel::of(op->getName());
  bool areKnown = false;
  if (own && !own->hooks.effects) {
    if (own->effects->empty())
      return;
    std::optional<Layout> layout = own->layOut(op);
    areKnown = layout.has_value();
    for (const Effect &effect : areKnown ? ArrayRef(*own->effects) : ArrayRef<Effect>())
      addEffect(*own, op, effect, *layout, effects);
  } else {
    areKnown = askPython(op, "an analysis", [&](const OpRef &ref) {
      nb::handle target = hooksOf(Context::of(ref), op->getName()).effects;
      ods::unwrapEffects(invoke(target.attr("get_effects"), {wrap(ref)}), ref, effects);
    });
  }
  if (!areKnown)
    effects.append({MemoryEffects::Read::get(), MemoryEffects::Write::get()});
}

Speculation::Speculatability OpAdapter::getSpeculatability() {
  Operation *op = *this;
  auto answer = Speculation::NotSpeculatable;
  if (const OpModel *own = OpModel::of(op->getName()); own && !own->hooks.speculatability)
    return op->hasTrait<OpTrait::AlwaysSpeculatableImplTrait>() ? Speculation::Speculatable
           : op->hasTrait<OpTrait::RecursivelySpeculatableImplTrait>()
               ? Speculation::RecursivelySpeculatable
               : answer;
  askPython(op, "an analysis", [&](const OpRef &ref) {
    nb::handle target = hooksOf(Context::of(ref), op->getName()).speculatability;
    answer = fromPython<Speculation::Speculatability>(
        invoke(target.attr("get_speculatability"), {wrap(ref)}),
        "what get_speculatability() returned", "a Speculatability");
  });
  return answer;
}

namespace {

/// From this version on, the sizes of groups come last, and are not attributes.
constexpr int64_t nativeSizesVersion = 6;

struct Stored {
  StringRef name;
  bool isOptional;
  /// How many sizes it holds, if they are stored as numbers.
  unsigned numSizes = 0;
};

/// The order of the code that ODS generates, so that bytecode passes to and from the dialect in
/// C++.
SmallVector<Stored> storedOrder(const OpModel &model, int64_t version) {
  SmallVector<Stored> order;
  for (const Field &field : model.fields)
    if (field.isAttribute())
      order.push_back({field.name, field.mayBeAbsent()});
  for (Kind kind : {Kind::Operand, Kind::Result})
    if (const ods::Groups &groups = model.spec.groupsOf(kind); groups.segmented)
      order.push_back({sizesNameOf(kind), false,
                       version < nativeSizesVersion ? 0 : groups.numFixed + groups.numVariable});
  llvm::sort(order, [](const Stored &one, const Stored &other) {
    return std::pair(one.numSizes != 0, one.name) < std::pair(other.numSizes != 0, other.name);
  });
  return order;
}

} // namespace

LogicalResult OpAdapter::readProperties(DialectBytecodeReader &reader, OperationState &state) {
  for (const Stored &stored : storedOrder(*OpModel::of(state.name), reader.getBytecodeVersion())) {
    Attribute value;
    SmallVector<int32_t> sizes(stored.numSizes);
    if (failed(stored.numSizes     ? reader.readSparseArray(MutableArrayRef(sizes))
               : stored.isOptional ? reader.readOptionalAttribute(value)
                                   : reader.readAttribute(value)))
      return failure();
    if (value || stored.numSizes)
      state.attributes.set(stored.name,
                           value ? value : DenseI32ArrayAttr::get(state.getContext(), sizes));
  }
  return success();
}

void OpAdapter::writeProperties(DialectBytecodeWriter &writer) {
  for (const Stored &stored : storedOrder(model(), writer.getBytecodeVersion())) {
    Attribute value = (*this)->getAttr(stored.name);
    // What an invalid op lacks is written as something that keeps it invalid.
    SmallVector<int32_t> sizes(stored.numSizes);
    if (auto array = dyn_cast_if_present<DenseI32ArrayAttr>(value);
        array && array.size() == stored.numSizes)
      sizes.assign(array.asArrayRef());
    if (stored.numSizes)
      writer.writeSparseArray(ArrayRef(sizes));
    else if (stored.isOptional)
      writer.writeOptionalAttribute(value);
    else
      writer.writeAttribute(value ? value : UnitAttr::get(getContext()));
  }
}

namespace {

/// The last of `Interfaces` is the one that counts, and the others are its bases.
template <typename... Interfaces>
constexpr Trait implemented(StringRef name, Trait trait = {}) {
  using Main = std::tuple_element_t<sizeof...(Interfaces) - 1, std::tuple<Interfaces...>>;
  trait.name = name;
  trait.interfaceID = TypeID::get<Main>;
  trait.attach = [](OperationName op) {
    ((op.hasInterface<Interfaces>()
          ? void()
          : op.attachInterface<typename Interfaces::template Model<OpAdapter>>()),
     ...);
  };
  return trait;
}

const char *lackedByCall(const OpModel &model) {
  const ods::Groups &operands = model.spec.operands;
  std::optional<size_t> callee = findCallee(model);
  bool fits =
      callee &&
      (!operands.numVariable ||
       (operands.numVariable == 1 && operands.numFixed == !model.fields[*callee].isAttribute()));
  return fits ? nullptr
              : "a symbol reference or a first operand for the callee, and only the arguments as "
                "other operands";
}

const char *lackedByCallable(const OpModel &model) {
  std::optional<size_t> type = findField(model.fields, functionTypeName);
  // A type of the dialect's own tells its arguments only to C++.
  bool fits =
      type && model.spec.members[*type].hint == "TypeAttr" && model.spec.numFixedRegions == 1 &&
      !model.spec.hasVariadicRegions &&
      (!model.isFromTableGen || model.fields[*type].summary == "type attribute of function type");
  return fits ? nullptr : "an attribute function_type, which is a FunctionType, and one region";
}

const char *lackedByFunction(const OpModel &model) {
  return model.membersOf(Kind::Operand).empty() && model.membersOf(Kind::Result).empty()
             ? lackedByCallable(model)
             : "no operands or results";
}

const char *lackedByCast(const OpModel &model) {
  bool fits = model.fields.size() == 2 && model.spec.operands.numFixed == 1 &&
              model.spec.results.numFixed == 1;
  return fits ? nullptr : "one operand, one result and nothing else";
}

LogicalResult verifyCallable(Operation *op) {
  OpAdapter callable(op);
  if (!callable.getFunctionType())
    return op->emitOpError("requires a function type in '") << functionTypeName << "'";
  Region *body = callable.getCallableRegion();
  if (body && body->getArgumentTypes() != TypeRange(callable.getArgumentTypes()))
    return op->emitOpError("has a body that takes (")
           << body->getArgumentTypes() << "), but the type " << callable.getFunctionType();
  return success();
}

constexpr StringRef basesOfFunction[] = {"SymbolOpInterface", "CallableOpInterface"};

} // namespace

namespace traits {

const Trait symbol = implemented<SymbolOpInterface>(
    "SymbolOpInterface", {.verify = SymbolOpInterface::Trait<OpAdapter>::verifyTrait});
const Trait call =
    implemented<SymbolUserOpInterface, ArgAndResultAttrsOpInterface, CallOpInterface>(
        "CallOpInterface", {.lacks = lackedByCall});
const Trait callable = implemented<ArgAndResultAttrsOpInterface, CallableOpInterface>(
    "CallableOpInterface", {.verify = verifyCallable, .lacks = lackedByCallable});
const Trait function = implemented<FunctionOpInterface>(
    "FunctionOpInterface", {.verify = FunctionOpInterface::Trait<OpAdapter>::verifyTrait,
                            .lacks = lackedByFunction,
                            .implies = basesOfFunction});
const Trait branch = implemented<BranchOpInterface>(
    "BranchOpInterface",
    {.verify = BranchOpInterface::Trait<OpAdapter>::verifyTrait, .lacks = [](const OpModel &model) {
       return findForwarded(model)
                  ? nullptr
                  : "successors, and either no variadic operand or one for each of them";
     }});
const Trait returnLike = implemented<RegionBranchTerminatorOpInterface>(
    "ReturnLike", {.traitID = TypeID::get<OpTrait::ReturnLike>, .lacks = [](const OpModel &model) {
                     return model.membersOf(Kind::Result).empty() &&
                                    model.membersOf(Kind::Successor).empty()
                                ? nullptr
                                : "no results or successors";
                   }});
const Trait loop = implemented<LoopLikeOpInterface>(
    "LoopLikeOpInterface", {.lacks = [](const OpModel &model) {
      return model.spec.numFixedRegions == 1 && !model.spec.hasVariadicRegions ? nullptr
                                                                               : "one region";
    }});
const Trait graphRegions = implemented<RegionKindInterface>(
    "HasOnlyGraphRegion", {.traitID = TypeID::get<OpTrait::HasOnlyGraphRegion>});
const Trait memoryEffects = implemented<MemoryEffectOpInterface>("MemoryEffectOpInterface");
const Trait speculatable = implemented<ConditionallySpeculatable>("ConditionallySpeculatable");
const Trait resultNames = implemented<OpAsmOpInterface>("OpAsmOpInterface");
const Trait bytecode = implemented<BytecodeOpInterface>("BytecodeOpInterface");
const Trait cast = {
    .name = "CastOpInterface", .fold = impl::foldCastInterfaceOp, .lacks = lackedByCast};

} // namespace traits

} // namespace keel::define
