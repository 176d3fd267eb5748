// The verifier of a defined op. Its messages follow those that ODS generates.

#include "define/OpModel.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace keel::define {

static LogicalResult verifyAttribute(Operation *op, const Field &field, Attribute value,
                                     Bindings &bindings) {
  if (!value)
    return field.mayBeAbsent() ? success()
                               : op->emitOpError("requires attribute '") << field.name << "'";
  if (field.accepts(value, bindings))
    return success();
  return op->emitOpError("attribute '")
         << field.name << "' failed to satisfy constraint: " << field.describe();
}

static LogicalResult verifyValues(Operation *op, const Field &field, ods::Span span,
                                  Bindings &bindings) {
  for (unsigned index : llvm::seq(span.start, span.start + span.size)) {
    Type type = field.kind == Kind::Operand ? op->getOperand(index).getType()
                                            : op->getResult(index).getType();
    if (!field.constraint.accepts(type, bindings))
      return op->emitOpError(nounOf(field.kind))
             << " #" << index << " must be " << field.describe() << ", but got " << type;
  }
  return success();
}

static LogicalResult verifyRegionsOrSuccessors(Operation *op, const Field &field, ods::Span span) {
  for (unsigned index : llvm::seq(span.start, span.start + span.size)) {
    Datum self =
        field.kind == Kind::Region ? Datum(&op->getRegion(index)) : Datum(op->getSuccessor(index));
    if (!field.constraint.holds({op->getContext(), self, op}))
      return op->emitOpError(nounOf(field.kind))
             << " #" << index << " ('" << field.name
             << "') failed to verify constraint: " << field.summary;
  }
  return success();
}

LogicalResult OpModel::verifyMembers(Operation *op, const Layout &layout) const {
  Bindings bindings;
  // Results come first among the members, but a variable is best bound by an operand.
  for (size_t step = 0, first = spec.results.numFixed + spec.results.numVariable;
       step < fields.size(); ++step) {
    size_t index = step + first - (step + first < fields.size() ? 0 : fields.size());
    const Field &field = fields[index];
    if (failed(field.isAttribute() ? verifyAttribute(op, field, attributeOf(op, index), bindings)
               : field.kind == Kind::Operand || field.kind == Kind::Result
                   ? verifyValues(op, field, layout[index], bindings)
                   : verifyRegionsOrSuccessors(op, field, layout[index])))
      return failure();
  }
  return success();
}

/// A shape may be known better, or less well, than inference knows it.
static bool isCompatible(Type inferred, Type actual) {
  return inferred == actual || (isa<TensorType>(inferred) && isa<TensorType>(actual) &&
                                getElementTypeOrSelf(inferred) == getElementTypeOrSelf(actual) &&
                                succeeded(verifyCompatibleShape(inferred, actual)));
}

LogicalResult OpModel::verifyInferredTypes(Operation *op) const {
  SmallVector<Type> inferred;
  if (failed(inferTypes(op->getName(), op->getLoc(), /*isQuiet=*/false, op->getOperandTypes(),
                        op->getAttrDictionary().getValue(), inferred)))
    return failure();
  if (llvm::equal(inferred, op->getResultTypes(), isCompatible))
    return success();
  return op->emitOpError("inferred type(s) ")
         << inferred << " are incompatible with return type(s) of operation "
         << op->getResultTypes();
}

LogicalResult OpModel::verify(Operation *op) const {
  std::optional<Layout> layout = layOut(op, [&] { return op->emitOpError(); });
  if (!layout || failed(verifyMembers(op, *layout)))
    return failure();
  for (const Condition &condition : conditions)
    if (!condition.constraint.holds({op->getContext(), op, op}))
      return op->emitOpError("failed to verify that ") << condition.summary;
  // A predicate or a verifier may attach a trait.
  for (size_t index = 0; index < traits.size(); ++index) // NOLINT(modernize-loop-convert)
    if (traits[index]->verify && failed(traits[index]->verify(op)))
      return failure();
  if (format && format->hasStockDirectives())
    if (const Element *call = format->findUnprintable(partsToPrint(op, *layout)))
      return op->emitOpError("has lists that disagree in length, among those of custom<")
             << call->text << ">";
  if (failed(callVerifiers(op, hooks.verifiers)))
    return failure();
  return hooks.inferResultTypes ? verifyInferredTypes(op) : success();
}

LogicalResult OpModel::verifyRegions(Operation *op) const {
  for (size_t index = 0; index < traits.size(); ++index) // NOLINT(modernize-loop-convert)
    if (traits[index]->verifyRegions && failed(traits[index]->verifyRegions(op)))
      return failure();
  return callVerifiers(op, hooks.regionVerifiers);
}

} // namespace keel::define
