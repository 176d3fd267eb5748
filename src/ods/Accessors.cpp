#include "ods/Accessors.h"

#include "context/Boundary.h"
#include "ir/OpAttributes.h"
#include "ods/Draft.h"

using namespace mlir;

namespace keel::ods {

static nb::object getValues(const OpSpec &spec, const Member &member, const OpRef &op) {
  Operation *operation = op.get();
  bool isOperand = member.kind == Kind::Operand;
  std::optional<Span> span = spec.locate(member, operation);
  if (!span)
    throwIndexError("the op's {0} do not divide into its groups, so it has no {1}",
                    isOperand ? "operands" : "results", member.name);
  if (readsAsList(member, spec.groupsOf(member.kind)))
    return (isOperand ? operandList : resultList)(op, span->start, span->size);
  if (span->size == 0)
    return nb::none();
  return wrap(isOperand ? ValueRef::reached(operation->getOperand(span->start), op.tree())
                        : ValueRef::result(op, span->start));
}

[[gnu::noinline]] static nb::object getRegions(const Member &member, const OpRef &op) {
  unsigned count = op->getNumRegions();
  if (member.position + !member.isVariableLength() > count)
    throwIndexError("the op has {0} regions, and so no {1}", count, member.name);
  if (member.isVariableLength())
    return regionList(op, member.position, count - member.position);
  return wrap(RegionRef{op, member.position});
}

[[gnu::noinline]] static Attribute getProperty(const Member &member, Operation *op) {
  auto all = dyn_cast_if_present<DictionaryAttr>(op->getPropertiesAsAttribute());
  Attribute value = all ? all.get(member.name) : Attribute();
  auto optional = dyn_cast_if_present<ArrayAttr>(value);
  if (optional && member.arity == Arity::Optional)
    return optional.empty() ? Attribute() : optional[0];
  return value;
}

[[gnu::noinline]] static nb::object getAttribute(const Member &member, const OpRef &op) {
  Attribute value =
      member.kind == Kind::Property ? getProperty(member, op.get()) : op->getAttr(member.name);
  if (member.arity == Arity::Unit)
    return nb::bool_(static_cast<bool>(value));
  if (value)
    return wrap(value);
  if (member.arity != Arity::Optional)
    throwKeyError("the op has no attribute {0}", member.name);
  return nb::none();
}

[[gnu::flatten]] nb::object getMember(const OpSpec &spec, const Member &member, const OpRef &op) {
  if (member.kind == Kind::Region)
    return getRegions(member, op);
  return isWritable(member) ? getAttribute(member, op) : getValues(spec, member, op);
}

/// A null `value` empties an optional property.
static void setProperty(const Member &member, const OpRef &op, Attribute value) {
  Context &context = Context::of(op);
  Boundary call(context);
  bool isSet = false;
  if (op->getPropertiesStorageSize()) {
    Modification modification(op);
    Operation *target = op.get();
    NamedAttribute property(member.name, value ? value : ArrayAttr::get(context.get(), {}));
    isSet = call.run([&] { return setProperties(target, property); });
  }
  if (!isSet)
    call.fail("Unable to set " + member.name);
}

void setMember(const OpSpec &spec, const Member &member, const OpRef &op, nb::handle value) {
  op.get();
  Attribute attribute = readAttribute(spec, member, value, accessorName(member), Context::of(op));
  if (!attribute && !isRemovable(member))
    throwValueError("'None' not allowed as value for the mandatory attribute {0}", member.name);
  if (member.kind == Kind::Property)
    setProperty(member, op, attribute);
  else if (attribute)
    setAttribute(op, member.name, attribute);
  else
    removeAttribute(op, member.name);
}

void deleteMember(const Member &member, const OpRef &op) {
  if (member.kind == Kind::Property)
    setProperty(member, op, nullptr);
  else if (!removeAttribute(op, member.name))
    throwKeyError("the op has no attribute {0}", member.name);
}

} // namespace keel::ods
