#include "define/DefinedOp.h"

#include "context/Boundary.h"
#include "ods/RunTimeOp.h"
#include "passes/PatternSets.h"

using namespace mlir;

namespace keel::define {
namespace {

class DefinedOp final : public ods::RunTimeOp {
public:
  DefinedOp(std::unique_ptr<OpModel> given, Dialect &dialect)
      : RunTimeOp(given->spec.name, dialect), model(std::move(given)) {}

  Attribute convert(StringRef member, nb::handle value, bool hasBuilder,
                    Context &context) const override {
    std::optional<size_t> index = findField(model->fields, member);
    return index && (!hasBuilder || model->fields[*index].syntax.cases)
               ? model->fields[*index].convert(value, context)
               : Attribute();
  }

  Type onlyTypeOf(size_t member, Context &context) const override {
    if (member >= model->fields.size())
      return {};
    const Field &field = model->fields[member];
    if (field.type.callsPython())
      std::ignore = Boundary(context).run([&] { field.type.get(context.get()); });
    return dyn_cast_if_present<Type>(field.type.peek());
  }

  bool infersTypes() const override { return model->infersTypes(); }
  bool infersInPython() const override { return model->infersInPython(); }
  LogicalResult inferTypes(Location location, bool isQuiet, TypeRange operands,
                           ArrayRef<NamedAttribute> attributes,
                           SmallVectorImpl<Type> &types) const override {
    return model->inferTypes(OperationName::getFromOpaquePointer(this), location, isQuiet, operands,
                             attributes, types);
  }

  bool hasTrait(TypeID id) override { return llvm::is_contained(model->traitIDs, id); }
  LogicalResult verifyInvariants(Operation *op) override { return model->verify(op); }
  LogicalResult verifyRegionInvariants(Operation *op) override { return model->verifyRegions(op); }
  LogicalResult foldHook(Operation *op, ArrayRef<Attribute> constants,
                         SmallVectorImpl<OpFoldResult> &results) override;

  void getCanonicalizationPatterns(RewritePatternSet &patterns, MLIRContext *context) override {
    if (model->hooks.canonicalize)
      patterns.add(makePythonPattern(context, name, /*benefit=*/1, model->hooks.canonicalize));
  }

  OperationName::ParseAssemblyFn getParseAssemblyFn() override {
    return [this](OpAsmParser &parser, OperationState &state) -> ParseResult {
      return model->hasSyntax()
                 ? model->parse(parser, state)
                 : parser.emitError(parser.getNameLoc(), "has no custom assembly form");
    };
  }
  void printAssembly(Operation *op, OpAsmPrinter &printer, StringRef defaultDialect) override {
    if (!model->print(op, printer, defaultDialect))
      printer.printGenericOp(op);
  }

  void populateDefaultAttrs(const OperationName &, NamedAttrList &attributes) override {
    if (!model->hasProperties)
      forEachDefault([&](size_t slot, Attribute value) {
        if (!attributes.get(attributeNames[slot]))
          attributes.append(attributeNames[slot], value);
      });
  }

  // The properties are one attribute, or null, for each of attributeNames.

  int getOpPropertyByteSize() override { return static_cast<int>(numSlots() * sizeof(Attribute)); }
  void initProperties(OperationName name, OpaqueProperties storage,
                      OpaqueProperties source) override {
    if (source)
      return copyProperties(storage, source);
    llvm::fill(slotsOf(storage), Attribute());
    populateDefaultProperties(name, storage);
  }
  void populateDefaultProperties(OperationName, OpaqueProperties storage) override {
    if (model->hasProperties)
      forEachDefault([&](size_t slot, Attribute value) {
        slotsOf(storage)[slot] = slotsOf(storage)[slot] ? slotsOf(storage)[slot] : value;
      });
  }
  void deleteProperties(OpaqueProperties) override {}
  void copyProperties(OpaqueProperties to, OpaqueProperties from) override {
    llvm::copy(slotsOf(from), slotsOf(to).begin());
  }
  bool compareProperties(OpaqueProperties one, OpaqueProperties other) override {
    return llvm::equal(slotsOf(one), slotsOf(other));
  }
  llvm::hash_code hashProperties(OpaqueProperties storage) override {
    return llvm::hash_combine_range(slotsOf(storage));
  }

  std::optional<Attribute> getInherentAttr(Operation *op, StringRef wanted) override {
    for (auto [known, value] : llvm::zip(model->slotNames, slotsOf(op->getPropertiesStorage())))
      if (known == wanted)
        return value;
    return std::nullopt;
  }
  void setInherentAttr(Operation *op, StringAttr wanted, Attribute given) override {
    for (auto [known, value] : llvm::zip(attributeNames, slotsOf(op->getPropertiesStorage())))
      if (known == wanted)
        value = given;
  }
  void populateInherentAttrs(Operation *op, NamedAttrList &attributes) override {
    for (auto [known, value] : llvm::zip(attributeNames, slotsOf(op->getPropertiesStorage())))
      if (value)
        attributes.append(known, value);
  }
  /// A slot holds an attribute of any kind, so the verifier will see it.
  LogicalResult verifyInherentAttrs(OperationName, NamedAttrList &, ErrorEmitter) override {
    return success();
  }

  Attribute getPropertiesAsAttr(Operation *op) override {
    NamedAttrList attributes;
    populateInherentAttrs(op, attributes);
    return attributes.empty() ? Attribute() : attributes.getDictionary(op->getContext());
  }
  LogicalResult setPropertiesFromAttr(OperationName, OpaqueProperties storage, Attribute given,
                                      ErrorEmitter emitError) override {
    auto dictionary = dyn_cast<DictionaryAttr>(given);
    if (!model->hasProperties)
      return emitError()
             << "this operation does not support properties; its attributes go in {...}";
    if (!dictionary)
      return emitError() << "expected DictionaryAttr to set properties";
    for (auto [known, value] : llvm::zip(attributeNames, slotsOf(storage)))
      if (Attribute found = dictionary.get(known))
        value = found;
    return success();
  }

  const std::unique_ptr<OpModel> model;

private:
  size_t numSlots() const { return model->hasProperties ? model->slotNames.size() : 0; }
  MutableArrayRef<Attribute> slotsOf(OpaqueProperties storage) const {
    return {storage.as<Attribute *>(), numSlots()};
  }

  /// An optional attribute may have a default too, which stands for it only when it is read.
  void forEachDefault(function_ref<void(size_t, Attribute)> visit) const {
    size_t slot = 0;
    for (const Field &field : model->fields) {
      if (field.arity == Arity::Defaulted && field.defaultValue())
        visit(slot, field.defaultValue());
      slot += field.isAttribute();
    }
  }
};

LogicalResult DefinedOp::foldHook(Operation *op, ArrayRef<Attribute> constants,
                                  SmallVectorImpl<OpFoldResult> &results) {
  // MLIR folds ops that nothing has verified yet. In a graph, or in code that is never reached, an
  // op may use its own result, and must not be replaced by that.
  bool canFold = model->layOut(op) && llvm::none_of(op->getOperands(), [&](Value operand) {
                   return operand.getDefiningOp() == op;
                 });
  if (canFold && model->hooks.fold && succeeded(callFold(*model, op, constants, results)) &&
      (!model->has(traits::constant) || isa<Attribute>(results.back())))
    return success();
  // It takes for granted that a constant folds.
  if (model->has(traits::constant)) {
    results.assign(std::max(op->getNumResults(), 1U), constantValueOf(*model, op));
    return success();
  }
  return success(canFold && llvm::any_of(model->traits, [&](const Trait *trait) {
                   return trait->fold && succeeded(trait->fold(op, constants, results));
                 }));
}

} // namespace

Attribute constantValueOf(const OpModel &model, Operation *op) {
  auto isAttribute = std::mem_fn(&Field::isAttribute);
  if (llvm::count_if(model.fields, isAttribute) == 1 && op->getNumResults() == 1)
    if (Attribute value =
            model.attributeOf(op, llvm::find_if(model.fields, isAttribute) - model.fields.begin()))
      return retyped(value, op->getResult(0).getType());
  // Equal values would make two such ops one.
  return ArrayAttr::get(op->getContext(), {op->getName().getIdentifier(), op->getAttrDictionary()});
}

OpModel *OpModel::of(OperationName name) {
  const ods::RunTimeOp *op = ods::RunTimeOp::of(name);
  return op ? static_cast<const DefinedOp *>(op)->model.get() : nullptr;
}

OperationName registerOp(std::unique_ptr<OpModel> model, Dialect &dialect) {
  auto op = std::make_unique<DefinedOp>(std::move(model), dialect);
  auto name = OperationName::getFromOpaquePointer(op.get());
  ArrayRef<StringRef> attributeNames = op->model->slotNames;
  RegisteredOperationName::insert(std::move(op), attributeNames);
  attachInterfaces(name);
  return name;
}

} // namespace keel::define
