// Most of an op's cost was in the calls between small functions, so here and in what this calls the
// usual path is flattened, and the others are kept out of it.

#include "ods/Constructor.h"

#include "ods/RunTimeOp.h"

using namespace mlir;

namespace keel::ods {
namespace {

class Constructor {
public:
  Constructor(const BuildRequest &request, Draft &draft, BoundSpec &bound)
      : request(request), spec(request.spec), draft(draft), bound(bound) {}

  OpRef build();

private:
  nb::handle argumentOf(const Member &member) const { return request.arguments[member.parameter]; }
  StringRef nameOf(const Member &member) const { return member.*request.parameterName; }

  void addMember(const Member &member);
  unsigned addOperands(const Member &member);
  unsigned addNestedOperands(const Member &member);
  unsigned addResults(const Member &member);
  void addAttribute(const Member &member, nb::handle value);
  void checkEqualSizes(Kind kind, ArrayRef<int32_t> sizes) const;
  Type typeFromSource(const Member &result) const;
  void fillLeftOutResults(Recipe &recipe);

  const BuildRequest &request;
  const OpSpec &spec;
  Draft &draft;
  BoundSpec &bound;
  SmallVector<int32_t, 8> operandSizes, resultSizes;
  SmallVector<NamedAttribute, 2> properties;
  /// The results that have a source and were left out, and their places among the draft's types.
  SmallVector<std::pair<const Member *, size_t>, 1> leftOut;
};

} // namespace

[[gnu::flatten]] unsigned Constructor::addOperands(const Member &member) {
  nb::handle value = argumentOf(member);
  if (member.arity == Arity::Nested)
    return addNestedOperands(member);
  if (value.is_none() && mayBeLeftOut(member, spec.operands))
    return 0;
  if (member.arity == Arity::Many)
    return draft.addOperands(value, nameOf(member));
  draft.addOperand(value, nameOf(member));
  return 1;
}

// Either a flat list beside the attribute that divides it, or a list of lists and None.
[[gnu::noinline]] unsigned Constructor::addNestedOperands(const Member &member) {
  nb::handle value = argumentOf(member);
  const Member &sizesMember = spec.members[member.related];
  if (!argumentOf(sizesMember).is_none())
    return value.is_none() ? 0 : draft.addOperands(value, nameOf(member));

  size_t before = draft.operands.size();
  SmallVector<int32_t> sizes;
  if (!value.is_none())
    forEachItem(value, nameOf(member), "a sequence of sequences of Values",
                [&](nb::handle part) { sizes.push_back(draft.addOperands(part, nameOf(member))); });
  draft.attributes.emplace_back(bound.attributeName(sizesMember),
                                DenseI32ArrayAttr::get(draft.context.get(), sizes));
  return draft.operands.size() - before;
}

unsigned Constructor::addResults(const Member &member) {
  nb::handle value = argumentOf(member);
  if (value.is_none() && member.source != Source::None) {
    leftOut.emplace_back(&member, draft.types.size());
    draft.types.emplace_back();
    return 1;
  }
  if (value.is_none() && mayBeLeftOut(member, spec.results))
    return 0;
  if (member.arity == Arity::Many)
    return draft.addTypes(value, nameOf(member));
  draft.addType(value, nameOf(member));
  return 1;
}

void Constructor::addAttribute(const Member &member, nb::handle value) {
  bool isProperty = member.kind == Kind::Property;
  Attribute attribute = readAttribute(spec, member, value, nameOf(member), draft.context);
  if (attribute && isProperty)
    properties.emplace_back(bound.attributeName(member), attribute);
  else if (attribute)
    draft.attributes.emplace_back(bound.attributeName(member), attribute);
  else if (member.arity == Arity::One && !isProperty && !member.holdsSizes)
    throwBadArgument(nameOf(member), "an Attribute or a value for one", nb::none());
}

void Constructor::addMember(const Member &member) {
  switch (member.kind) {
  case Kind::Operand:
    operandSizes.push_back(addOperands(member));
    return;
  case Kind::Result:
    if (spec.inference == Inference::None)
      resultSizes.push_back(addResults(member));
    return;
  case Kind::Attribute:
  case Kind::Property:
    if (nb::handle value = argumentOf(member); !value.is_none() || member.arity == Arity::One)
      addAttribute(member, value);
    return;
  case Kind::Successor:
    if (member.isVariableLength())
      draft.addSuccessors(argumentOf(member), nameOf(member));
    else
      draft.addSuccessor(argumentOf(member), nameOf(member));
    return;
  case Kind::Region:
    if (member.isVariableLength())
      draft.addRegions(argumentOf(member), nameOf(member));
    return;
  }
}

// The op records only the total, so values of unequal groups would end up in the wrong one.
[[gnu::noinline]] void Constructor::checkEqualSizes(Kind kind, ArrayRef<int32_t> sizes) const {
  const Member *first = nullptr;
  for (const Member &member : spec.members) {
    if (member.kind != kind || !member.isVariableLength())
      continue;
    if (!first)
      first = &member;
    if (sizes[member.position] != sizes[first->position])
      throwValueError("{0} and {1} must be equally long, not {2} and {3}", nameOf(*first),
                      nameOf(member), sizes[first->position], sizes[member.position]);
  }
}

[[gnu::flatten]] Type Constructor::typeFromSource(const Member &result) const {
  if (result.source == Source::Text)
    return bound.type(result);
  if (result.source == Source::Definition) {
    const RunTimeOp *defined = RunTimeOp::of(bound.name());
    Type only =
        defined ? defined->onlyTypeOf(&result - spec.members.begin(), draft.context) : Type();
    if (!only)
      throwValueError("the dialect is not loaded, so {0} must be given", nameOf(result));
    return only;
  }
  if (result.source == Source::FirstOperand) {
    if (draft.operands.empty())
      throwValueError("there is no operand to take the result type from; pass results=");
    return draft.operandType(0);
  }

  const Member &source = spec.members[result.related];
  if (source.kind == Kind::Operand && operandSizes[source.position] != 0)
    return draft.operandType(llvm::sum_of(ArrayRef(operandSizes).take_front(source.position)));
  for (NamedAttribute attribute : draft.attributes) {
    if (source.kind != Kind::Attribute || attribute.getName() != bound.attributeName(source))
      continue;
    if (auto type = dyn_cast<TypeAttr>(attribute.getValue()))
      return type.getValue();
    if (auto typed = dyn_cast<TypedAttr>(attribute.getValue()))
      return typed.getType();
  }
  throwValueError("{0} has no type to give to the result", nameOf(source));
}

void Constructor::fillLeftOutResults(Recipe &recipe) {
  for (auto [result, place] : leftOut) {
    recipe.infer = result->source == Source::Inferred;
    if (!recipe.infer)
      draft.types[place] = typeFromSource(*result);
    else if (leftOut.size() != resultSizes.size())
      throwValueError("{0} must be given, or else no result type at all", nameOf(*result));
  }
}

[[gnu::flatten]] OpRef Constructor::build() {
  draft.numRegions = spec.numFixedRegions;
  for (const Member &member : spec.members)
    addMember(member);

  Recipe recipe{.name = bound.name(), .spec = &spec};
  fillLeftOutResults(recipe);
  if (spec.inference != Inference::None) {
    nb::handle given = request.arguments.end()[-3];
    if (!given.is_none()) {
      draft.addTypes(given, "results");
    } else if (spec.inference == Inference::Sources) {
      for (const Member &member : spec.members)
        if (member.kind == Kind::Result)
          draft.types.push_back(typeFromSource(member));
    } else {
      draft.types.resize(spec.results.numFixed);
      recipe.infer = true;
    }
  }

  SmallVector<NamedAttribute, 2> segmentSizes;
  auto divide = [&](Kind kind, const Groups &groups, ArrayRef<int32_t> sizes) {
    if (groups.segmented)
      segmentSizes.push_back(bound.segmentSizes(kind, sizes));
    else if (groups.numVariable > 1)
      checkEqualSizes(kind, sizes);
  };
  divide(Kind::Operand, spec.operands, operandSizes);
  if (spec.inference == Inference::None)
    divide(Kind::Result, spec.results, resultSizes);
  recipe.segmentSizes = segmentSizes;
  recipe.properties = bound.properties(properties, draft.location);
  return draft.create(recipe);
}

[[gnu::flatten]] OpRef construct(const BuildRequest &request) {
  const Arguments &arguments = request.arguments;
  Draft draft(arguments.end()[-2], arguments.back(), arguments);
  std::unique_ptr<BoundSpec> renamed;
  if (LLVM_UNLIKELY(request.opName.data() != request.spec.name.data()))
    renamed = std::make_unique<BoundSpec>(draft.context, request.spec, request.opName);
  BoundSpec &bound = renamed ? *renamed : BoundSpec::in(draft.context, request.spec);
  return request.custom ? request.custom(request, draft, bound)
                        : Constructor(request, draft, bound).build();
}

} // namespace keel::ods
