// Turns the text of an Expression into closures. Grammar.cpp reads it; Names.cpp says what its
// names mean.

#pragma once

#include "define/cpp/Expression.h"
#include "define/cpp/Tokens.h"

namespace keel::define {

class Compiler {
public:
  Compiler(llvm::StringRef text, Loader &loader, Members members, Expression &result)
      : tokens(text), loader(loader), members(members), result(result) {}

  void compile();

private:
  struct Term {
    Code code;
    /// The C++ class that it was cast to, if the library does not know that class's methods.
    std::string ownClass = {};
  };
  using Arguments = std::vector<Code>;

  /// Thrown up to the nearest $named().
  struct Unsupported : std::exception {
    Unsupported(std::string name, std::string reason)
        : name(std::move(name)), reason(std::move(reason)) {}
    /// The function or class that is unknown; empty for a fault of grammar.
    std::string name;
    std::string reason;
  };

  [[noreturn]] void unexpected() const;
  void expect(llvm::StringRef token);
  void skipPast(llvm::StringRef closing);
  std::string qualifiedName();
  std::vector<std::string> templateArguments();
  Arguments arguments(llvm::StringRef closing);

  Code expression();
  Code binary(size_t level);
  Code unary();
  Term postfix(Term term);
  Term primary();
  Code number(llvm::StringRef text) const;
  Code lambda();
  Code statements();
  Code named();
  unsigned declare(llvm::StringRef name);

  std::string inLibrary(llvm::StringRef cppName) const;
  Code placeholder(llvm::StringRef name) const;
  Code variable(llvm::StringRef name);
  Term call(llvm::StringRef name, llvm::ArrayRef<std::string> classes, Arguments given);
  Term method(const Term &object, llvm::StringRef name, llvm::ArrayRef<std::string> classes,
              Arguments given);
  std::optional<Term> callTemplate(llvm::StringRef name, llvm::ArrayRef<std::string> classes,
                                   Arguments given);
  Code isInstance(llvm::StringRef cppClass, const Code &object);
  Code hasTrait(llvm::StringRef trait, const Code &object);
  Code construct(llvm::StringRef cppClass, const Arguments &given);
  Code parameterOf(llvm::StringRef cppClass, llvm::StringRef accessor, const Code &object) const;
  Code callPython(nb::handle function, Arguments given);
  Code callSupplied(llvm::StringRef name, llvm::StringRef what, Arguments given);

  Tokens tokens;
  Loader &loader;
  Members members;
  Expression &result;
  /// The names in scope, and their places in Frame::locals.
  llvm::SmallVector<std::pair<llvm::StringRef, unsigned>> locals;
  unsigned depth = 0;
};

inline Code constantCode(Datum value) {
  return [value = std::move(value)](Frame &) { return value; };
}

/// Calls `function` with the values of `arguments`.
inline Code applyCode(Lambda function, std::vector<Code> arguments) {
  return [function = std::move(function), arguments = std::move(arguments)](Frame &frame) {
    llvm::SmallVector<Datum, 3> values;
    for (const Code &argument : arguments)
      values.push_back(argument(frame));
    return function(values);
  };
}

} // namespace keel::define
