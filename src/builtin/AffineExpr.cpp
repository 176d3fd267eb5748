// ir.AffineExpr and its kinds. MLIR simplifies as it builds, so every result is given the class of
// what it turned out to be: `d0 + 0` is an AffineDimExpr.

#include "builtin/Affine.h"
#include "builtin/Bindings.h"
#include "builtin/Concrete.h"
#include "context/Boundary.h"
#include "context/Nesting.h"
#include "context/UniquerCache.h"
#include "ir/FastPath.h"

#include "llvm/ADT/DenseSet.h"

using namespace mlir;
using namespace nanobind::literals;

namespace keel {

unsigned checkInputCount(int64_t count, StringRef argument) {
  if (count < 0 || count > maxAffineInputs)
    throwValueError("{0} must be between 0 and {1}, not {2}", argument, maxAffineInputs, count);
  return count;
}

void checkInputsInRange(ArrayRef<AffineExpr> expressions, unsigned dims, unsigned symbols) {
  // Expressions share their parts, so AffineExpr::walk could take exponential time.
  SmallVector<AffineExpr, 16> pending(expressions);
  llvm::SmallDenseSet<AffineExpr, 16> seen;
  while (!pending.empty()) {
    AffineExpr expression = pending.pop_back_val();
    if (auto binary = dyn_cast<AffineBinaryOpExpr>(expression);
        binary && seen.insert(binary).second)
      pending.append({binary.getLHS(), binary.getRHS()});
    else if (auto dim = dyn_cast<AffineDimExpr>(expression); dim && dim.getPosition() >= dims)
      throwValueError("d{0} is out of range for {1} dimensions", dim.getPosition(), dims);
    else if (auto symbol = dyn_cast<AffineSymbolExpr>(expression);
             symbol && symbol.getPosition() >= symbols)
      throwValueError("s{0} is out of range for {1} symbols", symbol.getPosition(), symbols);
  }
}

void runSimplifier(llvm::function_ref<void()> body) {
  if (!Boundary().run(body))
    throwValueError("MLIR cannot simplify the expression; it may divide by a negative number");
}

namespace {

using PyConstant = Concrete<AffineConstantExpr, "AffineConstantExpr">;
using PyDim = Concrete<AffineDimExpr, "AffineDimExpr">;
using PySymbol = Concrete<AffineSymbolExpr, "AffineSymbolExpr">;

AffineExpr checked(AffineExpr expression) {
  checkNesting(expression);
  return expression;
}

AffineExpr makeConstant(Context &context, int64_t value) {
  return getAffineConstantExpr(value, context.get());
}

template <AffineExpr (*Get)(unsigned, MLIRContext *)>
AffineExpr makeInput(Context &context, int64_t position) {
  return Get(checkInputCount(position, "position"), context.get());
}

AffineExpr constantBeside(AffineExpr other, int64_t value) {
  return remembered<makeConstant>(Context::of(other.getContext()), value);
}

PyConstant getConstant(int64_t value, DefaultContext context) {
  return cast<AffineConstantExpr>(remembered<makeConstant>(*context, value));
}

PyDim getDim(int64_t position, DefaultContext context) {
  return cast<AffineDimExpr>(remembered<makeInput<getAffineDimExpr>>(*context, position));
}

PySymbol getSymbol(int64_t position, DefaultContext context) {
  return cast<AffineSymbolExpr>(remembered<makeInput<getAffineSymbolExpr>>(*context, position));
}

template <auto Get>
nb::object fastLeaf(ArrayRef<PyObject *> arguments) {
  std::optional<int64_t> number = arguments.size() == 1 ? smallInt(arguments[0]) : std::nullopt;
  Context *context = currentContext();
  if (!context || !number || uint64_t(*number) > maxAffineInputs)
    return {};
  auto leaf = Get(*number, DefaultContext(context));
  return wrapIn(*context, leaf.cls, AffineExpr(leaf.value));
}

using Combine = AffineExpr (*)(AffineExpr, AffineExpr);

template <AffineExprKind Kind>
AffineExpr makeBinary(Context &, AffineExpr lhs, AffineExpr rhs) {
  auto build = [&] { return getAffineBinaryOpExpr(Kind, lhs, rhs); };
  // Only a division by -1 can overflow.
  bool mayFault = Kind != AffineExprKind::Add && Kind != AffineExprKind::Mul && rhs == -1;
  return checked(mayFault ? simplifying(build) : build());
}

template <AffineExprKind Kind>
AffineExpr combine(AffineExpr lhs, AffineExpr rhs) {
  Context &context = Context::of(lhs.getContext());
  return remembered<makeBinary<Kind>>(context, lhs, context.own(rhs, "the right operand"));
}

AffineExpr subtract(AffineExpr lhs, AffineExpr rhs) {
  return combine<AffineExprKind::Add>(lhs, -rhs);
}

template <Combine Operation>
AffineExpr withConstantRight(AffineExpr lhs, int64_t rhs) {
  return Operation(lhs, constantBeside(lhs, rhs));
}

template <Combine Operation>
AffineExpr withConstantLeft(int64_t lhs, AffineExpr rhs) {
  return Operation(constantBeside(rhs, lhs), rhs);
}

/// Stands in front of the slot that looks up an operator's methods. Python puts that one back if a
/// program replaces a method.
template <Combine Operation, Literal Name, Literal ReflectedName, binaryfunc PyNumberMethods::*Slot>
PyObject *applyOperator(PyObject *left, PyObject *right) {
  auto isStock = [](PyObject *object) {
    PyNumberMethods *methods = Py_TYPE(object)->tp_as_number;
    return methods && methods->*Slot == applyOperator<Operation, Name, ReflectedName, Slot>;
  };
  bool isReflected = !isStock(left);
  PyObject *self = isReflected ? right : left, *other = isReflected ? left : right;
  std::optional<AffineExpr> own = unwrap<AffineExpr>(self);
  try {
    if (std::optional<int64_t> number = own ? smallInt(other) : std::nullopt)
      return wrap(isReflected ? withConstantLeft<Operation>(*number, *own)
                              : withConstantRight<Operation>(*own, *number))
          .release()
          .ptr();
    if (std::optional<AffineExpr> rhs =
            own && !isReflected ? unwrap<AffineExpr>(other) : std::nullopt)
      return wrap(Operation(*own, *rhs)).release().ptr();
  } catch (const std::exception &) { // NOLINT(bugprone-empty-catch): the method reports it.
  }
  return PyObject_CallMethod(reinterpret_cast<PyObject *>(familyClass<AffineExpr>),
                             isReflected ? ReflectedName.text : Name.text, "OO", self, other);
}

template <Combine Operation, Literal Name, Literal ReflectedName, binaryfunc PyNumberMethods::*Slot>
void addOperator(Class &cls) {
  const char *name = Name.text, *reflectedName = ReflectedName.text;
  cls.method(name, Operation, nb::is_operator())
      .method(name, withConstantRight<Operation>, nb::is_operator())
      .method(
          reflectedName,
          [](AffineExpr self, int64_t lhs) { return withConstantLeft<Operation>(lhs, self); },
          nb::is_operator());
  cls.pointer()->tp_as_number->*Slot = applyOperator<Operation, Name, ReflectedName, Slot>;
}

template <AffineExprKind Kind>
void bindBinary(nb::module_ &ir, Class &family, Class &base, const char *name, const char *getter) {
  Class cls = detail::createSubclass<AffineExpr>(
      ir, name, {.base = base.pointer()},
      [](AffineExpr expression) { return expression.getKind() == Kind; }, "");
  cls.staticMethod("get", combine<Kind>);
  family.staticMethod(getter, combine<Kind>)
      .staticMethod(getter, withConstantLeft<combine<Kind>>)
      .staticMethod(getter, withConstantRight<combine<Kind>>);
}

template <AffineExpr (AffineExpr::*Shift)(unsigned, unsigned, unsigned) const>
AffineExpr shiftInputs(AffineExpr self, int64_t count, int64_t shift, int64_t offset) {
  unsigned inputs = checkInputCount(count, "the number of inputs");
  checkInputCount(inputs + checkInputCount(shift, "shift"), "the shifted number of inputs");
  checkInputCount(offset, "offset");
  return checked(simplifying([&] { return (self.*Shift)(inputs, shift, offset); }));
}

AffineExpr simplify(AffineExpr expression, int64_t dims, int64_t symbols) {
  checkInputsInRange(expression, checkInputCount(dims, "num_dims"),
                     checkInputCount(symbols, "num_symbols"));
  return checked(simplifying([&] { return simplifyAffineExpr(expression, dims, symbols); }));
}

Class bindFamily(nb::module_ &ir) {
  Class cls = createFamily<AffineExpr>(
      ir, "AffineExpr", "An expression of dimensions, symbols and constants.", "expr");
  addOperator<combine<AffineExprKind::Add>, "__add__", "__radd__", &PyNumberMethods::nb_add>(cls);
  addOperator<subtract, "__sub__", "__rsub__", &PyNumberMethods::nb_subtract>(cls);
  addOperator<combine<AffineExprKind::Mul>, "__mul__", "__rmul__", &PyNumberMethods::nb_multiply>(
      cls);
  addOperator<combine<AffineExprKind::Mod>, "__mod__", "__rmod__", &PyNumberMethods::nb_remainder>(
      cls);
  return cls.staticMethod("get_constant", getConstant, "value"_a, contextArg())
      .staticMethod("get_dim", getDim, "position"_a, contextArg())
      .staticMethod("get_symbol", getSymbol, "position"_a, contextArg())
      .staticMethod("simplify_affine_expr", simplify, "expr"_a, "num_dims"_a, "num_symbols"_a)
      .method("shift_dims", shiftInputs<&AffineExpr::shiftDims>, "num_dims"_a, "shift"_a,
              "offset"_a = 0)
      .method("shift_symbols", shiftInputs<&AffineExpr::shiftSymbols>, "num_symbols"_a, "shift"_a,
              "offset"_a = 0)
      .method("compose", [](AffineExpr self, AffineMap map) {
        Context::of(self.getContext()).own(map, "the map");
        return checked(simplifying([&] { return self.compose(map); }));
      });
}

} // namespace

void bindAffineExpr(nb::module_ &ir) {
  Class family = bindFamily(ir);

  PyConstant::create(ir, {.doc = "An integer."})
      .staticMethod("get", getConstant, "value"_a, contextArg())
      .property("value", [](AffineConstantExpr self) { return self.getValue(); });
  PyDim::create(ir, {.doc = "A dimension, such as d0."})
      .staticMethod("get", getDim, "position"_a, contextArg())
      .property("position", [](AffineDimExpr self) { return self.getPosition(); });
  PySymbol::create(ir, {.doc = "A symbol, such as s0."})
      .staticMethod("get", getSymbol, "position"_a, contextArg())
      .property("position", [](AffineSymbolExpr self) { return self.getPosition(); });

  Class constant(PyConstant::cls), dim(PyDim::cls), symbol(PySymbol::cls);
  addFastPath<fastLeaf<getConstant>>(constant, "get");
  addFastPath<fastLeaf<getDim>>(dim, "get");
  addFastPath<fastLeaf<getSymbol>>(symbol, "get");

  Class binary =
      createSubclass<AffineBinaryOpExpr>(ir, "AffineBinaryExpr", {.doc = "An operator's result."})
          .property("lhs", [](AffineBinaryOpExpr self) { return self.getLHS(); })
          .property("rhs", [](AffineBinaryOpExpr self) { return self.getRHS(); });
  bindBinary<AffineExprKind::Add>(ir, family, binary, "AffineAddExpr", "get_add");
  bindBinary<AffineExprKind::Mul>(ir, family, binary, "AffineMulExpr", "get_mul");
  bindBinary<AffineExprKind::Mod>(ir, family, binary, "AffineModExpr", "get_mod");
  bindBinary<AffineExprKind::FloorDiv>(ir, family, binary, "AffineFloorDivExpr", "get_floor_div");
  bindBinary<AffineExprKind::CeilDiv>(ir, family, binary, "AffineCeilDivExpr", "get_ceil_div");
}

} // namespace keel
