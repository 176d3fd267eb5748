#include "Conditions.h"

#include "Write.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/TableGen/Error.h"

using namespace llvm;

namespace keel::pygen {

std::string placeOf(const Record &def) {
  SMLoc place = def.getLoc().back();
  unsigned buffer = SrcMgr.FindBufferContainingLoc(place);
  return formatv("{0}:{1}",
                 sys::path::filename(SrcMgr.getMemoryBuffer(buffer)->getBufferIdentifier()),
                 SrcMgr.FindLineNumber(place, buffer));
}

std::string substitute(StringRef text, StringRef pattern, StringRef replacement) {
  return pattern.empty() ? text.str() : join(split(text, pattern), replacement);
}

static const Record *predicateOf(const Record &constraint) {
  return constraint.getValueAsOptionalDef("predicate");
}

static std::string marked(ArrayRef<std::string> names, const Record &def, StringRef subject,
                          StringRef condition) {
  // The line ends keep a comment in the condition from swallowing the parentheses.
  return formatv("$named({0}, {1}, ({2}), ({3}\n))", join(map_range(names, quoted), " "),
                 quoted(placeOf(def)), subject, condition);
}

ConditionWriter::ConditionWriter(const RecordKeeper &records) {
  for (StringRef kind : {"Pred", "Constraint", "PredTrait"})
    for (const Record *def : records.getAllDerivedDefinitionsIfDefined(kind))
      if (!def->isAnonymous())
        namesakes[kind == "Pred" ? def : predicateOf(*def)].push_back(def);
  for (auto &defs : make_second_range(namesakes))
    sort(defs, LessRecordByID());
}

std::string ConditionWriter::write(const Record &constraint) const {
  const Record *predicate = predicateOf(constraint);
  if (!predicate)
    return "";
  SmallVector<std::string> names{constraint.getValueAsString("summary").str()};
  if (!constraint.isAnonymous())
    names.insert(names.begin(), constraint.getName().str());
  return marked(names, constraint, "$_self", write(*predicate, {}));
}

static std::string substituteAll(StringRef text, ArrayRef<std::pair<StringRef, StringRef>> around) {
  std::string result = text.str();
  for (auto [pattern, replacement] : reverse(around))
    result = substitute(result, pattern, replacement);
  return result;
}

std::string ConditionWriter::write(const Record &predicate, ArrayRef<Substitution> around) const {
  std::string condition = predicate.isSubClassOf("CombinedPred")
                              ? combine(predicate, around)
                              : substituteAll(predicate.getValueAsString("predExpr"), around);
  auto found = namesakes.find(&predicate);
  // Every `true` is one record, whose names mean nothing here.
  if (found == namesakes.end() || condition == "(true)")
    return condition;
  auto names = map_to_vector(found->second, [](const Record *def) { return def->getName().str(); });
  return marked(names, *found->second.front(), substituteAll("$_self", around), condition);
}

std::string ConditionWriter::combine(const Record &predicate, ArrayRef<Substitution> around) const {
  StringRef kind = predicate.getValueAsDef("kind")->getName();
  SmallVector<Substitution> inside(around);
  if (kind == "PredCombinerSubstLeaves")
    inside.emplace_back(predicate.getValueAsString("pattern"),
                        predicate.getValueAsString("replacement"));
  SmallVector<std::string> parts;
  for (const Record *child : predicate.getValueAsListOfDefs("children"))
    parts.push_back(write(*child, inside));

  if (kind == "PredCombinerConcat")
    return "(" + substituteAll(predicate.getValueAsString("prefix"), around) + parts.front() +
           substituteAll(predicate.getValueAsString("suffix"), around) + ")";
  if (kind == "PredCombinerNot")
    return "(!" + parts.front() + ")";
  bool isOr = kind == "PredCombinerOr";
  if (parts.empty())
    return isOr ? "(false)" : "(true)";
  return "(" + join(parts, isOr ? " || " : " && ") + ")";
}

} // namespace keel::pygen
