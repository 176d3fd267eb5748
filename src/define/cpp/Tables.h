// How the library's functions and classes are listed.

#pragma once

#include "define/cpp/Library.h"

namespace keel::define {

class FunctionTable {
public:
  /// `function` has plain parameters of the types that Datum::as() gives.
  template <typename F>
  void add(llvm::StringRef name, F function) {
    using Traits = llvm::function_traits<F>;
    auto call = [function]<size_t... I>(llvm::ArrayRef<Datum> given,
                                        std::index_sequence<I...>) -> Datum {
      auto converted =
          std::tuple(given[I].as<std::decay_t<typename Traits::template arg_t<I>>>()...);
      if (!(std::get<I>(converted) && ...))
        return {};
      return Datum(function(*std::get<I>(converted)...));
    };
    overloads[name].emplace_back(Traits::num_args, [call](llvm::ArrayRef<Datum> given) {
      return call(given, std::make_index_sequence<Traits::num_args>());
    });
  }

  Function find(llvm::StringRef name, size_t numArguments) const {
    llvm::SmallVector<const Function *, 2> fitting;
    if (auto found = overloads.find(name); found != overloads.end())
      for (const auto &[count, function] : found->second)
        if (count == numArguments)
          fitting.push_back(&function);
    if (fitting.empty())
      return nullptr;
    return [fitting](llvm::ArrayRef<Datum> given) -> Datum {
      for (const Function *function : fitting)
        if (Datum result = (*function)(given); !result.is<Undefined>())
          return result;
      return {};
    };
  }

private:
  llvm::StringMap<std::vector<std::pair<size_t, Function>>> overloads;
};

using ClassTable = llvm::StringMap<BuiltinClass>;

/// `names` has those of the classes, with commas between them.
template <typename... Classes>
void addClasses(ClassTable &table, llvm::StringRef names) {
  auto addOne = [&]<typename T>() {
    using Family =
        std::conditional_t<std::is_base_of_v<mlir::Type, T>, mlir::Type, mlir::Attribute>;
    auto [name, rest] = names.ltrim().split(',');
    names = rest;
    BuiltinClass &entry = table[name];
    entry.matches = [](Subject subject) {
      return llvm::isa<Family>(subject) && llvm::isa<T>(llvm::cast<Family>(subject));
    };
    if constexpr (std::is_same_v<typename T::ImplType, mlir::TypeStorage> &&
                  requires(mlir::MLIRContext *context) { T::get(context); })
      entry.get = [](mlir::MLIRContext *context) -> mlir::Type { return T::get(context); };
  };
  (addOne.template operator()<Classes>(), ...);
}

#define KEEL_ADD_CLASSES(table, ...) addClasses<__VA_ARGS__>(table, #__VA_ARGS__)

/// What the .td files of MLIR's dialects name, and others include. The names have their namespaces.
void addDialectFunctions(FunctionTable &table);
void addDialectClasses(ClassTable &table);

} // namespace keel::define
