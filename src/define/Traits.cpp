#include "define/Traits.h"

#include "define/OpModel.h"

#include "mlir/Dialect/Traits.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace keel::define {
namespace {

struct AnyOp : OpState {};

/// A trait as MLIR verifies it.
template <template <typename> class Native>
constexpr Trait stock(StringRef name, Trait trait = {}) {
  trait.name = name;
  trait.traitID = TypeID::get<Native>;
  if constexpr (requires { Native<AnyOp>::verifyTrait(nullptr); })
    trait.verify = trait.verify ? trait.verify : Native<AnyOp>::verifyTrait;
  if constexpr (requires { Native<AnyOp>::verifyRegionTrait(nullptr); })
    trait.verifyRegions = Native<AnyOp>::verifyRegionTrait;
  return trait;
}

/// One whose own verifier needs the class of the op, or that has nothing to verify.
template <template <typename> class Native>
constexpr Trait marker(StringRef name, Trait trait = {}) {
  trait.name = name;
  trait.traitID = TypeID::get<Native>;
  return trait;
}

#define KEEL_STOCK(name, ...) stock<OpTrait::name>(#name, {__VA_ARGS__})
#define KEEL_MARKER(name, ...) marker<OpTrait::name>(#name, {__VA_ARGS__})

const OpModel &modelOf(Operation *op) { return *OpModel::of(op->getName()); }

size_t countOf(const OpModel &model, Kind kind) { return llvm::range_size(model.membersOf(kind)); }

bool hasOneResult(const OpModel &model) {
  return model.spec.results.numFixed == 1 && !model.spec.results.numVariable;
}

const char *lackedByConstant(const OpModel &model) {
  if (!hasOneResult(model) || countOf(model, Kind::Operand) || countOf(model, Kind::Region))
    return "one result, and no operands or regions";
  bool hasValue = llvm::count_if(model.fields, std::mem_fn(&Field::isAttribute)) == 1;
  return hasValue || model.hooks.fold ? nullptr : "one attribute, or a method fold";
}

template <unsigned maxOperands>
const char *lackedByRepeatable(const OpModel &model) {
  const ods::Groups &operands = model.spec.operands;
  bool fits = hasOneResult(model) && !operands.numVariable && operands.numFixed &&
              operands.numFixed <= maxOperands;
  return fits               ? nullptr
         : maxOperands == 1 ? "one operand and one result"
                            : "one or two operands, and one result";
}

template <OpFoldResult (*foldOne)(Operation *)>
LogicalResult foldToSameType(Operation *op, ArrayRef<Attribute>,
                             SmallVectorImpl<OpFoldResult> &results) {
  auto value = dyn_cast_if_present<Value>(foldOne(op));
  if (!value || value.getType() != op->getResult(0).getType())
    return failure();
  results.push_back(value);
  return success();
}

LogicalResult verifySingleBlock(Operation *op) {
  for (auto [index, region] : llvm::enumerate(op->getRegions())) {
    if (region.empty())
      continue;
    if (!region.hasOneBlock())
      return op->emitOpError("expects region #") << index << " to have 0 or 1 blocks";
    if (region.front().empty() && !op->hasTrait<OpTrait::NoTerminator>())
      return op->emitOpError("expects a non-empty block");
  }
  return success();
}

LogicalResult verifyImplicitTerminator(Operation *op) {
  StringRef wanted = modelOf(op).implicitTerminator;
  for (Region &region : op->getRegions())
    if (!region.empty() && !region.front().empty() &&
        region.front().back().getName().getStringRef() != wanted)
      return op->emitOpError("expects regions to end with '")
             << wanted << "', found '" << region.front().back().getName() << "'";
  return success();
}

LogicalResult verifyParent(Operation *op) {
  ArrayRef<std::string> parents = modelOf(op).parents;
  if (op->getParentOp() && llvm::is_contained(parents, op->getParentOp()->getName().getStringRef()))
    return success();
  return op->emitOpError("expects parent op ")
         << (parents.size() == 1 ? "'" : "to be one of '") << llvm::join(parents, ", ") << "'";
}

template <bool withResults>
void tieTypes(OpModel &model) {
  model.typeRules.tie([](const Field &field) {
    return field.kind == Kind::Operand || (withResults && field.kind == Kind::Result);
  });
}

constexpr StringRef impliesSingleBlock[] = {"SingleBlock"};
constexpr StringRef impliesSpeculatable[] = {"ConditionallySpeculatable"};

const Trait plainTraits[] = {
    KEEL_STOCK(IsTerminator),
    KEEL_MARKER(NoTerminator),
    KEEL_STOCK(IsIsolatedFromAbove),
    KEEL_MARKER(HasRecursiveMemoryEffects),
    KEEL_MARKER(AffineScope),
    KEEL_MARKER(AutomaticAllocationScope),
    KEEL_MARKER(MemRefsNormalizable),
    KEEL_STOCK(NoRegionArguments),
    KEEL_MARKER(IsCommutative, .fold = OpTrait::impl::foldCommutative),
    KEEL_MARKER(IsInvolution, .fold = foldToSameType<OpTrait::impl::foldInvolution>,
                .lacks = lackedByRepeatable<1>),
    KEEL_MARKER(IsIdempotent, .fold = foldToSameType<OpTrait::impl::foldIdempotent>,
                .lacks = lackedByRepeatable<2>),
    KEEL_STOCK(SameTypeOperands, .apply = tieTypes<false>),
    KEEL_STOCK(SameOperandsAndResultType, .apply = tieTypes<true>),
    KEEL_STOCK(SameOperandsShape),
    KEEL_STOCK(SameOperandsAndResultShape),
    KEEL_STOCK(SameOperandsElementType),
    KEEL_STOCK(SameOperandsAndResultElementType),
    KEEL_STOCK(SameOperandsAndResultRank),
    KEEL_STOCK(ResultsAreFloatLike),
    KEEL_STOCK(ResultsAreBoolLike),
    KEEL_STOCK(ResultsBroadcastableShape),
    KEEL_STOCK(Elementwise),
    KEEL_MARKER(Scalarizable),
    KEEL_MARKER(Vectorizable),
    KEEL_MARKER(Tensorizable),
    KEEL_MARKER(SymbolTable, .verifyRegions = detail::verifySymbolTable),
    KEEL_MARKER(AlwaysSpeculatableImplTrait, .implies = impliesSpeculatable),
    KEEL_MARKER(RecursivelySpeculatableImplTrait, .implies = impliesSpeculatable),
    {.name = "NoMemoryEffect", .apply = [](OpModel &model) { model.effects.emplace(); }},
    {.name = "HasParent", .verify = verifyParent},
    {.name = "SingleBlockImplicitTerminator",
     .verifyRegions = verifyImplicitTerminator,
     .implies = impliesSingleBlock},
    // The row says these, and Python can give what the others stand for.
    KEEL_MARKER(AttrSizedOperandSegments),
    KEEL_MARKER(AttrSizedResultSegments),
    {.name = "InferTypeOpAdaptor"},
    {.name = "InferShapedTypeOpAdaptor"},
    {.name = "InferTensorType"}};

} // namespace

const Trait traits::constant = KEEL_MARKER(ConstantLike, .lacks = lackedByConstant);
const Trait traits::singleBlock = KEEL_MARKER(SingleBlock, .verify = verifySingleBlock);

const Trait *findTrait(StringRef name) {
  using namespace traits;
  for (const Trait *trait : {&constant, &singleBlock, &branch, &call, &callable, &traits::cast,
                             &function, &graphRegions, &loop, &returnLike, &speculatable, &symbol})
    if (trait->name == name)
      return trait;
  const Trait *found =
      llvm::find_if(plainTraits, [&](const Trait &trait) { return trait.name == name; });
  return found == std::end(plainTraits) ? nullptr : found;
}

bool Trait::isOn(OperationName op) const {
  if (const OpModel *model = OpModel::of(op))
    return model->has(*this);
  return traitID ? op.hasTrait(traitID()) : interfaceID && op.hasInterface(interfaceID());
}

const char *OpModel::add(const Trait &trait) {
  if (has(trait))
    return nullptr;
  if (const char *lack = trait.lacks ? trait.lacks(*this) : nullptr)
    return lack;
  for (StringRef name : trait.implies)
    if (const char *lack = add(*findTrait(name)))
      return lack;
  traits.push_back(&trait);
  if (trait.traitID)
    traitIDs.push_back(trait.traitID());
  if (trait.apply)
    trait.apply(*this);
  return nullptr;
}

void OpModel::readTraits(const Entry &entry, Loader &loader) {
  for (nb::handle item : entry.items("traits")) {
    Entry described(item);
    std::string cppName = described.text("name"), scope = described.text("namespace");
    StringRef name = lastName(StringRef(cppName).split("::Trait").first);
    bool isOfMlir = llvm::is_contained({"", "mlir", "OpTrait"}, StringRef(scope));
    const Trait *trait = isOfMlir ? findTrait(name) : nullptr;
    if (nb::handle verifier = trait ? nb::handle() : loader.supplied(name))
      hooks.verifiers.insert(hooks.verifiers.begin(), verifier);
    else if (!trait && !described.flag("interface"))
      loader.unknownTraits.append(
          nb::make_tuple(name, StringRef(described.text("where")), spec.name));
    if (!trait)
      continue;

    for (nb::handle op : described.items("ops")) {
      if (!asText(op).contains('.'))
        loader.lack({asText(op).str(), "", "it is the C++ class of an op, whose name is needed"});
      (name == "HasParent" ? parents.emplace_back() : implicitTerminator) = asText(op);
    }
    // What a .td file leaves to C++ need not follow the conventions that are assumed here.
    if (const char *lack = add(*trait); lack && !isFromTableGen)
      throwValueError("the trait {0} needs {1}", described.text("label"), lack);
  }
  // MLIR finds the groups of operands by these.
  for (auto [kind, name] : {std::pair(Kind::Operand, "AttrSizedOperandSegments"),
                            {Kind::Result, "AttrSizedResultSegments"}})
    if (isSegmented(kind))
      add(*findTrait(name));
}

void attachInterfaces(OperationName name) {
  const OpModel &model = *OpModel::of(name);
  SmallVector<const Trait *> all = model.traits;
  if (model.effects)
    all.push_back(&traits::memoryEffects);
  if (model.isFromTableGen && llvm::range_size(model.membersOf(Kind::Result)) > 1)
    all.push_back(&traits::resultNames);
  if (model.hasProperties)
    all.push_back(&traits::bytecode);
  for (const Trait *trait : all)
    if (trait->attach && !name.hasInterface(trait->interfaceID()))
      trait->attach(name);
}

} // namespace keel::define
