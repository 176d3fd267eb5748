// What the generator knows about a dialect: read from TableGen records, written out as Python.

#pragma once

#include "ods/Table.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/JSON.h"

#include <cstdint>
#include <string>
#include <vector>

namespace keel::pygen {

/// The version of the tables in generated modules, which docs/generated-modules.md describes. Users
/// keep such modules, so any change to the tables needs a new version and a reader for the old one.
constexpr int tablesVersion = 1;
/// That of an ops module that also holds its dialect's definition.
constexpr int definitionVersion = 2;

using ods::Arity;
using ods::Inference;
using ods::Kind;

/// One named part of an op, and one parameter of its constructor unless it is a fixed region or an
/// inferred result.
struct Member {
  Kind kind;
  Arity arity = Arity::One;
  std::string name = {};
  std::string classParameter = {};
  std::string functionParameter = {};
  /// The class in mlir.ir of the attribute, or of the value's type.
  std::string hint = {};
  /// Attribute, property: its builder. Result: the source of its type. Nested operand: the
  /// attribute that holds the sizes. Variadic region: its accessor.
  std::string detail = {};
  /// Operand: the kinds of type that MLIR's inference may be given. Empty allows any.
  std::vector<std::string> typeKinds = {};

  bool isVariableLength() const { return arity != Arity::One; }
};

struct Op {
  std::string name;
  std::string className;
  std::string functionName;
  std::string doc;
  Inference inference = Inference::None;
  bool operandSegments = false;
  bool resultSegments = false;
  /// Results, then arguments as ODS lists them, then successors, then regions.
  std::vector<Member> members;

  ods::Groups groupsOf(Kind kind) const {
    ods::Groups groups{.segmented = kind == Kind::Operand ? operandSegments : resultSegments};
    for (const Member &member : members)
      if (member.kind == kind)
        ++(member.isVariableLength() ? groups.numVariable : groups.numFixed);
    return groups;
  }
};

struct EnumCase {
  std::string name;
  int64_t value;
  std::string spelling;
};

struct Enum {
  std::string name;
  std::string doc;
  /// What stands between the flags of a bit enum. Empty for any other enum.
  std::string separator;
  std::vector<EnumCase> cases;
};

/// Turns an enum into an integer attribute of `width` bits or, when that is 0, into the attribute
/// that is spelt `prefix`, case, `suffix`.
struct EnumBuilder {
  std::string name;
  std::string enumName;
  int64_t width = 0;
  std::string prefix = {};
  std::string suffix = {};
};

/// Keeps the first of each name, because several input files may include the same definitions.
template <typename T>
using ByName = llvm::MapVector<std::string, T, llvm::StringMap<unsigned>>;

/// What mlir.dialects.ext needs to register a dialect. docs/generated-modules.md has the layout.
struct Definition {
  std::string cppNamespace;
  ByName<llvm::json::Object> ops, types, attributes;
  llvm::json::Object enums, classes, enumAttributes;
  llvm::json::Array dependencies;
};

/// A parameter of a plug-in's type or attribute, or of its builder.
struct CompiledParameter {
  std::string name;
  std::string cppType;
  std::string accessor = {};
  /// C++ for its default, if it has one.
  std::string fallback = {};
  /// The class of the enum that it holds, if any.
  std::string enumName = {};
  /// The annotations of what it takes and gives.
  std::string input = {}, output = {};
};

/// A type or attribute whose C++ is in a plug-in.
struct CompiledKind {
  /// Such as "!toy.box".
  std::string name;
  std::string className;
  std::string cppNamespace, cppDialect, cppClass;
  std::string doc;
  /// Those that have accessors.
  std::vector<CompiledParameter> parameters = {};
  /// The parameters of the default builder, or else of the first.
  std::optional<std::vector<CompiledParameter>> builder = {};
  bool takesContext = true;
  bool isChecked = false;
};

struct Dialect {
  std::string name;
  /// The <stem> of _<stem>_ops_gen.
  std::string stem;
  /// For an extension, the module that has the dialect's class.
  std::string extendedModule;
  ByName<Op> ops;
  ByName<Enum> enums;
  ByName<EnumBuilder> enumBuilders;
  /// These two are read only if they are there to be filled.
  std::optional<Definition> definition;
  std::optional<ByName<CompiledKind>> kinds;
};

} // namespace keel::pygen
