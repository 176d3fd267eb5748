#include "ods/Shortcuts.h"

#include "builtin/Numbers.h"
#include "ir/Defaults.h"
#include "ods/BoundSpec.h"

#include "mlir/IR/SymbolTable.h"

using namespace mlir;

namespace keel::ods {

static const Member &memberCalled(const OpSpec &spec, StringRef name) {
  const Member *found =
      llvm::find_if(spec.members, [&](const Member &each) { return each.name == name; });
  if (found == spec.members.end())
    throwValueError("{0} has no {1}", spec.name, name);
  return *found;
}

static Draft draftFor(const Arguments &arguments) {
  return {arguments.end()[-2], arguments.back(), arguments};
}

static OpRef create(Draft &draft, BoundSpec &bound) {
  return draft.create({bound.name(), bound.properties({}, draft.location)});
}

static bool isValueList(nb::handle object) {
  return object.is_none() || isListOrTuple(object) || asOp(object) || isResultList(object);
}

// (result, value, *, loc, ip)
static OpRef buildConstant(const OpSpec &spec, const Arguments &arguments) {
  PyObject *number = arguments[1].ptr();
  std::optional<Type> type = unwrap<Type>(arguments[0]);
  TypedAttr value;
  if (type && type->isIntOrIndex() && PyLong_CheckExact(number))
    value = toIntegerAttr(number, *type);
  else if (type && isa<FloatType>(*type) && PyFloat_CheckExact(number))
    value = toFloatAttr(number, cast<FloatType>(*type));
  else if (std::optional<TypedAttr> given = unwrap<TypedAttr>(number))
    value = *given;
  else
    return {};

  Draft draft = draftFor(arguments);
  BoundSpec &bound = BoundSpec::in(draft.context, spec);
  draft.attributes.emplace_back(bound.attributeName(memberCalled(spec, "value")),
                                draft.context.own(value, "value"));
  draft.types.push_back(value.getType());
  return create(draft, bound);
}

// (lower_bound, upper_bound, step, iter_args=None, *, loc, ip)
static OpRef buildFor(const OpSpec &spec, const Arguments &arguments) {
  if (!isValueList(arguments[3]))
    return {};
  Draft draft = draftFor(arguments);
  draft.addOperand(arguments[0], "lower_bound");
  draft.addOperand(arguments[1], "upper_bound");
  draft.addOperand(arguments[2], "step");
  unsigned numCarried = arguments[3].is_none() ? 0 : draft.addOperands(arguments[3], "iter_args");
  Location argumentLocation =
      draft.context.own(resolveLocation(nb::none(), &draft.context), "the current location");
  BoundSpec &bound = BoundSpec::in(draft.context, spec);

  SmallVector<Type> bodyTypes{draft.operandType(0)};
  for (unsigned i = 0; i < numCarried; ++i)
    bodyTypes.push_back(draft.operandType(3 + i));
  draft.types.assign(bodyTypes.begin() + 1, bodyTypes.end());
  draft.numRegions = 1;
  OpRef loop = create(draft, bound);
  createBlock({loop, 0}, nullptr, bodyTypes,
              SmallVector<Location>(bodyTypes.size(), argumentLocation));
  return loop;
}

// (function, arguments, None, *, loc, ip) or (result_types, name, arguments=None, *, loc, ip)
static OpRef buildCall(const OpSpec &spec, const Arguments &arguments) {
  FunctionType type;
  FlatSymbolRefAttr callee;
  nb::handle operands = arguments[2];
  if (const OpRef *function = asOp(arguments[0])) {
    Operation *op = function->get();
    if (op->getName().getStringRef() != "func.func" || !operands.is_none())
      return {};
    auto typeAttribute = op->getAttrOfType<TypeAttr>("function_type");
    auto name = op->getAttrOfType<StringAttr>(SymbolTable::getSymbolAttrName());
    type = typeAttribute ? dyn_cast<FunctionType>(typeAttribute.getValue()) : nullptr;
    if (!type || !name)
      return {};
    callee = FlatSymbolRefAttr::get(name);
    operands = arguments[1];
    if (operands.is_none())
      return {};
  } else if (!isListOrTuple(arguments[0]) || !(PyUnicode_CheckExact(arguments[1].ptr()) ||
                                               unwrap<FlatSymbolRefAttr>(arguments[1]))) {
    return {};
  }
  if (!isValueList(operands))
    return {};

  Draft draft = draftFor(arguments);
  const Member &calleeMember = memberCalled(spec, "callee");
  Attribute symbol = callee;
  if (callee) {
    draft.context.own(callee, "the function");
    llvm::append_range(draft.types, type.getResults());
  } else {
    draft.addTypes(arguments[0], "the result types");
    symbol = readAttribute(spec, calleeMember, arguments[1], "callee", draft.context);
    if (!symbol)
      throwBadArgument("callee", "a symbol", arguments[1]);
  }
  if (!operands.is_none())
    draft.addOperands(operands, "arguments");
  BoundSpec &bound = BoundSpec::in(draft.context, spec);
  draft.attributes.emplace_back(bound.attributeName(calleeMember), symbol);
  return create(draft, bound);
}

const Shortcut &Shortcut::create(const OpSpec &spec, nb::handle function, unsigned skipped) {
  struct Entry {
    StringRef op;
    Build build;
    unsigned numRequired, numPositional;
  };
  static constexpr Entry entries[] = {{"arith.constant", buildConstant, 2, 2},
                                      {"func.call", buildCall, 2, 3},
                                      {"scf.for", buildFor, 3, 4}};
  const Entry *entry =
      llvm::find_if(entries, [&](const Entry &each) { return each.op == spec.name; });
  nb::object code = function.attr("__code__");
  if (entry == std::end(entries) ||
      !code.attr("co_argcount").equal(nb::int_(skipped + entry->numPositional)) ||
      !code.attr("co_kwonlyargcount").equal(nb::int_(2)))
    throwValueError("{0} has no shortcut for this function", spec.name);

  auto shortcut = std::make_unique<Shortcut>(entry->build);
  shortcut->parameters.numRequired = entry->numRequired;
  shortcut->parameters.numPositional = entry->numPositional;
  nb::object names = code.attr("co_varnames");
  for (unsigned i = 0; i < entry->numPositional + 2; ++i)
    shortcut->parameters.names.push_back(nb::object(names[skipped + i]).release().ptr());
  return *shortcut.release();
}

} // namespace keel::ods
