#include "Read.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Regex.h"
#include "llvm/TableGen/Record.h"

#include <algorithm>

using namespace llvm;

namespace keel::pygen {

using Kinds = std::vector<std::string>;

static StringRef withoutRootNamespace(StringRef name) {
  name = name.trim();
  name.consume_front("::");
  name.consume_front("mlir::");
  return name;
}

TypeKindReader::TypeKindReader(const RecordKeeper &records)
    : kindOfClass{{"BaseMemRefType", "memref"},
                  {"ComplexType", "builtin.complex"},
                  {"FixedVectorType", "builtin.vector"},
                  {"FloatType", "float"},
                  {"FunctionType", "builtin.function"},
                  {"IndexType", "builtin.index"},
                  {"IntegerType", "builtin.integer"},
                  {"MemRefType", "builtin.memref"},
                  {"RankedTensorType", "builtin.tensor"},
                  {"ScalableVectorType", "builtin.vector"},
                  {"ShapedType", "shaped"},
                  {"TensorType", "tensor"},
                  {"TupleType", "builtin.tuple"},
                  {"UnrankedMemRefType", "builtin.unranked_memref"},
                  {"UnrankedTensorType", "builtin.unranked_tensor"},
                  {"VectorType", "builtin.vector"},
                  // These are defined in C++ alone.
                  {"gpu::MMAMatrixType", "gpu.mma_matrix"},
                  {"spirv::ImageType", "spirv.image"},
                  {"spirv::PointerType", "spirv.pointer"},
                  {"spirv::SampledImageType", "spirv.sampled_image"}} {
  for (const Record *def : records.getAllDerivedDefinitionsIfDefined("TypeDef"))
    if (std::optional<StringRef> name = def->getValueAsOptionalString("typeName"))
      kindOfClass.try_emplace(withoutRootNamespace(def->getValueAsString("cppType")), *name);
}

Kinds TypeKindReader::readCondition(StringRef condition) const {
  static const Regex classTest(R"(^\((::)?(llvm::|mlir::)?isa<([^<>]*)>\(\$_self\)\)$)");
  static const Regex methodTest(R"(^\(\$_self\.([A-Za-z0-9:<>]*)\([0-9]*\)\)$)");
  std::string text = condition.str();
  llvm::erase_if(text, isSpace);

  SmallVector<StringRef> match;
  if (classTest.match(text, &match)) {
    Kinds kinds;
    for (StringRef name : split(match[3], ',')) {
      kinds.push_back(kindOfClass.lookup(withoutRootNamespace(name)));
      if (kinds.back().empty())
        return {};
    }
    return kinds;
  }
  if (!methodTest.match(text, &match))
    return StringSwitch<Kinds>(text)
        .Case("(::mlir::LLVM::isCompatibleVectorType($_self))", {"builtin.vector"})
        .Case("(::llvm::cast<::mlir::VectorType>($_self).getRank()>0)", {"vector_of_nonzero_rank"})
        .Case("(!!::mlir::sparse_tensor::getSparseTensorEncoding($_self))", {"sparse_tensor"})
        .Default({});
  return StringSwitch<Kinds>(match[1])
      .Cases({"isInteger", "isSignlessInteger", "isSignedInteger", "isUnsignedInteger"},
             {"builtin.integer"})
      .Case("isIndex", {"builtin.index"})
      .Cases({"isIntOrIndex", "isSignlessIntOrIndex"}, {"builtin.integer", "builtin.index"})
      .Cases({"isBF16", "isF16", "isTF32", "isF32", "isF64", "isF80", "isF128"}, {"float"})
      .Case("hasTrait<::mlir::ValueSemantics>", {"value_semantics"})
      .Default({});
}

Kinds TypeKindReader::read(const Record &predicate) const {
  if (predicate.isSubClassOf("CPred"))
    return readCondition(predicate.getValueAsString("predExpr"));
  bool needsAll = predicate.isSubClassOf("And");
  if (!needsAll && !predicate.isSubClassOf("Or"))
    return {};

  Kinds kinds;
  std::vector<const Record *> children = predicate.getValueAsListOfDefs("children");
  // Any part of a conjunction will do, and the later ones are the narrower.
  if (needsAll)
    std::ranges::reverse(children);
  for (const Record *child : children) {
    Kinds ofChild = read(*child);
    if (needsAll && !ofChild.empty())
      return ofChild;
    if (!needsAll && ofChild.empty())
      return {};
    for (std::string &kind : ofChild)
      if (!is_contained(kinds, kind))
        kinds.push_back(std::move(kind));
  }
  return kinds;
}

} // namespace keel::pygen
