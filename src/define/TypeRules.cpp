#include "define/TypeRules.h"

using namespace mlir;

namespace keel::define {

void TypeRules::read(const Entry &op, ArrayRef<Field> members, Loader &loader) {
  fields = members;
  for (nb::handle group : op.items("same_types")) {
    nb::tuple names = asItems(group);
    tie([&](const Field &field) {
      return llvm::any_of(names, [&](nb::handle name) { return asText(name) == field.name; });
    });
  }
  for (nb::handle item : op.items("derived_types")) {
    nb::tuple rule = asItems(item);
    std::optional<size_t> source = findField(fields, asText(rule[0])),
                          target = findField(fields, asText(rule[1]));
    if (source && target)
      rules.push_back({static_cast<unsigned>(*target), source,
                       std::make_shared<Expression>(asText(rule[2]), loader)});
  }
  if (op.flag("typed_by_first_attribute")) {
    const Field *first = llvm::find_if(fields, std::mem_fn(&Field::isAttribute));
    tie([&](const Field &field) { return field.kind == Kind::Result || &field == first; });
  }
  for (auto [index, field] : llvm::enumerate(fields))
    if (field.type && !field.isAttribute())
      rules.push_back({static_cast<unsigned>(index)});
}

void TypeRules::tie(function_ref<bool(const Field &)> select) {
  auto chosen = llvm::filter_to_vector(llvm::seq<unsigned>(fields.size()),
                                       [&](unsigned index) { return select(fields[index]); });
  for (unsigned source : chosen)
    for (unsigned target : chosen)
      if (source != target && !fields[target].isAttribute())
        rules.push_back({target, source});
}

TypeRules::Plan TypeRules::plan(llvm::BitVector &known,
                                function_ref<bool(const Field &)> wanted) const {
  auto applies = [&](const Step &rule) {
    const Field &target = fields[rule.target];
    // One type does not say how many results there are.
    bool isCounted = target.kind == Kind::Operand || target.arity == Arity::One ||
                     (rule.transformer && target.arity == Arity::Many);
    return !known[rule.target] && wanted(target) && isCounted &&
           (!rule.source || known[*rule.source]);
  };
  auto isSure = [&](const Step &rule) {
    const Expression *code =
        rule.source ? rule.transformer.get() : fields[rule.target].type.expression();
    return applies(rule) && (!rule.source || !fields[*rule.source].mayBeAbsent()) &&
           (!code || code->isComplete());
  };
  Plan steps;
  while (true) {
    auto next = llvm::find_if(rules, isSure);
    if (next == rules.end())
      next = llvm::find_if(rules, applies);
    if (next == rules.end())
      return steps;
    known.set(steps.emplace_back(*next).target);
  }
}

SmallVector<const Expression *> TypeRules::expressionsOf(const Plan &plan) const {
  SmallVector<const Expression *> found;
  for (const Step &step : plan)
    if (const Expression *code =
            step.source ? step.transformer.get() : fields[step.target].type.expression())
      found.push_back(code);
  return found;
}

bool TypeRules::callsPython(const Plan &plan) const {
  return llvm::any_of(plan, [&](const Step &step) {
    return step.source ? step.transformer && step.transformer->callsPython()
                       : fields[step.target].type.callsPython();
  });
}

static Datum typesOf(const Field &field, const Parsed &part, bool asList) {
  if (field.isAttribute()) {
    Attribute value = part.attribute ? part.attribute : field.defaultValue();
    if (auto held = dyn_cast_if_present<TypeAttr>(value))
      return held.getValue();
    auto typed = dyn_cast_if_present<TypedAttr>(value);
    return typed ? Datum(typed.getType()) : Datum();
  }
  if (asList && field.arity >= Arity::Many)
    return part.types;
  return part.types.empty() ? Datum() : Datum(part.types.front());
}

std::optional<unsigned> TypeRules::follow(const Plan &plan, MutableArrayRef<Parsed> parts,
                                          MLIRContext *context) const {
  for (const Step &step : plan) {
    const Field &field = fields[step.target];
    Parsed &part = parts[step.target];
    Datum found = step.source ? typesOf(fields[*step.source], parts[*step.source],
                                        step.transformer != nullptr)
                              : Datum(field.builtType(context));
    if (step.transformer && !found.is<Undefined>())
      found = (*step.transformer)({context, std::move(found)});

    size_t count = field.kind == Kind::Operand ? part.operands.size() : 1;
    if (found.is<Type>())
      part.types.assign(count, std::get<Type>(found));
    else if (found.is<List>() && llvm::all_of(std::get<List>(found), std::mem_fn(&Datum::is<Type>)))
      for (const Datum &item : std::get<List>(found))
        part.types.push_back(std::get<Type>(item));
    else if (count)
      return step.target;
  }
  return std::nullopt;
}

} // namespace keel::define
