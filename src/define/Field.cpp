#include "define/Field.h"

#include "builtin/AttributeBuilders.h"
#include "context/Boundary.h"
#include "ods/Conversion.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace keel::define {

void Field::read(const Entry &entry, Loader &loader) {
  summary = entry.text("summary");
  isUnwrapped = entry.flag("unwrapped");
  isSelfType = entry.flag("self_type");
  syntax = Syntax(entry["syntax"], loader);
  const Syntax *innermost = &syntax;
  while (innermost->element)
    innermost = innermost->element.get();
  writtenBy = entry.text("written_by");
  if (writtenBy.empty() && innermost->kind == Syntax::Kind::Custom)
    writtenBy = innermost->name;
  if (entry.has("builder"))
    builder = &attributeBuilder(entry.text("builder"));

  constraint.read(entry["constraint"], loader);
  type.read(entry["type"], loader);
  fallback.read(
      entry["default"], loader,
      [this](const Datum &value, MLIRContext *context) -> Subject {
        return syntax.wrap(value, context);
      },
      [this](nb::handle value, Context &context) -> Subject {
        Attribute made = convert(value, context);
        Bindings bindings;
        if (!Boundary(context).run([&] { return accepts(made, bindings); }))
          throwValueError("the default of {0} must be {1}, not {2}", name, summary, made);
        return made;
      });
  if (fallback.expression())
    fallback.expression()->require(loader);
}

std::string Field::describe() const {
  if (!summary.empty())
    return summary;
  return syntax.cases ? "one of " + syntax.cases->listCases() : syntax.describe();
}

bool Field::accepts(Attribute value, Bindings &bindings) const {
  if (!isUnwrapped || !constraint.isCpp())
    return constraint.accepts(value, bindings) && syntax.fits(value);
  return syntax.fits(value) && constraint.holds({value.getContext(), syntax.unwrap(value)});
}

Attribute Field::convert(nb::handle value, Context &context) const {
  if (builder && builder->callable && !unwrap<Attribute>(value))
    return ods::buildAttribute(*builder, value, name, context);
  if (type.callsPython())
    std::ignore = Boundary(context).run([&] { type.get(context.get()); });
  return syntax.convert(value, type.callsPython() ? Type() : builtType(context.get()), context);
}

std::vector<Condition> readConditions(const Entry &owner, Loader &loader, Members members) {
  nb::tuple described = owner.items("conditions");
  std::vector<Condition> conditions(described.size());
  for (auto [index, condition] : llvm::enumerate(conditions)) {
    Entry entry(described[index]);
    condition.summary = entry.text("summary");
    condition.constraint.read(entry["constraint"], loader, members);
  }
  return conditions;
}

std::string accessorOf(StringRef name) {
  return "get" + llvm::convertToCamelFromSnakeCase(name, /*capitalizeFirst=*/true);
}

std::optional<size_t> findField(ArrayRef<Field> fields, StringRef name, bool isAccessor) {
  for (auto [index, field] : llvm::enumerate(fields))
    if (!field.name.empty() && name == (isAccessor ? accessorOf(field.name) : field.name))
      return index;
  return std::nullopt;
}

} // namespace keel::define
