#include "Names.h"
#include "Read.h"

#include "mlir/Support/IndentedOstream.h"
#include "mlir/TableGen/Operator.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Regex.h"
#include "llvm/TableGen/Error.h"
#include "llvm/TableGen/Record.h"

using namespace llvm;
namespace tblgen = mlir::tblgen;

namespace keel::pygen {

static bool hasTrait(const tblgen::Operator &op, const Twine &name) {
  return op.getTrait(("::mlir::OpTrait::" + name).str());
}

static std::string readDoc(const tblgen::Operator &op) {
  std::string description;
  raw_string_ostream stream(description);
  mlir::raw_indented_ostream(stream).printReindented(op.getDescription().rtrim());
  return StringRef((op.getSummary().trim() + "\n\n" + StringRef(description).trim()).str())
      .trim()
      .str();
}

/// The class in mlir.ir for a C++ class of type or attribute, or "" if it has none of its own.
static std::string pythonClass(StringRef cppClass) {
  static constexpr StringRef sameName[] = {"AffineMapAttr",
                                           "ArrayAttr",
                                           "BoolAttr",
                                           "ComplexType",
                                           "DenseBoolArrayAttr",
                                           "DenseElementsAttr",
                                           "DenseF32ArrayAttr",
                                           "DenseF64ArrayAttr",
                                           "DenseFPElementsAttr",
                                           "DenseI16ArrayAttr",
                                           "DenseI32ArrayAttr",
                                           "DenseI64ArrayAttr",
                                           "DenseI8ArrayAttr",
                                           "DenseIntElementsAttr",
                                           "DenseResourceElementsAttr",
                                           "FlatSymbolRefAttr",
                                           "FloatAttr",
                                           "FloatType",
                                           "IndexType",
                                           "IntegerAttr",
                                           "IntegerSetAttr",
                                           "IntegerType",
                                           "MemRefType",
                                           "NoneType",
                                           "RankedTensorType",
                                           "StridedLayoutAttr",
                                           "StringAttr",
                                           "SymbolRefAttr",
                                           "TupleType",
                                           "TypeAttr",
                                           "UnitAttr",
                                           "UnrankedMemRefType",
                                           "UnrankedTensorType",
                                           "VectorType"};
  cppClass = cppClass.trim();
  if (!cppClass.consume_front("::mlir::"))
    return "";
  if (cppClass == "DictionaryAttr")
    return "DictAttr";
  return is_contained(sameName, cppClass) ? cppClass.str() : "";
}

static Member readValues(Kind kind, const tblgen::NamedTypeConstraint &values) {
  Member member{.kind = kind, .name = values.name.str()};
  member.hint = pythonClass(values.constraint.getCppType());
  if (values.isVariadicOfVariadic()) {
    member.arity = Arity::Nested;
    member.detail = values.constraint.getVariadicOfVariadicSegmentSizeAttr();
  } else if (values.isVariableLength()) {
    member.arity = values.isOptional() ? Arity::Optional : Arity::Many;
  }
  return member;
}

static Member readAttribute(const tblgen::NamedAttribute &named) {
  const tblgen::Attribute &attribute = named.attr;
  Member member{.kind = Kind::Attribute, .name = named.name.str()};
  member.hint = pythonClass(attribute.getStorageType());
  member.detail = attribute.getAttrDefName();
  if (member.detail == "I1Attr")
    member.hint = "BoolAttr";
  if (member.hint == "UnitAttr")
    member.arity = Arity::Unit;
  else if (attribute.isOptional())
    member.arity = Arity::Optional;
  else if (attribute.hasDefaultValue())
    member.arity = Arity::Defaulted;
  return member;
}

/// A native property is set through the attribute that stands for it.
static Member readProperty(const tblgen::NamedProperty &named) {
  Member member{.kind = Kind::Property, .name = named.name.str()};
  const Record *def = &named.prop.getDef();
  while (def->isSubClassOf("DefaultValuedProp") || def->isSubClassOf("ConfinedProp"))
    def = def->getValueAsDef("baseProperty");
  StringRef type = def->getValueAsString("interfaceType");
  if (def->isSubClassOf("OptionalProp") && type.consume_front("std::optional<")) {
    member.arity = Arity::Optional;
    type.consume_back(">");
  }
  if (def->isSubClassOf("EnumProp"))
    member.detail = def->getValueAsDef("enum")->getName();
  else
    member.detail = StringSwitch<StringRef>(type)
                        .Case("bool", "BoolAttr")
                        .Case("int32_t", "I32Attr")
                        .Case("int64_t", "I64Attr")
                        .Case("::llvm::StringRef", "StrAttr")
                        .Case("::llvm::ArrayRef<int32_t>", "DenseI32ArrayAttr")
                        .Case("::llvm::ArrayRef<int64_t>", "DenseI64ArrayAttr")
                        .Default("");
  return member;
}

/// The text of the type that a builder call makes, for the integer, float and index types.
static std::string builtTypeText(StringRef call) {
  static const Regex integer(R"(^\$_builder\.getIntegerType\(([0-9]+)\)$)");
  static const Regex named(R"(^\$_builder\.get(I1|Index|B?F16|F32|F64)Type\(\)$)");
  SmallVector<StringRef> match;
  if (integer.match(call, &match))
    return ("i" + match[1]).str();
  return named.match(call, &match) ? match[1].lower() : "";
}

/// Where ODS takes a result's type from, or "" if only MLIR's compiled code can tell.
static std::string declaredTypeSource(const tblgen::Operator &op, int result) {
  if (std::optional<StringRef> call = op.getResultTypeConstraint(result).getBuilderCall()) {
    std::string text = builtTypeText(*call);
    return text.empty() ? "" : "type " + text;
  }
  const tblgen::InferredResultType &inferred = op.getInferredResultType(result);
  if (inferred.getTransformer() != "$_self")
    return "";
  if (!inferred.isArg())
    return inferred.getResultIndex() == result ? ""
                                               : declaredTypeSource(op, inferred.getResultIndex());
  return "member " + std::to_string(op.getNumResults() + inferred.getIndex());
}

static void readInference(const tblgen::Operator &op, Op &result) {
  MutableArrayRef<Member> results = MutableArrayRef(result.members).take_front(op.getNumResults());
  bool fixed = op.getNumVariableLengthResults() == 0;
  std::string shared;
  if (fixed && hasTrait(op, "SameOperandsAndResultType")) {
    shared = "first operand";
  } else if (fixed && hasTrait(op, "FirstAttrDerivedResultType")) {
    auto first = find_if(result.members, [](auto &each) { return each.kind == Kind::Attribute; });
    if (first == result.members.end())
      PrintFatalError(op.getLoc(), "FirstAttrDerivedResultType needs an attribute");
    shared = "member " + std::to_string(first - result.members.begin());
  } else if (!op.getTrait("::mlir::InferTypeOpInterface::Trait") || op.getNumRegions() != 0) {
    return;
  }

  for (auto [index, member] : enumerate(results))
    member.detail =
        shared.empty() && op.allResultTypesKnown() ? declaredTypeSource(op, index) : shared;
  bool allKnown = none_of(results, [](auto &each) { return each.detail.empty(); });
  result.inference = allKnown ? Inference::Sources : Inference::Interface;
}

/// Whether an ODS expression in `$_self` has a value for a type of any kind.
static bool takesAnyType(StringRef transformer) {
  transformer.consume_front("::");
  return transformer == "$_self" || transformer == "getI1SameShape($_self)";
}

/// Whether MLIR's inference may rely on the kind of the argument's type. What ODS derives reads
/// only the arguments that it names.
static bool inferenceMayRead(const tblgen::Operator &op, int argument) {
  return !op.allResultTypesKnown() || any_of(seq(op.getNumResults()), [&](int result) {
    const tblgen::InferredResultType &inferred = op.getInferredResultType(result);
    return inferred.getIndex() == argument && !takesAnyType(inferred.getTransformer());
  });
}

static void checkGroupSizes(const tblgen::Operator &op, unsigned numVariable, StringRef what) {
  if (numVariable > 1 && !hasTrait(op, "AttrSized" + what + "Segments") &&
      !hasTrait(op, "SameVariadic" + what + "Size"))
    PrintFatalError(op.getLoc(), "an op with several optional or variadic " + what.lower() +
                                     "s needs the trait AttrSized" + what +
                                     "Segments or SameVariadic" + what + "Size");
}

static void nameParameters(const tblgen::Operator &op, Op &result) {
  StringSet<> inClass, inFunction;
  for (auto [index, member] : enumerate(result.members)) {
    std::string name = member.name;
    if (member.kind == Kind::Region && member.isVariableLength())
      name = "num_" + StringRef(name).take_front().lower() + StringRef(name).substr(1).str();
    else if (name.empty() && member.kind == Kind::Result)
      name = op.getNumResults() == 1 ? "result" : "_gen_res_" + std::to_string(index);
    else if (name.empty())
      name = "_gen_arg_" + std::to_string(index - op.getNumResults());
    member.classParameter = memberName(name);
    member.functionParameter = pythonName(convertToSnakeFromCamelCase(member.classParameter));
    if (!inClass.insert(member.classParameter).second ||
        !inFunction.insert(member.functionParameter).second)
      PrintFatalError(op.getLoc(), "two parts of " + result.name + " are both called '" +
                                       member.functionParameter + "' in Python");
    if (member.kind == Kind::Region && member.isVariableLength())
      member.detail = member.name.empty() ? "" : memberName(member.name);
  }
}

static Op readOp(const tblgen::Operator &op, const TypeKindReader &typeKinds) {
  checkGroupSizes(op, op.getNumVariableLengthOperands(), "Operand");
  checkGroupSizes(op, op.getNumVariableLengthResults(), "Result");

  Op result;
  result.name = op.getOperationName();
  result.className = pythonName(op.getCppClassName());
  result.functionName = memberName(StringRef(result.name).split('.').second);
  if (result.functionName == result.className)
    result.functionName += "_";
  result.doc = readDoc(op);
  result.operandSegments = hasTrait(op, "AttrSizedOperandSegments");
  result.resultSegments = hasTrait(op, "AttrSizedResultSegments");

  for (const tblgen::NamedTypeConstraint &each : op.getResults())
    result.members.push_back(readValues(Kind::Result, each));
  for (auto [index, argument] : enumerate(op.getArgs())) {
    if (auto *attribute = dyn_cast<tblgen::NamedAttribute *>(argument)) {
      result.members.push_back(readAttribute(*attribute));
    } else if (auto *property = dyn_cast<tblgen::NamedProperty *>(argument)) {
      result.members.push_back(readProperty(*property));
    } else {
      auto *operand = cast<tblgen::NamedTypeConstraint *>(argument);
      result.members.push_back(readValues(Kind::Operand, *operand));
      if (operand->hasPredicate() && inferenceMayRead(op, index))
        result.members.back().typeKinds =
            typeKinds.read(*operand->constraint.getDef().getValueAsDef("predicate"));
    }
  }
  for (const tblgen::NamedSuccessor &each : op.getSuccessors())
    result.members.push_back(
        {Kind::Successor, each.isVariadic() ? Arity::Many : Arity::One, each.name.str()});
  for (const tblgen::NamedRegion &each : op.getRegions())
    result.members.push_back(
        {Kind::Region, each.isVariadic() ? Arity::Many : Arity::One, each.name.str()});

  readInference(op, result);
  nameParameters(op, result);
  return result;
}

void readOps(const RecordKeeper &records, Dialect &dialect) {
  TypeKindReader typeKinds(records);
  // Several files of a dialect may include one op, but each has it only once.
  StringSet<> names;
  StringMap<std::string> opOfClass;
  for (const Op &op : make_second_range(dialect.ops))
    opOfClass[op.className] = op.name;
  for (const Record *def : records.getAllDerivedDefinitionsIfDefined("Op")) {
    if (def->getValueAsDef("opDialect")->getValueAsString("name") != dialect.name)
      continue;
    Op op = readOp(tblgen::Operator(def), typeKinds);
    if (!names.insert(op.name).second)
      PrintFatalError(def, "another op is called '" + op.name + "' too");
    const std::string &owner = opOfClass.try_emplace(op.className, op.name).first->second;
    if (owner != op.name)
      PrintFatalError(def, "the classes of " + owner + " and " + op.name + " are both called '" +
                               op.className + "'");
    dialect.ops.insert({op.name, op});
  }
}

} // namespace keel::pygen
