// The hand-written builders that frontends call most. Their dialects' Python modules declare them.

#include "builtin/Attributes.h"
#include "builtin/DenseImport.h"
#include "builtin/Numbers.h"
#include "dialects/Bindings.h"
#include "ir/DefaultArguments.h"
#include "ods/OpCallable.h"

#include "mlir/IR/SymbolTable.h"

using namespace mlir;

namespace keel {

using ods::BoundSpec;
using ods::BuildRequest;
using ods::Draft;

static const ods::Member &attributeCalled(const ods::OpSpec &spec, StringRef name) {
  const ods::Member *found = llvm::find_if(spec.members, [&](const ods::Member &each) {
    return each.kind == ods::Kind::Attribute && each.name == name;
  });
  if (found == spec.members.end())
    throwValueError("{0} has no attribute {1}", spec.name, name);
  return *found;
}

[[gnu::flatten]] static OpRef create(Draft &draft, BoundSpec &bound) {
  return draft.create({bound.name(), bound.properties({}, draft.location)});
}

/// From an array.array, whose items must be the very elements: it is too easily given the wrong
/// typecode for a conversion to be what the caller means.
static TypedAttr denseConstant(Type type, nb::handle array) {
  auto shaped = dyn_cast<ShapedType>(type);
  if (!shaped)
    throwValueError("the result of an array must be a tensor or a vector, not {0}", type);
  nb::object typecode = array.attr("typecode");
  bool holdsFloats = typecode.equal(nb::str("f")) || typecode.equal(nb::str("d"));
  Type element = shaped.getElementType();
  if (!(holdsFloats ? isa<FloatType>(element) : element.isIntOrIndex()) ||
      !array.attr("itemsize").equal(nb::int_(storedWidth(element) / 8)) || storedWidth(element) % 8)
    throwValueError("an array of typecode {0} does not hold {1}", nb::repr(typecode).c_str(),
                    element);
  return importDense(array, {.type = type}, type.getContext());
}

static TypedAttr constantValue(nb::handle result, nb::handle value, Draft &draft) {
  if (std::optional<Attribute> given = unwrap<Attribute>(value)) {
    auto typed = dyn_cast<TypedAttr>(draft.context.own(*given, "value"));
    if (!typed)
      throwValueError("value has no type to give to the result");
    return typed;
  }
  std::optional<Type> type = unwrap<Type>(result);
  if (!type)
    ods::throwBadArgument("result", "a Type", result);
  draft.context.own(*type, "result");
  PyNumberMethods *number = Py_TYPE(value.ptr())->tp_as_number;
  if (number && number->nb_index && !isa<FloatType>(*type))
    return checkedIntegerAttr(*type, value);
  if (number && (number->nb_float || number->nb_index))
    return checkedFloatAttr(*type, toDouble(value), draft.location);
  if (!nb::isinstance(value, nb::module_::import_("array").attr("array")))
    ods::throwBadArgument("value", "a number, an array.array or an Attribute", value);
  return denseConstant(*type, value);
}

// (result, value, *, loc, ip)
static OpRef buildConstant(const BuildRequest &request, Draft &draft, BoundSpec &bound) {
  TypedAttr value = constantValue(request.arguments[0], request.arguments[1], draft);
  draft.attributes.emplace_back(bound.attributeName(attributeCalled(request.spec, "value")), value);
  draft.types.push_back(value.getType());
  return create(draft, bound);
}

// (lower_bound, upper_bound, step, iter_args=None, *, loc, ip)
[[gnu::flatten]] static OpRef buildFor(const BuildRequest &request, Draft &draft,
                                       BoundSpec &bound) {
  const ods::Arguments &arguments = request.arguments;
  draft.addOperand(arguments[0], "lower_bound");
  draft.addOperand(arguments[1], "upper_bound");
  draft.addOperand(arguments[2], "step");
  if (asValue(arguments[3]))
    draft.addOperand(arguments[3], "iter_args");
  else if (!arguments[3].is_none())
    draft.addOperands(arguments[3], "iter_args");
  Location argumentLocation =
      draft.context.own(resolveLocation(nb::none(), &draft.context), "the current location");

  SmallVector<Type> bodyTypes{draft.operandType(0)};
  for (unsigned i = 3; i < draft.operands.size(); ++i)
    bodyTypes.push_back(draft.operandType(i));
  draft.types.assign(bodyTypes.begin() + 1, bodyTypes.end());
  draft.numRegions = 1;
  OpRef loop = create(draft, bound);
  createBlock({loop, 0}, nullptr, bodyTypes,
              SmallVector<Location>(bodyTypes.size(), argumentLocation));
  return loop;
}

/// Adds the result types of `function`, and returns its name.
static Attribute readCallee(const OpRef &function, Draft &draft) {
  checkSameContext(draft.context, function, "the function");
  Operation *op = function.get();
  if (op->getName().getStringRef() != "func.func")
    throwValueError("cannot call a {0}", op->getName());
  auto typeAttribute = op->getAttrOfType<TypeAttr>("function_type");
  auto type = typeAttribute ? dyn_cast<FunctionType>(typeAttribute.getValue()) : nullptr;
  auto name = op->getAttrOfType<StringAttr>(SymbolTable::getSymbolAttrName());
  if (!type || !name)
    throwValueError("the function has no name or no function type");
  llvm::append_range(draft.types, type.getResults());
  return FlatSymbolRefAttr::get(name);
}

// (function, arguments, None, *, loc, ip) or (result_types, name, arguments=None, *, loc, ip)
static OpRef buildCall(const BuildRequest &request, Draft &draft, BoundSpec &bound) {
  const ods::Arguments &arguments = request.arguments;
  const ods::Member &callee = attributeCalled(request.spec, "callee");
  bool byName = PyUnicode_Check(arguments[1].ptr()) || unwrap<FlatSymbolRefAttr>(arguments[1]);
  Attribute symbol;
  if (const OpRef *function = asOp(arguments[0])) {
    symbol = readCallee(*function, draft);
    if (byName || !arguments[2].is_none())
      throwValueError("a function is followed only by a list of arguments");
    draft.addOperands(arguments[1], "arguments");
  } else if (byName) {
    draft.addTypes(arguments[0], "the result types");
    symbol = readAttribute(request.spec, callee, arguments[1], "callee", draft.context);
    if (!symbol)
      ods::throwBadArgument("callee", "a symbol", arguments[1]);
    if (!arguments[2].is_none())
      draft.addOperands(arguments[2], "arguments");
  } else {
    ods::throwBadArgument("the callee's name, after the result types,",
                          "a str or a FlatSymbolRefAttr", arguments[1]);
  }
  draft.attributes.emplace_back(bound.attributeName(callee), symbol);
  return create(draft, bound);
}

void bindBuilders(nb::module_ &module) {
  ods::defineCustomBuilder(module, "arith_constant", "arith.constant", 2, buildConstant);
  ods::defineCustomBuilder(module, "func_call", "func.call", 3, buildCall);
  ods::defineCustomBuilder(module, "scf_for", "scf.for", 4, buildFor);
}

} // namespace keel
