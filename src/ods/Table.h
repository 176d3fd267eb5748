// The words of an op's row, and what they mean for its Python class. mlir-pygen writes rows and
// stubs by these rules and the bindings read rows by them, so each has its own type of member.
// See docs/generated-modules.md.

#pragma once

#include "llvm/ADT/StringRef.h"

#include <cstdint>

namespace keel::ods {

enum class Kind : uint8_t { Result, Operand, Attribute, Property, Successor, Region };
enum class Arity : uint8_t { One, Optional, Defaulted, Unit, Many, Nested };
enum class Inference : uint8_t { None, Sources, Interface };

inline constexpr llvm::StringRef kindWords[] = {"result",   "operand",   "attribute",
                                                "property", "successor", "region"};
inline constexpr llvm::StringRef arityWords[] = {"one",  "optional", "defaulted",
                                                 "unit", "many",     "nested"};
inline constexpr llvm::StringRef inferenceWords[] = {"none", "sources", "interface"};

/// How an op's operands, or its results, divide into groups.
struct Groups {
  unsigned numFixed = 0;
  unsigned numVariable = 0;
  /// Whether an attribute holds the sizes. If not, all variable groups have the same size.
  bool segmented = false;
};

/// Whether the op's constructor takes the member.
bool isParameter(const auto &member, Inference inference) {
  if (member.kind == Kind::Result)
    return inference == Inference::None;
  return member.kind != Kind::Region || member.arity != Arity::One;
}

/// Whether the parameter is keyword-only, and then defaults to None.
bool isKeyword(const auto &member) {
  return (member.kind == Kind::Operand && member.arity == Arity::Optional) ||
         (member.kind == Kind::Attribute && member.arity != Arity::One);
}

/// Whether None stands for no operand or result, in a member among `groups`.
bool mayBeLeftOut(const auto &member, const Groups &groups) {
  return member.arity == Arity::Optional || (member.arity == Arity::Many && groups.segmented);
}

/// The name of the member's Python property, or "" if it has none.
llvm::StringRef accessorName(const auto &member) {
  if (member.name.empty() || member.kind == Kind::Successor)
    return "";
  bool manyRegions = member.kind == Kind::Region && member.arity != Arity::One;
  return manyRegions ? member.detail : member.classParameter;
}

/// Whether operands or results, which are one of `groups`, come back as a list.
bool readsAsList(const auto &member, const Groups &groups) {
  if (member.arity != Arity::Optional)
    return member.arity != Arity::One;
  // As in mlir-tblgen's classes, an optional one among equally sized groups is a list too.
  return !groups.segmented && groups.numVariable > 1;
}

bool isWritable(const auto &member) {
  return member.kind == Kind::Attribute || member.kind == Kind::Property;
}

bool isRemovable(const auto &member) {
  return isWritable(member) && (member.arity == Arity::Optional || member.arity == Arity::Unit);
}

/// What the member's property gives: the class `name` of mlir.ir, or `bool` if that is empty.
struct AccessorType {
  llvm::StringRef name;
  /// The class of a value's type, if known.
  llvm::StringRef subscript = {};
  bool orNone = false;
};

AccessorType accessorType(const auto &member, const Groups &groups) {
  bool orNone = member.arity == Arity::Optional, isOperand = member.kind == Kind::Operand;
  llvm::StringRef hint = member.hint;
  if (member.kind == Kind::Region)
    return {member.arity == Arity::One ? "Region" : "RegionSequence"};
  if (member.arity == Arity::Unit)
    return {""};
  if (isWritable(member))
    return {hint.empty() ? "Attribute" : hint, "", orNone};
  if (readsAsList(member, groups))
    return {isOperand ? "OpOperandList" : "OpResultList"};
  return {isOperand ? "Value" : "OpResult", hint, orNone};
}

/// What the op's snake_case function returns.
enum class Returns : uint8_t { Op, Result, ResultList, AnyOfThese };

inline Returns functionReturns(const Groups &results) {
  if (results.numVariable)
    return Returns::AnyOfThese;
  if (results.numFixed == 0)
    return Returns::Op;
  return results.numFixed == 1 ? Returns::Result : Returns::ResultList;
}

} // namespace keel::ods
