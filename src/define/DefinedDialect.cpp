#include "define/DefinedDialect.h"

#include "compat/NestedSets.h"
#include "define/DefinedOp.h"
#include "define/format/Literals.h"

#include "mlir/IR/DialectImplementation.h"

using namespace mlir;

namespace keel::define {

DefinedDialect::DefinedDialect(StringRef name, MLIRContext *context, nb::handle materializer)
    : DynamicDialect(name, context), materializer(materializer) {
  addInliner(*this);
}

void DefinedDialect::add(std::unique_ptr<Parametric> parametric) {
  if (parametric->isType)
    addType(parametric->typeID, parametric->declareType(*this));
  else
    addAttribute(parametric->typeID, parametric->declareAttribute(*this));
  byName[(parametric->isType ? "!" : "#") + parametric->name] = parametric.get();
  byMnemonic[parametric->isType][parametric->mnemonic] = parametric.get();
  parametrics.push_back(std::move(parametric));
}

void DefinedDialect::add(std::unique_ptr<OpModel> op) {
  ops.push_back(registerOp(std::move(op), *this));
}

bool DefinedDialect::hasCast() const {
  return llvm::any_of(ops, [](OperationName name) { return traits::cast.isOn(name); });
}

Operation *DefinedDialect::materializeCast(OpBuilder &builder, Value input, Type type,
                                           Location location) const {
  for (OperationName name : ops) {
    const OpModel &model = *OpModel::of(name);
    Bindings bindings;
    if (model.has(traits::cast) && model.fields[1].constraint.accepts(input.getType(), bindings) &&
        model.fields[0].constraint.accepts(type, bindings))
      return builder.create(OperationState(location, name, input, type));
  }
  return nullptr;
}

/// The attribute with which a constant op of one attribute stands for `value`, if it can.
static std::optional<NamedAttribute> attributeFor(const OpModel &model, Attribute value,
                                                  Type type) {
  if (!model.has(traits::constant) || model.hooks.fold || model.fields.size() != 2)
    return std::nullopt;
  const Field &result = model.fields[0], &field = model.fields[1];
  Type storedType = field.builtType(type.getContext());
  Attribute stored = storedType ? retyped(value, storedType) : value;
  Bindings bindings;
  if (retyped(stored, type) != value || !result.constraint.accepts(type, bindings) ||
      !field.accepts(stored, bindings))
    return std::nullopt;
  return NamedAttribute(field.name, stored);
}

Operation *DefinedDialect::materializeConstant(OpBuilder &builder, Attribute value, Type type,
                                               Location location) {
  if (Block *block = builder.getInsertionBlock(); materializer && block && block->getParentOp())
    if (Operation *made =
            callMaterializer(materializer, block->getParentOp(), value, type, location))
      return builder.insert(made);
  for (OperationName name : ops)
    if (std::optional<NamedAttribute> attribute = attributeFor(*OpModel::of(name), value, type))
      return builder.create(OperationState(location, name, {}, type, *attribute));
  Dialect *arith = getContext()->getLoadedDialect("arith");
  return arith ? arith->materializeConstant(builder, value, type, location) : nullptr;
}

const Parametric *DefinedDialect::takeMnemonic(DialectAsmParser &parser, bool isType) const {
  const Parametric *found = byMnemonic[isType].lookup(peekKeyword(parser));
  return found && acceptLiteral(parser, found->mnemonic) ? found : nullptr;
}

// IRDL can add to the dialect, and the base class has what it added.

Type DefinedDialect::parseType(DialectAsmParser &parser) const {
  const Parametric *model = takeMnemonic(parser, /*isType=*/true);
  return model ? dyn_cast_if_present<Type>(model->parseBody(parser, {}))
               : DynamicDialect::parseType(parser);
}

Attribute DefinedDialect::parseAttribute(DialectAsmParser &parser, Type type) const {
  const Parametric *model = takeMnemonic(parser, /*isType=*/false);
  return model ? dyn_cast_if_present<Attribute>(model->parseBody(parser, type))
               : DynamicDialect::parseAttribute(parser, type);
}

static bool printParametric(Subject subject, DialectAsmPrinter &printer) {
  const Parametric *model = Parametric::of(subject);
  if (model)
    model->printBody(printer << model->mnemonic, parametersOf(subject));
  return model;
}

void DefinedDialect::printType(Type type, DialectAsmPrinter &printer) const {
  if (!printParametric(type, printer))
    DynamicDialect::printType(type, printer);
  balanceNestedSets(printer);
}

void DefinedDialect::printAttribute(Attribute attribute, DialectAsmPrinter &printer) const {
  if (!printParametric(attribute, printer))
    DynamicDialect::printAttribute(attribute, printer);
  balanceNestedSets(printer);
}

} // namespace keel::define
