#include "jit/lowering/math/Lanes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace keel::jit {

Type Lanes::element() const { return getElementTypeOrSelf(value); }

Lanes Lanes::typedOneOf(std::initializer_list<Lanes> operands) {
  return *llvm::find_if(operands, [](Lanes operand) { return bool(operand.value); });
}

Lanes Lanes::like(Lanes other) const {
  if (other.value)
    return other;
  Attribute constant = element().isInteger()
                           ? Attribute(builder->getIntegerAttr(element(), int64_t(other.number)))
                           : builder->getFloatAttr(element(), other.number);
  if (auto vector = dyn_cast<VectorType>(value.getType()))
    constant = DenseElementsAttr::get(vector, constant);
  return {*builder, LLVM::ConstantOp::create(*builder, value.getType(), constant)};
}

template <typename Op, typename... Operands>
Lanes Lanes::create(Operands... operands) {
  Lanes typed = typedOneOf({operands...});
  return {*typed.builder, Op::create(*typed.builder, typed.like(operands).value...)};
}

template <typename FloatOp, typename IntegerOp>
Lanes Lanes::createEither(Lanes a, Lanes b) {
  return typedOneOf({a, b}).element().isInteger() ? create<IntegerOp>(a, b) : create<FloatOp>(a, b);
}

template <typename Op>
Lanes Lanes::convert(Type element) const {
  if (element == this->element())
    return *this;
  auto vector = dyn_cast<VectorType>(value.getType());
  return {*builder, Op::create(*builder, vector ? vector.clone(element) : element, value)};
}

Lanes Lanes::toFloat(unsigned bits) const {
  Type type = bits == 64 ? builder->getF64Type() : builder->getF32Type();
  return element().isInteger() ? convert<LLVM::SIToFPOp>(type) : to(type);
}

Lanes Lanes::to(Type element) const {
  bool widens = element.getIntOrFloatBitWidth() > this->element().getIntOrFloatBitWidth();
  if (element.isInteger())
    return widens ? convert<LLVM::SExtOp>(element) : convert<LLVM::TruncOp>(element);
  return widens ? convert<LLVM::FPExtOp>(element) : convert<LLVM::FPTruncOp>(element);
}

Lanes Lanes::lowWord() const { return to(builder->getI32Type()); }

Lanes Lanes::bits() const {
  return convert<LLVM::BitcastOp>(builder->getIntegerType(element().getIntOrFloatBitWidth()));
}

Lanes Lanes::bitsAsFloat() const {
  return convert<LLVM::BitcastOp>(element().isInteger(64) ? builder->getF64Type()
                                                          : builder->getF32Type());
}

Lanes operator+(Lanes a, Lanes b) { return Lanes::createEither<LLVM::FAddOp, LLVM::AddOp>(a, b); }
Lanes operator-(Lanes a, Lanes b) { return Lanes::createEither<LLVM::FSubOp, LLVM::SubOp>(a, b); }
Lanes operator*(Lanes a, Lanes b) { return Lanes::createEither<LLVM::FMulOp, LLVM::MulOp>(a, b); }
Lanes operator/(Lanes a, Lanes b) { return Lanes::create<LLVM::FDivOp>(a, b); }
Lanes operator-(Lanes a) { return Lanes::create<LLVM::FNegOp>(a); }
Lanes operator&(Lanes a, Lanes b) { return Lanes::create<LLVM::AndOp>(a, b); }
Lanes operator|(Lanes a, Lanes b) { return Lanes::create<LLVM::OrOp>(a, b); }
Lanes operator^(Lanes a, Lanes b) { return Lanes::create<LLVM::XOrOp>(a, b); }
Lanes operator<<(Lanes a, Lanes b) { return Lanes::create<LLVM::ShlOp>(a, b); }
Lanes operator>>(Lanes a, Lanes b) { return Lanes::create<LLVM::AShrOp>(a, b); }
Lanes operator!(Lanes a) { return a ^ 1; }

namespace {

Lanes compare(ImplicitLocOpBuilder &builder, LLVM::FCmpPredicate floats,
              LLVM::ICmpPredicate integers, Value a, Value b) {
  if (getElementTypeOrSelf(a).isInteger())
    return {builder, LLVM::ICmpOp::create(builder, integers, a, b)};
  return {builder, LLVM::FCmpOp::create(builder, floats, a, b)};
}

} // namespace

Lanes operator<(Lanes a, Lanes b) {
  Lanes typed = Lanes::typedOneOf({a, b});
  return compare(*typed.builder, LLVM::FCmpPredicate::olt, LLVM::ICmpPredicate::slt,
                 typed.like(a).value, typed.like(b).value);
}

Lanes operator==(Lanes a, Lanes b) {
  Lanes typed = Lanes::typedOneOf({a, b});
  return compare(*typed.builder, LLVM::FCmpPredicate::oeq, LLVM::ICmpPredicate::eq,
                 typed.like(a).value, typed.like(b).value);
}

Lanes select(Lanes condition, Lanes a, Lanes b) {
  Lanes typed = Lanes::typedOneOf({a, b});
  return Lanes::create<LLVM::SelectOp>(condition, typed.like(a), typed.like(b));
}

Lanes mulAdd(Lanes a, Lanes b, Lanes c) { return Lanes::create<LLVM::FMulAddOp>(a, b, c); }
Lanes abs(Lanes a) { return Lanes::create<LLVM::FAbsOp>(a); }
Lanes sqrt(Lanes a) { return Lanes::create<LLVM::SqrtOp>(a); }
Lanes trunc(Lanes a) { return Lanes::create<LLVM::FTruncOp>(a); }

Lanes copySign(Lanes magnitude, Lanes sign) {
  return Lanes::create<LLVM::CopySignOp>(magnitude, sign);
}

Lanes callFmod(Lanes a, Lanes b) {
  // LLVM's loop vectoriser would drop a branch around the call, and make it for every element.
  if (!isa<VectorType>(a.value.getType()))
    LLVM::InlineAsmOp::create(*a.builder, TypeRange(), ValueRange(), "", "",
                              /*has_side_effects=*/true, /*is_align_stack=*/false,
                              LLVM::TailCallKind::None, nullptr, nullptr);
  return Lanes::create<LLVM::FRemOp>(a, b);
}

Lanes::Several selectRarely(Lanes isRare, function_ref<Lanes::Several()> rare,
                            Lanes::Several usual) {
  ImplicitLocOpBuilder &builder = *isRare.builder;
  Lanes any = isRare;
  if (isa<VectorType>(isRare.value.getType()))
    any.value = LLVM::vector_reduce_or::create(builder, builder.getI1Type(), isRare.value);
  SmallVector<Value> values = llvm::map_to_vector(usual, std::mem_fn(&Lanes::get));
  auto branch = scf::IfOp::create(builder, ValueRange(values).getTypes(),
                                  Lanes::create<LLVM::ExpectOp>(any, Lanes(0)).value,
                                  /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(builder, values);
  builder.setInsertionPointToStart(branch.thenBlock());
  for (auto [index, replacement] : llvm::enumerate(rare())) {
    values[index] = select(isRare, replacement, usual[index]).value;
    usual[index].value = branch.getResult(index);
  }
  scf::YieldOp::create(builder, values);
  return usual;
}

Lanes polynomial(Lanes x, ArrayRef<double> coefficients) {
  // The processor would wait on one long chain, so a long polynomial is one in x^2 of pairs.
  size_t step = coefficients.size() > 8 && coefficients.size() % 2 == 0 ? 2 : 1;
  auto termAt = [&](size_t i) {
    return step == 1 ? Lanes(coefficients[i]) : mulAdd(x, coefficients[i + 1], coefficients[i]);
  };
  size_t next = coefficients.size() - step;
  Lanes variable = step == 1 ? x : x * x, sum = termAt(next);
  while (next != 0)
    sum = mulAdd(sum, variable, termAt(next -= step));
  return sum;
}

} // namespace keel::jit
